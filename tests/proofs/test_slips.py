"""What an author may well type: it works, or the error names the slip."""

import pytest
from sympy import Function, I, Rational, Symbol, exp

from mkc_symbolic import InputError, ProofError
from mkc_symbolic.prove import (
    KL,
    Counterexample,
    Deriv,
    Exact,
    ForAll,
    Ge,
    Indices,
    Int,
    Integrable,
    Le,
    Line,
    Model,
    Numeric,
    Positive,
    Ray,
    Section,
    Space,
    Witness,
    by_calculus,
    cite,
    density,
    functions,
    law,
    lemma,
    markov_kernel,
    sizes,
    under_integral,
    variables,
)

X, Y, (x, y, t), (p, q, T) = Space("X"), Space("Y"), variables("x, y, t"), functions("p, q T")
divergence = KL(p, q, x, X)
setting = [density(p, x, X), density(q, x, X, positive=True), Integrable(divergence)]
dice = Model("Three states", X=Indices(3), p=law(3, 2, 1), q=law(1, 1, 2))
gibbs = lemma("Gibbs", divergence >= 0, setting)(lambda s: s.have(s.goal, by=cite("kl.nonnegative")))


def section():
    return Section("Notes", "§1", "", "notes")


def verdict(*arguments, **keywords):
    return section().claim("id", "title", "says", *arguments, **keywords).verify()


def refuted(*evidence, grade="error"):
    return section().refute("id", "", "", divergence >= 1, setting[0][0], evidence, grade=grade).verify()


def test_commas_part_names():
    assert [one.name for one in (x, y, t, p, q)] == ["x", "y", "t", "p", "q"]


def test_a_citation_is_of_the_lemmas_that_apply():
    assert verdict([gibbs, [cite("kl.nonnegative")[:1]]], Exact(dice)).status == "proved"
    with pytest.raises(ProofError, match="does not apply"):
        lemma("No masses", divergence >= 0)(gibbs.proof).prove()


def test_lemma_1_is_cited_for_a_positive_kernel_and_for_no_other():
    statement = divergence >= KL(*(Int(T(y, x) * one(x), x, X) for one in (p, q)), y, Y)

    def cited(positive, proof):
        return lemma("Mine", statement, [setting, markov_kernel(T, x, X, y, Y, positive)])(proof).prove()

    lemmas = cite("lemma1.nonnegative")
    assert cited(True, lambda s: s.use(lemmas[0])) and cited(True, lambda s: s.use(lemmas))
    with pytest.raises(ProofError, match=r"cannot show .* > 0 for almost all y"):
        cited(False, lambda s: s.use(lemmas[0]))
    with pytest.raises(ProofError, match=r"the proof shows .*1\[.*(not yet the goal|does not give)"):
        cited(False, lambda s: s.use(lemmas))


def test_pythons_relations_serve_everywhere():
    assert lemma("Tangent", exp(t) >= 1 + t)(lambda s: by_calculus(s, exp(t) >= 1 + t, "convexity")).prove()
    assert [verdict(gibbs, [Exact(dice), Numeric(dice, divergence >= bound)]).ok for bound in (0, 1)] == [True, False]


def test_a_witness_does_not_prove_what_was_to_be_refuted():
    assert refuted(Witness(dice, divergence >= 0)).status == "unknown"
    assert refuted(Counterexample(dice)).status == "refuted"


(n,), width, rate = sizes("n"), Symbol("width", positive=True), Function("rate", positive=True)


@pytest.mark.parametrize(
    ("printed", "values", "status"),
    [
        (Ge(n**2, n), {"n": Rational(1, 2)}, "unknown"),
        (Ge(n, 1), {"n": 0}, "unknown"),
        (Ge(n, 2), {"n": 1}, "refuted"),
        (Ge(width**3, 0), {"width": -1}, "unknown"),
        (Ge(t**2, 0), {"t": I}, "unknown"),
        (ForAll(x, Line, Ge(rate(x), 0)), {"rate": lambda x: -exp(x)}, "unknown"),
        (ForAll(x, Ray, Ge(0, rate(x))), {"rate": lambda x: x}, "refuted"),
    ],
)
def test_a_model_must_keep_to_what_its_names_were_declared(printed, values, status):
    claim = section().refute("id", "", "", printed, [], Counterexample(Model("", **values)), grade="error")
    assert claim.verify().status == status


def test_a_failure_names_its_lemma_once():
    assert verdict(lemma("Mine", t >= 0)(lambda s: s.have(s.goal))).reason.count("Mine") == 1


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        (lambda: Int(p, x, X), r"p is no term.*p\(x\)"),
        (lambda: Deriv(p, x), "p is no term"),
        (lambda: Ge(p, 0), "p is no term"),
        (lambda: Le(0, p), "p is no term"),
        (lambda: Positive("t"), "'t' is no term"),
        (lambda: under_integral(None, divergence), "derivative of one integral"),
        (lambda: lemma(t >= 0, "Title"), "title first"),
        (lambda: section().claim("id", "title", gibbs, [Exact(dice)]), "for says it got Lemma"),
        (lambda: verdict([Exact(dice)]), "takes lemmas.*not Exact"),
        (lambda: verdict(gibbs.proof), "which @lemma makes"),
        (lambda: verdict(gibbs, [dice]), r"Exact\(model\), not Model"),
        (lambda: verdict(gibbs, expected="true"), "expected is one of"),
        (lambda: refuted(grade="typo"), "grade is one of"),
        (lambda: Exact(gibbs, dice), "Model first"),
        (lambda: Model(dice, t=1), "takes a label"),
    ],
)
def test_a_slip_is_named(slip, cause):
    with pytest.raises(InputError, match=cause):
        slip()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"p": [3, 2, 1]}, "p needs a function of 1 argument"),
        ({"p": exp(-x)}, "p needs a function of 1 argument"),
        ({"p": lambda x, y: x}, "p needs a function of 1 argument"),
        ({"p": lambda x: None}, "None is no term"),
        ({"p": law([1, 2], [3, 4], [5, 6])}, "is no term"),
        ({"X": 3}, "X needs a space"),
    ],
)
def test_a_slip_in_a_model_fails_its_evidence(values, cause):
    outcome = verdict(gibbs, Exact(Model("Slip", dice, **values)))
    assert outcome.status == "unknown" and cause in outcome.reason
