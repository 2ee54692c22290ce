"""Against textbook closed forms, and sums done by hand."""

import pytest
import sympy as sp
from sympy import Abs, Interval, Lambda, Reals, S, exp, log, oo, pi, sqrt

from mkc_symbolic import Density, InputError, evaluate, f_divergence

pytestmark = pytest.mark.usefixtures("here")
x, r, m = sp.symbols("x r m", real=True)
KL, REVERSE, CHI, HELLINGER, VARIATION = (
    Lambda(r, f) for f in (r * log(r), -log(r), (r - 1) ** 2, (sqrt(r) - 1) ** 2, Abs(r - 1) / 2)
)


def normal(mean, variance=1):
    return Density(exp(-((x - mean) ** 2) / (2 * variance)) / sqrt(2 * pi * variance), {x: Reals})


@pytest.mark.parametrize(
    ("f", "expected"),
    [
        (KL, m**2 / 2),
        (REVERSE, m**2 / 2),
        (CHI, exp(m**2) - 1),
        (HELLINGER, 2 - 2 * exp(-(m**2) / 8)),
        (VARIATION, sp.erf(Abs(m) / sqrt(8))),
    ],
)
def test_shifted_normal_laws(f, expected):
    assert sp.simplify(f_divergence(f, normal(m), normal(0)) - expected) == 0


@pytest.mark.parametrize(("f", "expected"), [(KL, oo), (REVERSE, oo), (CHI, oo), (HELLINGER, 1), (VARIATION, S.Half)])
def test_each_law_has_mass_where_the_other_has_none(f, expected):
    intervals = (Density(S.Half, {x: Interval(start, start + 2)}) for start in (0, 1))
    tables = (Density.from_table({start: 0.5, start + 1: 0.5}, x) for start in (0, 1))
    assert f_divergence(f, *intervals) == f_divergence(f, *tables) == expected


def test_a_tail_that_diverges():
    assert f_divergence(CHI, normal(0, 2), normal(0)) is oo


def test_a_held_integral():
    import mpmath

    def term(t):
        p, q = mpmath.npdf(t, 1), mpmath.npdf(t)
        return p * mpmath.log(2 * p / (p + q)) + q * mpmath.log(2 * q / (p + q))

    held = f_divergence(Lambda(r, r * log(r) - (1 + r) * log((1 + r) / 2)), normal(1), normal(0))
    assert float(evaluate(held)) == pytest.approx(float(mpmath.quad(term, [-12, 0, 1, 13])))


@pytest.mark.parametrize(
    ("f", "message"), [(r * log(r), "Lambda"), (Lambda(r, r**2), r"f\(1\)"), (Lambda(r, log(r)), "convex")]
)
def test_a_bad_f_is_refused(f, message):
    with pytest.raises(InputError, match=message):
        f_divergence(f, normal(1), normal(0))
