"""The rules that take a whole term apart, on random terms."""

import random

import pytest
import sympy as sp
from sympy import Abs, exp, log, oo, sqrt

from mkc_symbolic import kernel
from mkc_symbolic.errors import ProofError
from mkc_symbolic.kernel.concrete.enclosure import Enclosure
from mkc_symbolic.kernel.concrete.ends import behaviour, limit_value
from mkc_symbolic.kernel.concrete.intervals import between
from mkc_symbolic.kernel.expansion import Expansion, to_term
from mkc_symbolic.terms import Between, Eq, FromLeft, FromRight, Int, Lim, Line, Ray, Steps
from tests.kernel.model import Model, close, mp
from tests.kernel.names import a, b, c, half, one, true_sign, two, x
from tests.seeds import seeds

SEEDS = seeds(3)
BINARY = [sp.Add, sp.Add, sp.Mul, sp.Mul, lambda u, v: u - v, lambda u, v: u / v]
ALGEBRAIC = [log, sqrt, exp, Abs, lambda u: u**2, lambda u: u * log(u), lambda u: u**-half, lambda u: u**c]
SMOOTH = [log, sqrt, exp, Abs, sp.sin, sp.cos, sp.atan, sp.tanh, sp.erf, sp.erfc, sp.gamma, sp.loggamma, sp.cosh]
SPECIAL = [
    sp.tan,
    sp.asinh,
    sp.zeta,
    lambda u: u**3,
    lambda u: u**-2,
    lambda u: sp.polygamma(0, u),
    lambda u: sp.polygamma(1, u),
    lambda u: sp.besseli(1, u),
    lambda u: sp.besseli(a, u),
    lambda u: sp.uppergamma(a, u),
    lambda u: sp.lowergamma(a, u),
    lambda u: sp.beta(a, u),
]


def random_term(rng, leaves, unary, depth):
    if depth == 0:
        return rng.choice(leaves)
    if rng.random() < 0.45:
        return rng.choice(unary)(random_term(rng, leaves, unary, depth - 1))
    return rng.choice(BINARY)(*(random_term(rng, leaves, unary, level) for level in (depth - 1, rng.randrange(depth))))


def models_that_meet(theorem, count=12):
    """Fails on a model that refutes the theorem."""
    models = [model for model in map(Model, range(count)) if all(map(model.holds, theorem.hypotheses))]
    for model in models:
        assert model.holds(theorem.conclusion), f"{theorem} fails at {model.drawn}"
    return len(models)


def accepted(seed, count, attempt):
    """What ``attempt`` returns on those of ``count`` tries that the kernel does not refuse."""
    rng = random.Random(seed)
    for _ in range(count):
        try:
            yield attempt(rng)
        except ProofError:
            continue


@pytest.mark.parametrize("seed", SEEDS)
def test_a_term_equals_its_normal_form(seed):
    def attempt(rng):
        term = random_term(rng, [a, b, a, b, one, two], ALGEBRAIC, 3)
        kernel.assume(Eq(term, 0))
        return kernel.algebra(Eq(term, to_term(Expansion({}.get)(term))))

    assert sum(map(models_that_meet, accepted(seed, 60, attempt))) > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_an_instance_of_a_hypothesis_implies_the_hypothesis(seed):
    """So that nothing that cancels is forgotten."""

    def attempt(rng):
        term, value = random_term(rng, [a, b, a, b, one], ALGEBRAIC, 3), random_term(rng, [b, b, -b, one], ALGEBRAIC, 1)
        premise = kernel.assume(Eq(term, term))
        unrelated = kernel.algebra(Eq(0, 0), [(0, premise)])
        return premise.conclusion, value, kernel.instantiate(unrelated, {a: value})

    met = 0
    for hypothesis, value, instance in accepted(seed, 80, attempt):
        for model in map(Model, range(12)):
            if all(map(model.holds, instance.hypotheses)):
                met += 1
                assert model.holds(hypothesis, {a: model.value(value)}), f"{hypothesis}, {value}, {model.drawn}"
    assert met > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_the_chain_rule(seed):
    def attempt(rng):
        return kernel.differentiate(random_term(rng, [x, x, a, half], SMOOTH, 2), x)

    assert sum(map(models_that_meet, accepted(seed, 40, attempt))) > 100


@pytest.mark.parametrize("seed", SEEDS)
def test_an_enclosure_holds_each_value(seed):
    def attempt(rng):
        term = random_term(rng, [x, x, a, one / 3], SMOOTH + SPECIAL, 2)
        boxes = {var: sorted(rng.sample([-2, -0.5, 0, 0.25, 0.5, 1, 1.5, 3], 2)) for var in (x, a)}
        return term, boxes, Enclosure({var: between(*ends, False) for var, ends in boxes.items()})(term)

    results = list(accepted(seed, 150, attempt))
    assert len(results) > 40
    for term, boxes, image in results:
        for shares in (0, 0), (0, 1), (1, 0), (1, 1), (0.25, 0.5), (0.625, 0.125):
            point = {var: mp.mpf(lo + (hi - lo) * s) for (var, (lo, hi)), s in zip(boxes.items(), shares, strict=True)}
            value = Model().value(term, point)
            assert image.lo <= value + 1e-25 and value - 1e-25 <= image.hi, f"{term} at {point}"
            assert not (value == 0 and (image.is_positive or image.is_negative)), f"{term} at {point}"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_limit_is_where_the_values_go(seed):
    unary = [sqrt, Abs, sp.sin, sp.cos, sp.atan, lambda u: exp(1 / (1 + u**2)), lambda u: log(1 + u**2)]

    def attempt(rng):
        body = random_term(rng, [x, x, 1 / x, one, two], unary, 3)
        limit = Lim(body, x, *rng.choice([(FromLeft, oo), (FromRight, -oo), (FromRight, 0), (FromLeft, 1)]))
        return limit, *limit_value(limit, true_sign)

    met = 0
    for limit, value, conditions in accepted(seed, 60, attempt):
        model = Model()
        if not all(map(model.holds, conditions)):
            continue
        with mp.workdps(400):
            far = mp.mpf(10) ** 40
            side = limit.direction.side
            near = model.value(
                limit.body, {x: -side * far if limit.point.is_infinite else int(limit.point) + side / far}
            )
        met += 1
        if value.is_infinite:
            assert near * int(sp.sign(value)) > 3, limit
        else:
            assert close(near, model.value(value), 0.15 if limit.has(log) else 1e-4), limit
    assert met > 20


@pytest.mark.parametrize(
    ("body", "space", "expected"),
    [
        (1 / x, Between(0, 1), "+oo"),
        (-1 / x, Steps(1, oo), "-oo"),
        (1 / (x * log(x)), Between(2, oo), "+oo"),
        (1 / (x * log(x) ** 2), Between(2, oo), "finite"),
        (1 / (x * log(x) * log(log(x))), Between(3, oo), "+oo"),
        (1 / (x * log(x) ** 2), Between(0, half), "finite"),
        (x / (1 + x**2), Line, "undefined"),
        (sp.sin(x) / x, Ray, "undefined"),
        (sp.sin(x) ** 2 / x, Ray, "+oo"),
        (sp.sin(x) ** 2 / x**2, Ray, "finite"),
    ],
)
def test_convergence_at_the_border(body, space, expected):
    outcome, conditions = behaviour(Int(body, x, space), true_sign)
    assert outcome == expected
    assert all(map(Model().holds, conditions))
