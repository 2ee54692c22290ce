"""Random supports, against Python's own sets and comparisons."""

import math
from fractions import Fraction
from itertools import product
from random import Random

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad

from mkc_symbolic import Circle, Power
from mkc_symbolic.supports import Period, as_support, contains, covers, is_discrete, repeated
from mkc_symbolic.supports.tables import list_states, state_count
from tests.seeds import seeds

x, y = sp.symbols("x y", real=True)
GRID = [Fraction(n, 2) for n in range(-120, 121)]


def random_support(random):
    """A support, and the test for its closure."""
    lo = random.randint(-4, 3)
    hi, step = lo + random.randint(1, 5), random.choice([1, -1, 2, -3])
    run = range(lo, hi + 1, step) if step > 0 else range(hi, lo - 1, step)
    listed = set(random.sample(GRID[112:128], random.randint(2, 4)))
    return random.choice(
        [
            (sp.Reals, lambda t: True),
            (sp.Interval(lo, hi, random.random() < 0.5), lambda t: lo <= t <= hi),
            (sp.Interval(lo, sp.oo), lambda t: lo <= t),
            (sp.Interval(-sp.oo, hi), lambda t: t <= hi),
            (sp.Integers, lambda t: t.denominator == 1),
            (sp.Naturals, lambda t: t.denominator == 1 and t > 0),
            (sp.Range(hi, -sp.oo, -1), lambda t: t.denominator == 1 and t <= hi),
            *[(sp.Range(run.start, run.stop, step), lambda t: t in list(run))] * 2,
            (sp.FiniteSet(*listed), lambda t: t in listed),
        ]
    )


@pytest.mark.parametrize("seed", seeds(30))
def test_membership_inclusion_and_edges(seed):
    random = Random(seed)
    (first, in_first), (second, in_second) = random_support(random), random_support(random)
    assert [bool(contains(first, sp.S(t), {})) for t in GRID[100:140]] == list(map(in_first, GRID[100:140]))
    if as_support(first).measure == as_support(second).measure and covers(first, second):
        assert all(map(in_first, filter(in_second, GRID)))
    inside, edges = list(filter(in_first, GRID)), as_support(first).edges
    assert all(edge.at == (inside[0] if edge.inward == 1 else inside[-1]) for edge in edges)
    if isinstance(first, sp.Interval):
        assert len(edges) == (inside[0] > GRID[0]) + (inside[-1] < GRID[-1])
        assert all(edge.is_open == (edge.at not in first) for edge in edges)
    assert as_support(Power(first, 3)).entry.space == as_support(first).space


@pytest.mark.parametrize("seed", seeds(30))
def test_listing_states(seed):
    random = Random(seed)
    supports, tests = zip(random_support(random), random_support(random), strict=True)
    declared, axes = dict(zip((x, y), supports, strict=True)), [list(filter(test, GRID)) for test in tests]
    if all(is_discrete(s) and max(map(abs, axis)) < 20 for s, axis in zip(supports, axes, strict=True)):
        assert sorted(list_states(declared)) == sorted(product(*axes))
        assert state_count(declared) == math.prod(map(len, axes))
    else:
        assert list_states(declared) is state_count(declared) is None


@pytest.mark.parametrize("seed", seeds(20))
def test_trial_laws_are_positive_and_have_mass_one(seed):
    typed, test = random_support(Random(seed)) if seed else (Circle, lambda t: abs(t) < math.pi)
    support, inside = as_support(typed), list(filter(test, GRID))
    for law in support.trial_laws(x):
        if is_discrete(typed):
            mass = float(sum(law.subs(x, t).evalf() for t in inside))
        else:
            mass = quad(sp.lambdify(x, law, "math"), *map(float, support.space.args))[0]
        assert mass == pytest.approx(1, abs=1e-6)
        assert all(term.subs(x, t) > 0 for term in (law, support.tame_weight(x, seed)) for t in inside[1:-1:7])


@pytest.mark.parametrize("seed", seeds(10))
def test_a_repeated_term_is_the_term_on_one_turn(seed):
    random = Random(seed)
    lo, length = random.randint(-5, 5), random.randint(1, 24)
    period = Period(sp.S(lo), sp.S(lo + length))
    term = sp.Add(*random.sample([x**2, sp.cos(period.phase(x)), sp.sin(x), abs(x - 1), sp.exp(x / 9)], 2))
    once = repeated(term, {x: period})
    for t in random.sample(GRID, 8):
        wrapped = (t - lo) % length + lo
        for extension in once, repeated(once, {x: period}):
            assert float(extension.subs(x, t)) == pytest.approx(float(term.subs(x, wrapped)))
        assert (period.wrap_numbers(np.array([float(t)]))[0] - wrapped) % length == 0
