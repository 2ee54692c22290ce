"""What sympy believes once it is repaired, against mpmath and exact fractions; and what users get from it."""

import random
import subprocess
import sys
from contextlib import suppress
from itertools import combinations

import pytest
import sympy as sp
from sympy import Integral, Piecewise, Rational, Sum, exp, log
from sympy.concrete import products, summations

import mkc_symbolic as mkc
from tests.kernel.model import NoValue, OutOfReach, Precise
from tests.kernel.random_proofs import DECLARED, Terms, near_zero
from tests.seeds import seeds

x, k = sp.Symbol("x", real=True), sp.Symbol("k", integer=True)
count, even = sp.Symbol("n", integer=True, nonnegative=True), sp.Symbol("e", even=True, positive=True)
odd, irrational = sp.Symbol("o", odd=True, positive=True), sp.Symbol("r", irrational=True)

# Each is positive, by the first term of a Taylor series.
TINY = [
    sp.loggamma(2 + Rational(1, 10**9)),
    -log(sp.tanh(30)),
    1 - sp.erf(10),
    1 - sp.cos(Rational(1, 10**30)),
    1 - sp.gamma(1 + Rational(1, 10**20)),
]
BEYOND_THE_KERNEL = [
    -sp.zeta(-2 + Rational(1, 10**20)),
    sp.besselj(0, Rational(2404825557695772768621631879, 10**27)),  # the zero is at 2.4048255576957727686216318793...
    sp.LambertW(sp.E + Rational(1, 10**40)) - 1,
    1 - sp.cos(Rational(1, 10**300)),
]
FACTS = {
    "positive": lambda value: value > 0,
    "negative": lambda value: value < 0,
    "zero": lambda value: value == 0,
    "nonnegative": lambda value: value >= 0,
    "real": lambda value: True,
    "integer": lambda value: value == int(value),
    "even": lambda value: value == int(value) and int(value) % 2 == 0,
    "odd": lambda value: value == int(value) and int(value) % 2 == 1,
}


@pytest.mark.parametrize("tiny", TINY + BEYOND_THE_KERNEL, ids=lambda tiny: str(tiny)[:20])
def test_a_tiny_constant_has_its_sign(tiny):
    assert tiny.is_positive and (-tiny).is_negative
    assert (abs(-tiny), sp.sign(tiny), sp.Max(tiny, 0), sp.Eq(tiny, 0)) == (tiny, 1, tiny, False)
    assert (sp.floor(3 - tiny), sp.ceiling(tiny), 1 + tiny > 1) == (2, 1, True)


def test_a_constant_that_cannot_be_placed_has_no_sign_and_one_that_is_zero_has_no_other():
    assert (sp.erf(100) - 1).is_zero is None
    assert (log(6) - log(2) - log(3)).is_zero is not False
    assert (sp.sqrt(3 + 2 * sp.sqrt(2)) - 1 - sp.sqrt(2)).is_zero
    assert sp.loggamma(2 + Integral(Rational(1, 10**9), (x, 0, 1))).is_zero is None
    assert sp.floor(log(8) / log(2)) == 3


@pytest.mark.parametrize(
    ("term", "fact", "point"),
    [
        (sp.atan(count), "zero", {count: 0}),
        (sp.asin(k), "rational", {k: 0}),
        (sp.acos(k), "rational", {k: 1}),
        (sp.gamma(sp.Symbol("m", odd=True) + sp.S.Half), "positive", {sp.Symbol("m", odd=True): 1}),
        (sp.binomial(x, k + sp.S.Half), "integer", {x: sp.S.Half, k: 0}),
        (sp.binomial(k, -odd), "nonnegative", {k: -2, odd: 1}),
        (sp.rf(k, -odd), "integer", {k: 2, odd: 1}),
        (sp.ff(k, -odd), "integer", {k: -2, odd: 1}),
        (even / 6, "integer", {even: 2}),
        (even / 3, "integer", {even: 6}),
        (irrational**2, "even", {irrational: sp.sqrt(2)}),
        (irrational**2, "odd", {irrational: sp.sqrt(3)}),
        ((-1) ** (k / 2), "real", {k: 2}),
    ],
    ids=str,
)
def test_sympy_believes_nothing_of_a_term_that_an_instance_belies(term, fact, point):
    assert getattr(term, f"is_{fact}") in (None, getattr(term.subs(point), f"is_{fact}"))


