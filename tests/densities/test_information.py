"""Conditional entropy, mutual information and means, against sums by hand, quadrature and known formulas."""

import math
from collections import Counter
from itertools import product
from random import Random

import mpmath
import pytest
import sympy as sp
from sympy import Reals, S, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import Density, entropy, expectation, mutual_information
from tests.seeds import seeds

x, y, z, rho = sp.symbols("x y z rho", real=True)
i, j, k = sp.symbols("i j k", integer=True)
r = sp.Symbol("r", positive=True)
PLANE, FAR, UNIT = {x: Reals, y: Reals}, sp.Interval(sp.E, oo), sp.Interval(0, 1)
HEAVY = 1 / (x * log(x) ** 2)  # on FAR, where its entropy is infinite


def normal(gap, variance=1):
    return exp(-(gap**2) / (2 * variance)) / sqrt(2 * pi * variance)


def cauchy(point):
    return 1 / (pi * (1 + point**2))


def value(term, **at):
    return float(mkc.evaluate(term + 1, 12, at={rho if name == "rho" else r: one for name, one in at.items()})) - 1


@pytest.mark.parametrize("seed", seeds(8))
def test_tables_with_zeros_agree_with_the_definitions(seed, here):
    random, variables = Random(seed), (i, j, k)
    weights = {state: random.choice([0, 0, 1, 2, 5]) for state in product(range(2), range(3), (-1, 1))} | {(0, 0, 1): 1}
    total = sum(weights.values())
    # On odd seeds a symbol that cancels keeps the masses from being numbers.
    p = Density.from_table(
        {state: r ** (seed % 2) * one for state, one in weights.items()}, variables, normalized=False
    )
    a, b, given = (random.sample(range(3), random.randint(least, 2)) for least in (1, 1, 0))

    def mean_log(*columns):
        masses = Counter()
        for state, one in weights.items():
            masses[tuple(state[n] for n in columns)] += one / total
        return sum(one / total * math.log(masses[tuple(s[n] for n in columns)]) for s, one in weights.items() if one)

    first, second, known = ([variables[n] for n in group] for group in (a, b, given))
    conditional = mean_log(*given) - mean_log(*a, *given)
    assert value(entropy(p, of=first, given=known), r=3) == pytest.approx(conditional, abs=1e-10)
    information = conditional - mean_log(*b, *given) + mean_log(*a, *b, *given)
    assert value(mutual_information(p, first, second, known), r=3) == pytest.approx(information, abs=1e-10)
    assert expectation(p, j * k > i) == S(sum(one for (u, v, w), one in weights.items() if v * w > u)) / total


@pytest.mark.parametrize("seed", seeds(2))
def test_a_law_on_a_triangle_agrees_with_quadrature(seed):
    a, b = Random(seed).sample(range(1, 5), 2)
    p = Density(a * x + b * y, {x: UNIT, y: sp.Interval(0, x)}, normalized=False)
    mass = a / 3 + b / 6

    def mean(f):
        return mpmath.fp.quad(lambda u, t: u * (a * u + b * u * t) / mass * f(u, u * t), [0, 1 - 1e-12], [0, 1])

    def log_given_x(u, v):
        return math.log((a * u + b * v) / ((a + b / 2) * u**2))

    assert value(expectation(p, sp.Lambda((y, x), y * (x - 1)))) == pytest.approx(mean(lambda u, v: u * (v - 1)))
    assert value(entropy(p, given=x)) == pytest.approx(-mean(log_given_x))
    information = mean(lambda u, v: log_given_x(u, v) - math.log((1 - v) * (a * (1 + v) / 2 + b * v) / mass))
    assert value(mutual_information(p, x, y)) == pytest.approx(information)


@pytest.mark.parametrize("where", [rho**2 < 1, (rho > -1) & (rho < 1)], ids=str)
def test_two_correlated_normal_variables(where):
    form = (x**2 - 2 * rho * x * y + y**2) / (1 - rho**2)
    p = Density(exp(-form / 2) / (2 * pi * sqrt(1 - rho**2)), PLANE, where=where)
    found = sp.Tuple(mutual_information(p, x, y), entropy(p, given=y), expectation(p, x * y))
    assert found.free_symbols == {rho} and found.subs(rho, 0)[0] == 0
    expected = [-math.log(0.64) / 2, math.log(2 * math.pi * math.e * 0.64) / 2, -0.6]
    assert [value(one, rho=-0.6) for one in found] == pytest.approx(expected)


