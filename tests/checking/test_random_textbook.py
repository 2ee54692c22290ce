"""Random bounds between divergences, moments and entropies, against plain sums over random laws."""

import math
from random import Random

import pytest
import sympy as sp

import mkc_symbolic as mkc
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")

k, u = sp.Symbol("k", integer=True), sp.Symbol("u", positive=True)


def divergence(generator):
    def typed(p, q):
        return mkc.f_divergence(sp.Lambda(u, generator(u, sp)), p, q)

    return typed, lambda p, q: sum(b * generator(a / b, math) for a, b in zip(p, q, strict=True))


def moment(order):
    return lambda p, q: mkc.expectation(p, k**order), lambda p, q: sum(a * n**order for n, a in enumerate(p))


def surprise(p, q):
    return -sum(a * math.log(b) for a, b in zip(p, q, strict=True))


# Each quantity as it is typed, and as a plain sum.
DIVERGENCES = [
    (mkc.kl, lambda p, q: surprise(p, q) - surprise(p, p)),
    divergence(lambda t, _: abs(t - 1) / 2),
    divergence(lambda t, _: (t - 1) ** 2),
    divergence(lambda t, library: (library.sqrt(t) - 1) ** 2),
    divergence(lambda t, _: (t - 1) ** 2 / (t + 1)),
]
MEANS = [(lambda p, q: mkc.entropy(p), lambda p, q: surprise(p, p)), moment(1), moment(2)]
SHAPES = [lambda t, _: t, lambda t, _: t, lambda t, _: t**2, lambda t, library: library.log(1 + t)]


def random_law(random, states, near=None):
    spread = random.choice([0.03, 0.3, 1, 4])
    weights = [base * math.exp(random.gauss(0, spread)) for base in near or [1] * states]
    return [weight / sum(weights) for weight in weights]


@pytest.mark.parametrize("seed", seeds(4))
def test_a_constant_on_either_side_of_the_greatest_ratio(seed):
    random = Random(seed)
    states = random.choice([2, 3, 4])
    support = random.choice([sp.Range(states), sp.FiniteSet(*range(states))])
    laws = [mkc.Density.abstract(name, {k: support}) for name in "pq"]

    def sides(p, q):
        return [shape(plain(p, q), math) for (_, plain), shape in zip(quantities, shapes, strict=True)]

    firsts, greatest = [random_law(random, states) for _ in range(500)], math.inf
    while greatest > 6:  # a greater ratio most likely has no bound
        quantities = random.sample(random.choice([DIVERGENCES, DIVERGENCES, MEANS]), 2)
        shapes = random.choices(SHAPES, k=2)
        values = [sides(p, random_law(random, states, random.choice([p, None]))) for p in firsts]
        greatest = max(low / high for low, high in values if high > 1e-9)
    constant = sp.Rational(f"{greatest * random.choice([0.9, 1.1, 2]):.2g}")
    low, high = (shape(typed(*laws), sp) for (typed, _), shape in zip(quantities, shapes, strict=True))
    verdict = mkc.check(low, "<=", constant * high)
    if constant < 0.99 * greatest:
        assert verdict.status == "refuted"
    if verdict.status == "refuted":
        tables = (verdict.witness.get(name, verdict.witness["p"]).expr for name in "pq")
        low, high = sides(*([max(float(table.subs(k, n)), 1e-60) for n in range(states)] for table in tables))
        assert low > constant * high
    else:
        assert verdict.status in ("proved", "unknown")
        assert verdict.status == "unknown" or all(low <= float(constant) * high + 1e-12 for low, high in values)
