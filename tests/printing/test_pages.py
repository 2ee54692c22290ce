"""What a page shows: folds that drop nothing, words that stay words, and no bookkeeping."""

import html
import pickle
import random
import re

import pytest
import sympy as sp

from mkc_symbolic import terms
from mkc_symbolic.claims.display import instance_blocks, model_blocks
from mkc_symbolic.documents import Folded, Formula, Markdown, Paragraph, Reader, as_latex, as_markdown, as_text
from mkc_symbolic.documents.line_breaking import PAGE, broken, width
from mkc_symbolic.prove import (
    KL,
    Model,
    Section,
    Witness,
    channel,
    density,
    everywhere,
    functions,
    law,
    lemma,
    notation,
    variables,
)
from mkc_symbolic.tactics.scope import Calculation
from mkc_symbolic.terms import (
    BothSides,
    Deriv,
    Eq,
    ForAll,
    In,
    Indices,
    Int,
    Integrable,
    Lim,
    Line,
    Named,
    NonNegative,
    Smooth,
    Space,
)
from mkc_symbolic.terms.printing import Le, Lt, latex, text
from tests.seeds import seeds

x, y, a, b, j = variables("x y a b j")
p, q, T = functions("p q T")
X = Space("X")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("KL(p‖q_θ) on R^d.", "KL(p‖q<sub>θ</sub>) on ℝ<sup>d</sup>."),
        ("x_{∖A}, A_i and W_ij", "x<sub>∖A</sub>, A<sub>i</sub> and W<sub>ij</sub>"),
        ("q̃_θ/2p_(m+1)", "q̃<sub>θ</sub>/2p<sub>m+1</sub>"),
        ("e^(c − p_t) and 2^−ell", "e<sup>c − p<sub>t</sub></sup> and 2<sup>−ℓ</sup>"),
        ("ell <= 1 as x -> oo", "ℓ ≤ 1 as x → ∞"),
    ],
)
def test_the_mathematics_of_a_sentence_is_set(typed, shown):
    assert as_markdown([Paragraph(typed)]) == as_markdown([Markdown(typed)]) == shown
    assert f"<summary>{shown}</summary>" in as_markdown([Folded(typed, [Paragraph("inside")])])


@pytest.mark.parametrize("name", ["my_file_name", "x_train", "a_b_c", "s4_5", "data_x", "f_1.py", "sp.oo", "well, too"])
def test_a_name_is_left_alone(name):
    assert as_markdown([Paragraph(name)]) == name.replace("_", r"\_")
    assert as_latex([Paragraph(name)]) == name.replace("_", r"${\_}$")


def test_code_links_and_formulas_in_prose_are_left_alone():
    prose = "`q_t -> oo`, $q_t^d$ and [it](a_b#x_i)\n\n    ell = q_t"
    assert as_markdown([Markdown(prose)]) == prose


@pytest.mark.parametrize("seed", seeds(20))
def test_any_text_stays_text(seed):
    pieces = [*"`*_[]#|~@$\\&<>{}()^ax1θ ", "</summary>", "<b>", "</details>", "&amp;", "$x$", "q_", "e^"]
    generator = random.Random(seed)
    words = "A" + "".join(generator.choices(pieces, k=40)) + "Z"
    page = pytest.importorskip("mistune").html(as_markdown([Folded(words, [Paragraph(words)])]))
    assert set(re.findall(r"</?(\w+)", page)) <= {"details", "summary", "p", "span", "sub", "sup"}
    assert page.count("</details>") == page.count("</summary>") == 1
    assert not re.search(r"(?<!<span>)[$\\]", page)
    seen = html.unescape(re.sub(r"<[^>]*>|\n", "", page))
    scripted = str.maketrans("", "", "_^{}() ")
    assert seen.translate(scripted) == 2 * words.translate(scripted)


def test_a_terminal_shows_latex_in_plain_signs():
    prose = r"So $\min_{\theta} \frac{1}{n} \sum_k \log \tilde q(x) \le \mathbb{R}^d$, and `$x$`."
    assert as_text([Markdown(prose)]) == "So min_θ (1/n) Σ_k log q̃(x) ≤ ℝ^d, and `$x$`."


