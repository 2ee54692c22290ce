"""Bounds on entropies: by tilted laws, by counting measure, and by Shannon's inequalities."""

from itertools import combinations
from random import Random

import mpmath
import pytest
import sympy as sp
from scipy.optimize import linprog
from sympy import Abs, E, Eq, Range, Reals, S, Sum, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from benchmarks.shannon import ROWS
from benchmarks.textbook_rows import binary_entropy
from mkc_symbolic import Density, Kernel, cross_entropy, entropy, expectation, kl, mutual_information
from mkc_symbolic.checking.general.gibbs.program import weights_for
from mkc_symbolic.recheck import main as recheck
from tests.seeds import seeds

x, y, z, m = sp.symbols("x y z m", real=True)
i, j, k = sp.symbols("i j k", integer=True)
s = sp.Symbol("s", positive=True)
n = sp.Symbol("n", integer=True, positive=True)
line, other = (Density.abstract(name, {x: Reals}) for name in "pq")
ray = Density.abstract("p", {x: sp.Interval(0, oo)})
plane = Density.abstract("p", {x: Reals, y: Reals})
counts = Density.abstract("p", {i: sp.Naturals0})
three = Density.abstract("p", {i: Range(3)})
nine = Density.abstract("p", {i: Range(3), j: Range(3)})
mixed = Density.abstract("p", {i: Range(n), x: Reals})


def of_a_normal(variance):
    return log(2 * pi * E * variance) / 2


def deviation():
    return sqrt(expectation(line, x**2) - expectation(line, x) ** 2)


def fano(error, others):
    return entropy(nine, of=i, given=j), "<=", binary_entropy(error) + error * log(others)


def chain():
    first, second = (
        Kernel.abstract("T", {y: Reals}, given={x: Reals}),
        Kernel.abstract("U", {z: Reals}, given={y: Reals}),
    )
    law = Density(line.expr * first.expr * second.expr, {x: Reals, y: Reals, z: Reals})
    return mutual_information(law, x, z), "<=", mutual_information(law, x, y)


ERROR = 1 - Sum(nine.expr.subs(j, i), (i, 0, 2))
TRUE = {
    "standard deviation": lambda: (entropy(line), "<=", log(sqrt(2 * pi * E) * deviation())),
    "entropy power": lambda: (exp(2 * entropy(line)), "<=", 2 * pi * E * expectation(line, (x - m) ** 2)),
    "a bound on the moment": lambda: (entropy(line), "<=", of_a_normal(3), expectation(line, x**2) <= 3),
    "exponential": lambda: (entropy(ray), "<=", 1 + log(s), Eq(expectation(ray, x), s)),
    "Laplace": lambda: (entropy(line), "<=", log(2 * E * expectation(line, Abs(x)))),
    "geometric": lambda: (entropy(counts), "<=", log(4), Eq(expectation(counts, i), 1)),
    "uniform": lambda: (entropy(Density.abstract("p", {x: sp.Interval(m, m + s)})), "<=", log(s)),
    "Poisson": lambda: (kl(counts, Density(s**i * exp(-s) / sp.factorial(i), {i: sp.Naturals0})), ">=", 0),
    "estimation": lambda: (entropy(plane, of=x, given=y), "<=", of_a_normal(expectation(plane, (x - y) ** 2))),
    "transport": lambda: (kl(line, other), ">=", m * expectation(line, x) - log(expectation(other, exp(m * x)))),
    "listed states": lambda: (entropy(Density.abstract("p", {x: sp.FiniteSet(1, 3, 7)})), ">=", 0),
    "one probability": lambda: (counts.expr.subs(i, 3), "<=", 1),
    "collision": lambda: (Sum(counts.expr**2, (i, 0, oo)), "<=", 1),
    "written out": lambda: (Sum(three.expr**2, (i, 0, 2)), ">=", S(1) / 3),
    "discrete given continuous": lambda: (mutual_information(mixed, i, x), "<=", log(n)),
    "Fano": lambda: fano(ERROR, 2),
    "Fano with log 3": lambda: fano(expectation(nine, 1 - sp.KroneckerDelta(i, j)), 3),
    "chain of kernels": chain,
    **{row.name: row.arguments for row in ROWS if row.name == "perfect secrecy"},
}
FALSE = {
    "continuous given discrete": lambda: (entropy(mixed), ">=", entropy(mixed, of=i)),
    "collision on the line": lambda: (sp.Integral(line.expr**2, (x, -oo, oo)), "<=", 1),
    "17 for 2πe": lambda: (entropy(line), "<=", log(17 * expectation(line, x**2)) / 2),
    "Fano without its last term": lambda: fano(ERROR, 1),
    **{row.name: row.arguments for row in ROWS if not row.is_true and len(row.letters) == 3},
}


