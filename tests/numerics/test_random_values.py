"""``evaluate`` on random input, against mpmath at a far higher precision and against known antiderivatives."""

from random import Random

import mpmath
import pytest
import sympy as sp
from sympy import Integral, Rational, Sum, exp, log, oo

from mkc_symbolic import Inconclusive, evaluate
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
mp = mpmath.MPContext()
mp.dps = 400
x, a, b, c = sp.symbols("x a b c", real=True)
k = sp.Symbol("k", integer=True)


class NoValue(Exception):
    pass


class TooFar(Exception):
    """The oracle cannot be trusted here."""


UNARY = [
    (exp, mp.exp),
    (log, mp.log),
    (sp.sqrt, mp.sqrt),
    (sp.sin, mp.sin),
    (sp.cos, mp.cos),
    (sp.atan, mp.atan),
    (sp.asin, mp.asin),
    (sp.atanh, mp.atanh),
    (sp.tanh, mp.tanh),
    (sp.sinh, mp.sinh),
    (sp.cosh, mp.cosh),
    (sp.Abs, abs),
    (sp.erf, mp.erf),
    (sp.erfc, mp.erfc),
    (sp.gamma, mp.gamma),
    (sp.loggamma, mp.loggamma),
    (sp.digamma, mp.digamma),
    (sp.Ei, mp.ei),
    (sp.elliptic_k, mp.ellipk),
    (sp.LambertW, mp.lambertw),
    (lambda u: sp.besseli(1, u), lambda u: mp.besseli(1, u)),
]
BINARY = [
    (lambda u, v: u + v,) * 2,
    (lambda u, v: u - v,) * 2,
    (lambda u, v: u * v,) * 2,
    (lambda u, v: u / v,) * 2,
    (lambda u, v: u**v,) * 2,
    (sp.beta, lambda u, v: mp.gamma(u) * mp.gamma(v) / mp.gamma(u + v)),
    (sp.Max, max),
    (lambda u, v: sp.Piecewise((u, u > 2 * v), (v - 1, True), evaluate=False), lambda u, v: u if u > 2 * v else v - 1),
]


def exact(number):
    return mp.mpf(number.p) / number.q


def random_number(random):
    size = Rational(random.randrange(1, 10**12), 10**11) * Rational(10) ** random.choice([0, 0, 0, 0, -18, -3, 3, 18])
    shift = random.choice([0, 0, 0, 1, 2])
    return (shift + size) * random.choice([1, 1, 1, -1])


def random_term(random, depth, at):
    """A term, and its value by mpmath. Each leaf is a new symbol, so that sympy cancels nothing as it builds."""
    if not depth:
        symbol = sp.Symbol(f"t{len(at)}")
        at[symbol] = random_number(random)
        return symbol, exact(at[symbol])
    arity = random.choice([1, 2])
    parts = [random_term(random, random.randrange(depth), at) for _ in range(arity)]
    build, compute = random.choice(UNARY if arity == 1 else BINARY)
    values = [value for _, value in parts]
    if NoValue in values:
        raise TooFar
    if not all(1e-100 < abs(value) < 1e40 and abs(value - mp.nint(value)) > 1e-100 for value in values):
        raise TooFar
    value = compute(*values)
    return build(*(term for term, _ in parts)), NoValue if mp.im(value) else mp.re(value)


def is_right(value, expected, digits):
    return abs(mp.convert(value) - expected) <= abs(expected) / mp.mpf(10) ** digits


@pytest.mark.parametrize("seed", seeds(2))
def test_random_terms(seed):
    random, tried, decided = Random(seed), 0, 0
    while tried < 25:
        at = {}
        try:
            term, expected = random_term(random, 3, at)
        except TooFar:
            continue
        if term.free_symbols != set(at) or term.has(sp.re, sp.im):
            continue
        tried += 1
        try:
            value = evaluate(term, at=at)
        except Inconclusive as refusal:
            is_called_undefined = any(words in str(refusal) for words in ("not real", "no value", "by zero"))
            assert expected is NoValue or not is_called_undefined, (term, at)
            decided += is_called_undefined
        else:
            assert expected is not NoValue, (term, at)
            assert is_right(value, expected, 30), (term, at)
            decided += 1
    assert decided >= 22


def positive(random, *decades):
    return Rational(random.randrange(10**8, 10**9), 10**8) * Rational(10) ** random.choice(decades)


