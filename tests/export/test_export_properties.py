"""Random losses and derived objectives, exported, against mpmath: at 0, at branch points and at extremes."""

import math
import random
import warnings
from importlib.util import find_spec

import mpmath
import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Piecewise, Rational, exp, log, oo
from sympy.utilities.lambdify import implemented_function

import mkc_symbolic as mkc
from tests.objectives.exported import exact_slopes, in_double_precision, slopes_of, total_of
from tests.objectives.hand_specs import LINE, a, b, j, lam, spec, x, y
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
TAIL = implemented_function("tail", mpmath.erfc)  # sympy would give mpmath 2 - erfc(-u), which cancels


def backend_for(seed):
    """JAX compiles each operation that it meets, so it gets few of the seeds."""
    name = "jax" if seed % 40 == 5 else "torch" if seed % 2 else "numpy"
    return name if find_spec(name) else "numpy"


def ratio(draw):
    return Rational(draw.choice([-3, -2, -1, 1, 2, 3, 5]), draw.choice([1, 2, 3]))


def removable(draw, u):
    generic, limit = draw.choice(
        [
            ((exp(u) - 1) / u, 1),
            (u / (1 - exp(-u)), 1),
            ((exp(u) - 1 - u) / u**2, sp.S.Half),
            (sp.sinh(u) / u, 1),
            ((3**u - 2**u) / u, log(Rational(3, 2))),
            ((2 * u + sp.sin(u)) / u, 3),
        ]
    )
    return Piecewise((limit, Eq(u, 0)), (generic, True))


def line(draw):
    return ratio(draw) * draw.choice([a, a * x, a - b, a + x, a * b, (a - 1) * x])


def positive(draw, depth):
    u = line(draw)
    leaves = [
        lambda: exp(u),
        lambda: sp.cosh(u),
        lambda: 1 + u**2,
        lambda: TAIL(u),
        lambda: sp.gamma(1 + u**2),
        lambda: sp.besseli(0, u),
        lambda: 1 + u**2 * exp(line(draw)),
        lambda: Piecewise((exp(u), u < 0), (1 + u + u**2 / 2, True)),
        lambda: removable(draw, u),
        lambda: removable(draw, u),
    ]
    inner = [
        lambda: positive(draw, depth - 1) + positive(draw, depth - 1),
        lambda: positive(draw, depth - 1) * positive(draw, depth - 1),
        lambda: positive(draw, depth - 1) / positive(draw, depth - 1),
        lambda: positive(draw, depth - 1) ** ratio(draw),
    ]
    return draw.choice(inner if depth else leaves)()


def assert_close(found, expected, context):
    size = sum(map(abs, expected))
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-9 * (1 + size)), context


@pytest.mark.parametrize("seed", seeds(6))
def test_random_formulas(seed):
    draw = random.Random(seed)
    expr = log(positive(draw, draw.randint(0, 1))) + draw.choice([0, sp.tanh(line(draw)), abs(line(draw)) ** 3]) + a
    with in_double_precision(backend_for(seed)) as backend:
        written = expr.replace(TAIL, draw.choice([sp.erfc, lambda u: 1 - sp.erf(u)]))
        loss = slopes_of(spec(written, LINE, parameters=[a, b]), a, backend)
        for _ in range(5):
            row, other = draw.choice([0, 0.5, -2, 1e-9]), draw.choice([0, 1, -0.75, 1e-7])
            at = draw.choice([0, 1, other, -row]) + draw.choice([0, 0, 1e-9, -1e-4, draw.gauss(0, 1), 300, -300])
            expected = exact_slopes(total_of(expr, [x], [row], a, {"b": other}), at)
            assert_close(loss([row], {"a": float(at), "b": float(other)}), expected, (expr, row, other, at))