def test_an_inequality_prints_as_it_was_written():
    assert Le(a, b) == terms.Ge(b, a)
    assert [text(one) for one in (Le(a, b), Lt(0, a), terms.Ge(b, a))] == ["a ≤ b", "0 < a", "b ≥ a"]
    assert text(pickle.loads(pickle.dumps(ForAll(a, Line, Le(a, b))))) == "a ≤ b for all a ∈ ℝ"
    reader = Reader()
    reader.shown.learn([ForAll(x, X, one) for one in density(T(y, x), y, X)])
    assert text(reader.shown(Le(T(y, x), b))) == "T(y|x) ≤ b"


def test_dummies_get_letters_that_are_not_in_use():
    first, second = variables("ξ7 xi_1")
    assert text(Int(Int(T(first, second) * x, second, Indices(3)), first, X)) == "∫_X Σ_{i=1..3} x T(y, i) dy"
    assert text(T(sp.Dummy(), sp.Dummy()) + sp.Symbol("u")) == "u + T(v, w)"
    assert text(first + sp.Symbol("ell")) == "ℓ + ξ₇"


def test_a_logarithm_keeps_its_fraction_whole():
    above, below = Int(p(x), x, X), Int(q(x), x, X)
    assert text(sp.log(above / below)) == f"log({text(above)}/({text(below)}))"
    assert latex(sp.log(above / below)) == rf"\log \frac{{{latex(above)}}}{{{latex(below)}}}"


def test_an_index_needs_no_definition():
    lowered = notation("T_{#1}(#2)", "T_#1(#2)", T)
    stated = lemma("", Eq(lowered(j, x), T(a, y)))(None)
    assert as_text(Reader().statement(stated)).split() == ["Statement.", "T_j(x)", "=", "T_a(y)"]


@pytest.mark.parametrize("seed", seeds(6))
def test_folds_drop_nothing_and_hide_no_density(seed):
    generator, reader = random.Random(seed), Reader()
    makers = [
        lambda f: Integrable(Int(f(x), x, X)),
        lambda f: Smooth(Deriv(f(a), a)),
        lambda f: everywhere(NonNegative(f(x) - a), x, X),
        lambda f: In(f(a), X),
    ]
    pool = {f"h{letter}{letter}": generator.choice(makers) for letter in "abcdefghijklmnopqrstuvwxyz"}
    for _ in range(3):
        names = generator.sample(sorted(pool), generator.randrange(26))
        given = [density(p(x), x, X, positive=True), [pool[name](sp.Function(name, real=True)) for name in names]]
        blocks = reader.statement(lemma("", Eq(a, b), given, premises=Le(a, 2))(None))
        in_view = as_text(block for block in blocks if not isinstance(block, Folded))
        assert sorted(re.findall(r"\bh\w\w\b", as_text(blocks))) == sorted(names)
        assert all(words in in_view for words in ("p is a positive density on X", "a ≤ 2"))
        assert not re.search("finite|exist", in_view)


def test_a_model_is_shown_at_length_once():
    reader, model = Reader(), Model("Dice", X=Indices(2), p=law(1, 1), q=law(1, 3))
    assert not any(isinstance(block, Folded) for block in model_blocks(model, reader))
    changed, rest = model_blocks(Model("Loaded", model, q=law(1, 4)), reader)
    assert as_text([changed]) == "  - q = (1/5, 4/5)"
    assert "p = (1/2, 1/2)" in as_text(rest.blocks)


def test_a_number_stands_beside_its_formula():
    assert as_text([Formula(Eq(a, b), number="7")]).split() == ["a", "=", "b", "(7)"]
    assert r"a = b \qquad \text{(7)}" in as_markdown([Formula(Eq(a, b), number="7")])