def shifted_gamma(random):
    at = {a: positive(random, -2, 0, 1, 5), b: positive(random, -9, 0, 9), c: random_number(random)}
    shape, rate, _ = map(exact, at.values())
    return Integral((x - c) ** (a - 1) * exp(-b * (x - c)), (x, c, oo)), at, mp.gamma(shape) / rate**shape


def beta_logarithm(random):
    at = {a: positive(random, -2, -1, 0, 4), b: positive(random, -2, -1, 0, 9)}
    p, q = map(exact, at.values())
    held = Integral(log(x) * x ** (a - 1) * (1 - x) ** (b - 1), (x, 0, 1))
    return held, at, mp.beta(p, q) * (mp.digamma(p) - mp.digamma(p + q))


def tilted_bell(random):
    at = {a: random_number(random), b: positive(random, -12, 0, 6), c: positive(random, -3, 0)}
    centre, width, tilt = map(exact, at.values())
    held = Integral(exp(c * x - (x - a) ** 2 / b**2), (x, -oo, oo))
    return held, at, mp.sqrt(mp.pi) * width * mp.exp(tilt * centre + (tilt * width) ** 2 / 4)


# An integrand that is singular at 0, and its antiderivative, which is continuous there.
ANTIDERIVATIVES = [
    (lambda u: log(abs(u)), lambda u: u * mp.log(abs(u)) - u),
    (lambda u: abs(u) ** Rational(-2, 3), lambda u: 3 * mp.sign(u) * mp.cbrt(abs(u))),
    (sp.Ei, lambda u: u * mp.ei(u) - mp.exp(u)),
    (lambda u: sp.li(1 + u), lambda u: (1 + u) * mp.li(1 + u) - mp.li((1 + u) ** 2)),
    (lambda u: sp.Ci(abs(u)), lambda u: u * mp.ci(abs(u)) - mp.sin(u)),
    (sp.acot, lambda u: u * mp.acot(u) + mp.log(1 + u**2) / 2),
    (
        lambda u: sp.atanh(1 - abs(u)),
        lambda u: mp.sign(u) * (mp.log(2) - (v := 1 - abs(u)) * mp.atanh(v) - mp.log(1 - v**2) / 2),
    ),
    (
        lambda u: sp.elliptic_k(1 - abs(u)),
        lambda u: 2 * mp.sign(u) * (1 - mp.ellipe(1 - abs(u)) + abs(u) * mp.ellipk(1 - abs(u))),
    ),
]


def across_a_singularity(random):
    body, antiderivative = random.choice(ANTIDERIVATIVES)
    centre, left, right = random_number(random), -positive(random, -1, -8), positive(random, -1, -2, -8)
    at = {a: centre + left, b: centre + right, c: centre}
    return Integral(body(x - c), (x, a, b)), at, antiderivative(exact(right)) - antiderivative(exact(left))


def geometric_series(random):
    at = {a: random.choice([1, -1]) * (1 - positive(random, -1, -2, -9))}
    return Sum(k * a**k, (k, 0, oo)), at, exact(at[a] / (1 - at[a]) ** 2)


def exponential_series(random):
    at = {a: positive(random, -9, 0, 2, 6)}
    return Sum(k * a**k / sp.factorial(k), (k, 0, oo)), at, exact(at[a]) * mp.exp(exact(at[a]))


def telescoping_sum(random):
    at = {a: positive(random, -3, 0, 9), b: sp.Integer(random.randrange(1, 10 ** random.choice([1, 4, 18])))}
    return Sum(1 / ((k + a) * (k + a + 1)), (k, 0, b)), at, exact(1 / at[a] - 1 / (at[a] + at[b] + 1))


FAMILIES = [shifted_gamma, beta_logarithm, tilted_bell, geometric_series, exponential_series, telescoping_sum]


@pytest.mark.parametrize("seed", seeds(1))
def test_random_integrals_and_sums(seed):
    random, decided = Random(seed), 0
    for family in [*FAMILIES, *[across_a_singularity] * 3]:
        held, at, expected = family(random)
        is_written_in = family in (across_a_singularity, telescoping_sum) and random.random() < 0.5
        try:
            value = evaluate(held.xreplace(at), 20) if is_written_in else evaluate(held, 20, at=at)
        except Inconclusive as refusal:
            assert type(refusal).__name__ != "Undefined", (held, at)
            continue
        assert is_right(value, expected, 20), (held, at)
        decided += 1
    assert decided >= 8