def test_channels():
    flips = Density.from_table(
        {(a, b): (r if a != b else 1 - r) / 2 for a in (0, 1) for b in (0, 1)}, [i, j], where=r < 1
    )
    capacity = math.log(2) + 0.1 * math.log(0.1) + 0.9 * math.log(0.9)
    assert value(mutual_information(flips, i, j), r=0.1) == pytest.approx(capacity)
    signs = Density(normal(y - i) / 2, {i: sp.FiniteSet(-1, 1), y: Reals})
    lost = mpmath.quad(lambda u: mpmath.npdf(u, 1) * mpmath.log(1 + mpmath.exp(-2 * u)), [-12, 1, 14])
    assert value(mutual_information(signs, i, y)) == pytest.approx(math.log(2) - float(lost))
    noisy = Density(normal(x - z, r) * normal(y - x), PLANE, given={z: Reals})
    assert mutual_information(noisy, x, y, given=z) == log(1 + r) / 2
    assert expectation(noisy, y**2) == r + z**2 + 1


def test_infinite_entropies_never_meet_in_a_difference():
    assert mutual_information(Density(HEAVY * HEAVY.subs(x, y), {x: FAR, y: FAR}), x, y) == 0
    blurred = Density(HEAVY * normal(y - x), {x: FAR, y: Reals})
    assert value(entropy(blurred, given=x)) == pytest.approx(math.log(2 * math.pi * math.e) / 2)
    assert entropy(Density(HEAVY * normal(y), {x: FAR, y: Reals}), given=y) is oo


def test_groups_that_overlap():
    p = Density.abstract("p", {i: sp.Range(3), **PLANE})
    assert mutual_information(p, i, i) == entropy(p, of=i)
    assert mutual_information(p, x, [x, y]) is oo
    assert mutual_information(p, x, [x, y], given=x) == entropy(p, of=i, given=i) == 0
    with pytest.raises(mkc.InputError, match="x is continuous"):
        entropy(p, of=x, given=x)


def test_vectors():
    vector, point = sp.MatrixSymbol("X", 2, 1), sp.IndexedBase("v")
    precision = sp.Matrix([[2, 1], [1, 2]])
    p = Density(exp(-(vector.T * precision * vector)[0, 0] / 2), {vector: mkc.Power(Reals, 2)}, normalized=False)
    assert expectation(p, vector * vector.T) == precision.inv()
    assert value(mutual_information(p, vector[0, 0], vector[1, 0])) == pytest.approx(-math.log(3 / 4) / 2)
    arbitrary = Density.abstract("p", {point: mkc.Power(Reals, 2), y: Reals})
    assert mutual_information(arbitrary, point, y) == entropy(arbitrary, of=y) - entropy(arbitrary, of=y, given=point)
    sphere = Density(normal(y) / (4 * pi), {point: mkc.Sphere(3), y: Reals})
    assert (entropy(sphere, of=point), expectation(sphere, point[1] ** 2)) == (log(4 * pi), S(1) / 3)


@pytest.mark.parametrize(
    ("formula", "supports", "f"),
    [
        (cauchy(x), {x: Reals}, x),
        (normal(x), {x: Reals}, 1 / x),
        (6 / (pi * i) ** 2, {i: sp.Naturals}, (-1) ** i * i),
        (normal(x) * cauchy(y), PLANE, x * y**2),
        (cauchy(x) / 2, {x: Reals, i: sp.FiniteSet(-1, 1)}, i * x**2),
        (normal(x, 1 + y**2) * cauchy(y), {y: Reals, x: Reals}, x),
    ],
    ids=str,
)
def test_a_mean_that_does_not_exist_is_no_number(formula, supports, f):
    with pytest.raises(mkc.Inconclusive, match="undefined"):
        expectation(Density(formula, supports), f)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda p: mutual_information(p, sp.Symbol("i"), j), "two different symbols are named i"),
        (lambda p: expectation(p, sp.Symbol("i")), "two different symbols are named i"),
        (lambda p: entropy(p, given=k), "k is not among"),
        (lambda p: mutual_information(p, [], j), "at least one variable"),
        (lambda p: expectation(p, sp.Lambda(i, i)), "one argument for each"),
        (lambda p: expectation(p, 1 / i), "no real value"),
    ],
)
def test_wrong_arguments_are_named(call, message):
    with pytest.raises(mkc.InputError, match=message):
        call(Density.from_table({(0, 0): 0.5, (1, 1): 0.5}, [i, j]))