def test_a_derivative_at_a_point_gets_primes():
    twice = Deriv(Deriv(p(b), b, BothSides, y), y, BothSides, a / 2)
    assert text(twice) == "p''(a/2)"
    assert text(Deriv(p(b), b, BothSides, 1) + functions("p'")[0](a)) == "p'(a) + [d/db p(b)]_{b=1}"


def test_notation_for_a_constant_binds_nothing():
    uniform = notation("u(#1)", "u(#1)", lambda _: 1 / a)
    assert text(KL(p(x), uniform(x), x, X)) == "KL(p ‖ u)"
    assert text(uniform(x) * sp.log(p(x))) == "u(x) log p(x)"


def test_a_fact_from_the_kernel_gets_the_lemma_s_notation_back():
    reader, divergence = Reader(), KL(p(x), q(x), x, X)
    reader.statement(lemma("", Eq(divergence, b))(None))
    fact = Calculation(terms.unfold(Le(2 * divergence, a)), (), (), "why")
    assert "2 KL(p ‖ q)" in as_text(reader.proof([fact]))


def test_a_fold_teaches_the_page_nothing():
    reader, square = Reader(), notation("s(#1)", "s(#1)", lambda x: x**2)
    assert reader.aside().notation([square(x)]) and reader.notation([square(x)])
    assert not reader.aside().notation([square(y)])


def test_a_guarded_divisor_is_explained_once_before_it_is_used():
    reader, statement = Reader(), Eq(b, p(x) / (q(x) + terms.Delta(q(x), 0)))
    assert "1[q(x) = 0]" in text(reader.shown(statement))
    first, second = (as_text(reader.statement(lemma("", statement)(None))) for _ in range(2))
    assert "[M]₁ is M, or 1 where M = 0" in first and "divisor" not in second
    assert "b = p(x)/[q(x)]₁" in second
    assert "1[q(x) = 0]" in text(reader.shown(p(x) + terms.Delta(q(x), 0)))


def test_a_long_square_is_broken_inside_its_brackets():
    square = sum(p(a + k) ** 2 for k in range(20)) ** 2
    assert max(map(width, broken(latex(square), PAGE))) <= PAGE


def test_a_line_breaks_outside_plain_brackets():
    total = sum((1 - a - k * b) * sp.log(1 - a - k * b) for k in range(2, 12))
    lines = broken(latex(Eq(a, total)), PAGE)
    assert len(lines) > 2 and "log" in lines[0]
    assert all(line.count("(") == line.count(")") for line in lines)


def test_a_statement_comes_before_its_hypotheses():
    page = as_text(Reader().statement(lemma("", Eq(a, b), density(p(x), x, X))(None)))
    assert page.index("a = b") < page.index("p is a density")


def test_a_long_term_is_not_repeated_at_its_other_end():
    flux = sum(p(x) ** k for k in range(12))
    left, right = (Lim(flux, x, BothSides, end) for end in (a, b))
    assert text(Reader().shown(Eq(left, right))) == f"{text(left)} = lim_{{x→b}} (the same)"
    assert "same" not in text(Reader().shown(Eq(left, Lim(flux + 1, x, BothSides, b))))


def test_a_witness_shows_what_it_uses_as_its_statements_write_it():
    values = {"X": Indices(2), "a": 3, "b": 4, "p": law([1, 2], [0, 1]), "T": channel([1, 1], [1, 0]), "q": law(1, 1)}
    witness = Witness(Model("Bits", **values), Le(p(1, 2) + T(1, 1), Named(r"\sigma^2", "σ²", a)))
    claim = Section("", "", "", "").claim("mine", "", "", evidence=[witness])
    assert as_text(instance_blocks(witness, claim, Reader())[:1]).splitlines() == [
        "  - σ² = 3",
        "  - p(1, ·) = (1/4, 1/2), p(2, ·) = (0, 1/4)",
        "  - T(·|1) = (1/2, 1/2), T(·|2) = (1, 0)",
    ]


def test_an_entry_of_an_array_is_set_with_its_indices():
    assert latex(sp.Symbol("K[k, j]") * sp.Symbol("x[k]°")) == r"{K}_{k, j}\,{x}_{k}^{\circ}"
