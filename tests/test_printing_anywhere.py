"""Whatever the package shows can be printed to a stream that is not UTF-8."""

import io
from contextlib import redirect_stdout

import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic import prove

x, theta = sp.Symbol("x", real=True), sp.Symbol("θ", positive=True)
RAY = sp.Interval.open(0, sp.oo)


def printed(thing, encoding):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="")
    with redirect_stdout(stream):
        print(thing, end="", flush=True)
    return stream.buffer.getvalue().decode(encoding)


@pytest.fixture(scope="module")
def things():
    p, q = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pq")
    gibbs = mkc.check(mkc.kl(p, q), ">=", 0)
    model = mkc.Density(sp.exp(-theta * x**2), {x: sp.Reals}, normalized=False)
    objective = mkc.derive(mkc.Diffusion(), model)
    (t,), (f,) = prove.variables("t"), prove.functions("f")
    lemma = prove.lemma("A square ≥ 0", prove.Ge(f(t) ** 2, 0))(lambda s: s.have(prove.Ge(f(t) ** 2, 0)))
    with pytest.raises(mkc.MkcError) as refusal:
        mkc.Density(theta * x, {x: sp.Reals})
    return [
        *(gibbs, [gibbs], gibbs.hypotheses, mkc.check(theta, ">", 1), refusal.value),
        *(
            model,
            mkc.Kernel.abstract("Φ", {theta: RAY}, given={x: sp.Reals}),
            mkc.Diffusion(theta),
        ),
        *(objective, objective.derivation, list(objective.derivation), objective.conditions),
        *(objective.contracts, objective.strict, objective.validate(), objective.fit([1, 2, -1])),
        *(mkc.maximum_entropy({theta: RAY}, {theta: 2}), lemma, lemma.prove().theorem),
    ]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "cp932", "ascii"])
def test_everything_prints(things, encoding):
    assert [text for text in (printed(thing, encoding) for thing in things) if not text or "\\u" in text] == []


@pytest.mark.parametrize(
    ("encoding", "expected"),
    [
        ("utf-8", "unknown: ∫ ξ₁² x¹⁰ ≥ ½ Φ λ on ℝ, é 好"),
        ("cp1252", "unknown: int xi_1² x^10 >= ½ Phi lambda on R, é \\u597d"),
        ("ascii", "unknown: int xi_1^2 x^10 >= 1/2 Phi lambda on R, \\xe9 \\u597d"),
    ],
)
def test_only_what_cannot_be_encoded_is_spelled_out(encoding, expected):
    assert printed(mkc.Verdict("unknown", "∫ ξ₁² x¹⁰ ≥ ½ Φ λ on ℝ, é 好"), encoding) == expected
