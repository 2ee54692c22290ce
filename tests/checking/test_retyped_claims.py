"""Claims of a first course as people type them, and what their verdicts suppose."""

import pytest
import sympy as sp
from sympy import Abs, Eq, Integral, Rational, Sum, exp, log, oo, pi

import mkc_symbolic as mkc
from mkc_symbolic import expectation as mean
from mkc_symbolic.recheck import main as recheck
from mkc_symbolic.terms import Integrable

pytestmark = pytest.mark.usefixtures("here")

x, m = sp.symbols("x m", real=True)
a, s = sp.symbols("a s", positive=True)
i, j = sp.symbols("i j", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
f = sp.Function("f")
p, q = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pq")
ray = mkc.Density.abstract("p", {x: sp.Interval(0, oo)})
unit = mkc.Density.abstract("p", {x: sp.Interval(0, 1)})
normal = mkc.Density(exp(-(x**2) / 2) / sp.sqrt(2 * pi), {x: sp.Reals})
bits = mkc.Density.abstract("p", {i: sp.FiniteSet(0, 1), j: sp.FiniteSet(0, 1)})
die = mkc.Density.abstract("p", {i: sp.Range(n)})
stretch = mkc.Density.abstract("p", {x: sp.Interval(0, a)})


def tv(first, second):
    return Integral(Abs(first.expr - second.expr), (x, -oo, oo)) / 2


def chi_squared(first, second):
    return Integral((first.expr - second.expr) ** 2 / second.expr, (x, -oo, oo))


def from_fair():
    return Sum(Abs(die.expr - 1 / n), (i, 0, n - 1)) / 2


def variance(law, value):
    return mean(law, value**2) - mean(law, value) ** 2


def equivocation():
    return -Sum(bits.expr * log(bits.expr / Sum(bits.expr, (i, 0, 1))), (i, 0, 1), (j, 0, 1))


# The first side is at least the second, under any assumption that follows.
TRUE = {
    "unit variance": lambda: (log(2 * pi * sp.E) / 2, mkc.entropy(p), Eq(mean(p, x**2), 1)),
    "unit mean": lambda: (1, mkc.entropy(ray), Eq(mean(ray, x), 1)),
    "sums over listed bits": lambda: (equivocation(), 0),
    "a named error": lambda: (-s * log(s) - (1 - s) * log(1 - s), equivocation(), Eq(mean(bits, sp.Ne(i, j)), s)),
    "variance on an interval": lambda: (Rational(1, 4), variance(unit, x)),
    "variance of a bounded function": lambda: (1, variance(p, f(x)), f(x) >= 1, f(x) <= 3),
    "Markov": lambda: (mean(ray, x) / a, mean(ray, x >= a)),
    "Chebyshev": lambda: (mean(p, (x - m) ** 2) / a**2, mean(p, Abs(x - m) >= a)),
    "Chernoff": lambda: (exp(-s * a) * mean(p, exp(s * x)), Integral(p.expr, (x, a, oo))),
    "variational bound": lambda: (mkc.kl(p, q), mean(p, f(x)) - mean(q, exp(f(x) - 1))),
    "Pinsker against a normal law": lambda: (
        mkc.kl(p, normal),
        Integral(Abs(p.expr - normal.expr), (x, -oo, oo)) ** 2 / 2,
    ),
    "entropy by the variance": lambda: (log(2 * pi * sp.E * variance(p, x)) / 2, mkc.entropy(p)),
    "a tight number from Pinsker": lambda: (0.1, tv(p, q), mkc.kl(p, q) <= 0.02),
    "a number from a known KL": lambda: (0.3, tv(p, q), Eq(mkc.kl(p, q), 0.1)),
    "a symbol from Pinsker": lambda: (sp.sqrt(s / 2), tv(p, q), mkc.kl(p, q) <= s),
    "Pinsker against a fair die": lambda: (log(n) - mkc.entropy(die), 2 * from_fair() ** 2),
    "Pinsker against a flat law": lambda: (
        log(a) - mkc.entropy(stretch),
        Integral(Abs(stretch.expr - 1 / a), (x, 0, a)) ** 2 / 2,
    ),
}
THROUGH_A_THIRD = {
    "KL between two others": lambda: (log(1 + chi_squared(p, q)), 2 * tv(p, q) ** 2),
    "Pinsker for an event": lambda: (mkc.kl(p, q), 2 * (mean(p, x > 0) - mean(q, x > 0)) ** 2),
    "its root, for any ray": lambda: (sp.sqrt(mkc.kl(p, q) / 2), Abs(mean(p, x > a) - mean(q, x > a))),
}
FALSE = {
    "too small a number from Pinsker": lambda: (0.099, tv(p, q), mkc.kl(p, q) <= 0.02),
    "too much against a normal law": lambda: (mkc.kl(p, normal), 2.1 * tv(p, normal) ** 2),
    "too much against a fair die": lambda: (log(n) - mkc.entropy(die), 2.4 * from_fair() ** 2),
    "too much for an event": lambda: (mkc.kl(p, q), 4 * (mean(p, x > 0) - mean(q, x > 0)) ** 2),
    "a variance below the greatest": lambda: (0.249, variance(unit, x)),
    "Markov on the whole line": lambda: (mean(p, x) / a, mean(p, x >= a)),
    "an entropy just below the greatest": lambda: (0.99, mkc.entropy(ray), Eq(mean(ray, x), 1)),
}


@pytest.mark.parametrize("name", TRUE)
def test_a_true_claim_supposes_just_that_its_own_integrals_are_finite(name, tmp_path):
    lhs, rhs, *assumed = TRUE[name]()
    verdict = mkc.check(lhs, ">=", rhs, assumed)
    assert (verdict.status, verdict.unchecked) == ("conditional" if assumed else "proved", ())
    assert "only the proof" not in " ".join(str(verdict).split())
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


@pytest.mark.parametrize("name", THROUGH_A_THIRD)
def test_a_proof_may_pass_through_a_divergence_that_the_claim_does_not_name(name, tmp_path):
    lhs, rhs = THROUGH_A_THIRD[name]()
    verdict = mkc.check(lhs, ">=", rhs)
    assert (verdict.status, verdict.unchecked) == ("proved", ())
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


def test_a_strict_assumption_gives_a_strict_bound():
    assert mkc.check(tv(p, q), "<", 0.1, [mkc.kl(p, q) < 0.02]).status == "conditional"


@pytest.mark.parametrize("name", FALSE)
def test_a_false_one_is_refuted(name):
    lhs, rhs, *assumed = FALSE[name]()
    assert mkc.check(lhs, ">=", rhs, assumed).status == "refuted"


def test_a_sum_of_a_few_terms_is_not_supposed_finite():
    assert not any(one.has(Integrable) for one in mkc.check(equivocation(), ">=", 0).hypotheses)


def test_a_verdict_counts_the_integrals_that_only_its_proof_uses():
    verdict = mkc.check(
        mkc.entropy(p), "<=", mkc.cross_entropy(p, mkc.Density(exp(-((x - m) ** 2)) / sp.sqrt(pi), {x: sp.Reals}))
    )
    finite = {one.term for one in verdict.theorem.hypotheses if isinstance(one, Integrable)}
    others = [one for one in finite if not verdict.theorem.conclusion.has(one)]
    assert others
    assert f"including {len(others)} that only the proof uses" in " ".join(str(verdict).split())


def test_a_formula_that_grows_keeps_its_integral_from_converging():
    growing = Integral(Abs(p.expr - exp(-x)), (x, -oo, oo))
    assert mkc.check(growing, ">=", 0).status == "unknown"


def test_listed_numbers_with_a_gap_are_no_range():
    spins = mkc.Density.abstract("p", {i: sp.FiniteSet(-1, 1)})
    assert mkc.check(mean(spins, i**2), "==", 1).status == "proved"
    assert mkc.check(mkc.entropy(spins), "<=", log(2)).status == "proved"