@pytest.mark.parametrize("seed", seeds(3))
def test_what_sympy_believes_of_a_random_term_is_so(seed):
    rng, believed = random.Random(seed), 0
    for number in range(60):
        terms = Terms(rng)
        terms.raw, terms.leaves = 0, [*rng.sample(DECLARED, 2), Rational(1, rng.choice((1, 2, 3, 6))), near_zero(rng)]
        term = terms(2)
        if term.has(sp.zoo, sp.nan, sp.I, sp.oo, sp.re, sp.im, sp.arg, sp.conjugate):
            continue
        beliefs = {fact: belief for fact in FACTS if (belief := getattr(term, f"is_{fact}")) is not None}
        for which in range(4):
            model = Precise(f"{seed} {number} {which}")
            with suppress(NoValue, OutOfReach):
                value, *_ = map(model.value, (term, *term.atoms(log)))  # sympy does not take 0 log 0 for 0
                assert beliefs == {fact: FACTS[fact](value) for fact in beliefs}, f"{term} at {model.drawn}"
                believed += len(beliefs)
    assert believed > 200


def test_what_sympy_concluded_before_the_package_was_used_is_forgotten():
    program = (
        "import sympy as sp; g = sp.loggamma(2 + sp.Rational(1, 10**9)); g.is_zero, abs(g); "
        "import mkc_symbolic.prove; print(g.is_zero, abs(g) == g)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False True\n"


def test_a_bounded_function_of_a_huge_constant_is_placed():
    assert (sp.atan(exp(5000)) - 1).is_positive


def test_a_tiny_constant_becomes_the_right_float_and_may_divide_in_print():
    small = Rational(1, 10**20)
    assert float(sp.loggamma(1 - small)) == pytest.approx(0.5772156649015329e-20, rel=1e-15, abs=0)  # Euler's constant
    assert "log(cos" in str(x + 1 / log(sp.cos(small)))


def test_a_long_root_of_a_composite_number_is_taken():
    assert float(sp.Integer(24) ** Rational(6456789123, 10**10)) == pytest.approx(24**0.6456789123)


@pytest.mark.parametrize("module", [summations, products], ids=["sums", "products"])
def test_the_indices_of_nested_sums_are_factored_one_way(module):
    """``doit`` factors a summand until it stops changing. Indices of one name are ordered by their hashes."""
    indices = [module._dummy_with_inherited_properties_concrete((k, sp.S.One, sp.Integer(6))) for _ in range(20)]
    assert all(index.is_positive and index.is_integer for index in indices)
    for outer, inner in combinations(indices, 2):
        assert sp.factor((outer - inner) ** -2) == sp.factor((inner - outer) ** -2)


def test_a_factoring_may_stop_at_a_composite_factor():
    assert sp.Mul(*(p**n for p, n in sp.factorint(10**34 + 1, limit=10_000).items())) == 10**34 + 1


def uniform(width):
    return mkc.Density(1 / width, {x: sp.Interval(0, width)})


@pytest.mark.parametrize("tiny", TINY, ids=lambda tiny: str(tiny)[:20])
def test_users_get_right_answers_about_a_tiny_constant(tiny, here):
    assert mkc.check(Integral(exp(x), (x, 0, tiny)), "==", 0).status == "refuted"
    assert mkc.check(Sum(Piecewise((1, k * tiny > 0), (0, True)), (k, 1, 2)), "==", 2).status == "proved"
    assert mkc.kl(uniform(1 + tiny), uniform(sp.S.One)) == sp.oo


@pytest.mark.parametrize("tiny", TINY + BEYOND_THE_KERNEL[:2], ids=lambda tiny: str(tiny)[:20])
def test_a_tiny_negative_mass_is_refused(tiny, here):
    with pytest.raises(mkc.InputError, match="negative"):
        mkc.Density(Piecewise((1 + tiny, sp.Eq(k, 0)), (-tiny, True)), {k: sp.FiniteSet(0, 1)})


@pytest.mark.parametrize(
    ("term", "value"),
    [
        (sp.sign(sp.atan(k * count)), 1),  # 0 at n = 0
        (sp.floor(k * even / 6), even / 6),  # 0 at e = 2
        (Piecewise((1, sp.Eq(k * even / 3, 2)), (0, True)), 0),  # 1 at e = 6
    ],
    ids=str,
)
def test_a_claim_that_only_a_faulty_assumption_supports_is_refuted(term, value, here):
    assert mkc.check(Sum(term, (k, 1, 1)), "==", value).status == "refuted"


def test_a_sum_to_half_an_even_number_is_proved(here):
    assert mkc.check(Sum(k, (k, 1, even / 2)), "==", even * (even + 2) / 8).status == "proved"