@pytest.mark.parametrize("seed", seeds(1))
def test_random_derived_likelihoods(seed):
    draw = random.Random(seed)
    unit, start, root = Rational(10) ** draw.choice([0, 0, -6, 4]), draw.choice([0, 0, 1, 50]), draw.choice([0, 1, -2])
    lo, hi, power = start * unit, (start + draw.randint(1, 3)) * unit, draw.randint(0, 3)
    model = mkc.Density(x**power * exp((a - root) * x), {x: sp.Interval(lo, hi)}, normalized=False)
    row, backend = float((2 * lo + hi) / 3), backend_for(seed)
    with in_double_precision(backend):
        loss = slopes_of(mkc.derive(mkc.Likelihood(), model)._loss, a, backend)
        for shift in (0, 1e-9, draw.gauss(0, 2), draw.gauss(0, 0.05), -40):
            at = root + shift / float(unit)
            # The slopes of log Z are the mean and the variance.
            points, weights = np.polynomial.legendre.leggauss(120)
            points = float(lo) + float(hi - lo) * (points + 1) / 2
            weights = weights * points**power * np.exp((at - root) * (points - row))
            mean = np.average(points - row, weights=weights)
            expected = np.array([mean, np.average((points - row - mean) ** 2, weights=weights)])
            units = np.array([float(unit), float(unit) ** 2])
            assert loss([row], {"a": at})[1:] / units == pytest.approx(expected / units, 1e-5, 1e-7), (model, at)


def random_series(draw):
    """A sum, and the logarithms of enough of its terms with their slopes in lam."""
    period, centre = draw.choice([2, 3, 7, 10]), draw.choice([0, 700, 1020, 1500, 20000])
    counts = np.arange(300_000.0)
    weight, heights = draw.choice(
        [
            (1, 1.0),
            (Piecewise((3, Eq(sp.Mod(j, period), 1)), (1, True)), 1 + 2 * (counts % period == 1)),
            (2 + sp.cos(j), 2 + np.cos(counts)),
            (1 + sp.Mod(j**2, period), 1 + counts**2 % period),
            (1 + sp.floor(j / period), 1 + counts // period),
            (Piecewise((5, j > centre), (1, True)), 1 + 4 * (counts > centre)),
        ]
    )
    width = draw.choice([1, 4, 60, 3000])
    shape, sizes = draw.choice(
        [
            (j / width, counts / width),
            (abs(j - centre) / width, abs(counts - centre) / width),
            ((j - centre) ** 2 / width**2, (counts - centre) ** 2 / width**2),
        ]
    )

    def expected(at):
        terms = heights * np.exp(-at * sizes)
        return [math.log(terms.sum()), -np.average(sizes, weights=terms)]

    return sp.Sum(weight * exp(-lam * shape), (j, 0, oo)), expected


def random_integral(draw):
    """A mixture of far, narrow or heavy bumps of known mass."""
    unit, body, mass = Rational(10) ** draw.choice([0, 0, -12, 12]), 0, 0
    for _ in range(draw.randint(1, 2)):
        width = unit * Rational(10) ** draw.randint(-2, 2)
        t = (y - unit * draw.choice([0, 1, -30, 10**4])) / width
        bump, area = draw.choice(
            [
                (exp(-lam * t**2), sp.sqrt(sp.pi / lam)),
                (exp(-lam * abs(t)), 2 / lam),
                (1 / (lam + t**2), sp.pi / sp.sqrt(lam)),
                (1 / sp.cosh(lam * t), sp.pi / lam),
                ((1 + abs(t)) ** (-1 - lam / 10), 20 / lam),
            ]
        )
        body, mass = body + bump / width, mass + area
    return sp.Integral(body, (y, -oo, oo)), lambda at: exact_slopes(total_of(log(mass), [x], [0], lam, {}), at, 1, 60)


@pytest.mark.parametrize("seed", seeds(2))
def test_random_totals_are_right_or_say_so(seed):
    draw, decided = random.Random(seed), 0
    for make in (random_series, random_integral):
        (total, expected), at = make(draw), draw.uniform(0.5, 3)
        with in_double_precision(backend_for(seed % 2)) as backend, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = slopes_of(spec(log(total), LINE), lam, backend, 1)([0], {"lam": at})
        if not any("in the loss is too irregular" in str(warning.message) for warning in caught):
            assert found == pytest.approx(expected(at), rel=1e-5, abs=3e-6), (total, at)
            decided += 1
    print(f"decided {decided}")
    assert decided