@pytest.mark.parametrize("name", TRUE)
def test_a_bound_is_derived_by_the_kernel(name, tmp_path):
    arguments = TRUE[name]()
    verdict = mkc.check(*arguments, timeout=120)
    assert (verdict.status, verdict.unchecked) == ("conditional" if arguments[3:] else "proved", ()), verdict.reason
    assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0


@pytest.mark.parametrize("name", FALSE)
def test_a_near_miss_is_refuted(name):
    assert mkc.check(*FALSE[name](), timeout=120).status == "refuted"


def test_a_table_is_written_out_and_the_verdict_says_so():
    table = Density(sp.Piecewise((S.Half, Eq(i, 0)), (S(1) / 4, True)), {i: Range(3)})
    verdict = mkc.check(entropy(three), "<=", cross_entropy(three, table), timeout=120)
    assert verdict.status == "proved"
    assert "Piecewise" in verdict.unchecked[0]


@pytest.mark.parametrize("seed", seeds(2))
def test_the_least_constant_beside_two_means_is_the_log_mass_of_the_tilt(seed):
    random = Random(seed)
    a, b = S(random.randint(1, 9)) / 4, S(random.randint(-9, 9)) / 4
    least = mpmath.log(mpmath.quad(lambda t: mpmath.exp(-float(a) * t * t - float(b) * t), [-30, -5, 0, 5, 30]))
    above, means = S(int(mpmath.ceil(100 * least))) / 100, expectation(line, a * x**2 + b * x)
    assert mkc.check(entropy(line), "<=", means + above, timeout=120).status == "proved"
    assert mkc.check(entropy(line), "<=", means + above - S(1) / 100, timeout=120).status != "proved"


@pytest.mark.parametrize("seed", seeds(4))
def test_three_variables_obey_just_what_the_extreme_laws_obey(seed):
    """The extreme laws: one bit that some of the variables share, and two bits with their parity."""
    random, law = Random(seed), Density.abstract("p", dict.fromkeys((i, j, k), Range(2)))
    groups = [set(group) for size in (1, 2, 3) for group in combinations((i, j, k), size)]
    extremes = [[bool(group & shared) for group in groups] for shared in groups] + [[min(len(g), 2) for g in groups]]
    failures = None
    while failures != seed % 2:
        weights = [random.randint(-2, 2) for _ in groups]
        failures = sum(sum(w * h for w, h in zip(weights, extreme, strict=True)) < 0 for extreme in extremes)
    total = sum(weight * entropy(law, of=sorted(group, key=str)) for weight, group in zip(weights, groups, strict=True))
    assert mkc.check(total, ">=", 0, timeout=120).status == ("refuted" if failures else "proved")


@pytest.mark.parametrize("seed", seeds(30))
def test_the_simplex_method_agrees_with_scipy(seed):
    random = Random(seed)
    rows, columns = "abcde"[: random.randint(1, 5)], range(random.randint(1, 9))
    vectors = [{row: S(random.randint(-2, 2)) for row in rows} | {1: S(random.randint(0, 5))} for _ in columns]
    target = {row: S(random.randint(-1, 2)) for row in rows}
    expected = linprog(
        [float(one[1]) for one in vectors],
        A_eq=[[float(one[row]) for one in vectors] for row in rows],
        b_eq=[float(target[row]) for row in rows],
    )
    weights = weights_for(target, vectors, [1] * len(vectors), {})
    assert (weights is not None) == expected.success
    if weights is not None:
        total = {row: sum(weight * vectors[column][row] for column, weight in weights.items()) for row in (*rows, 1)}
        assert float(total.pop(1)) == pytest.approx(expected.fun, abs=1e-6)
        assert total == target
        assert all(weight > 0 for weight in weights.values())
