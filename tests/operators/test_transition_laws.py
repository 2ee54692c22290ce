"""Each law of ``.at(t)``, with random coefficients, against its forward equation, its edge, its mass and its start."""

from itertools import product
from random import Random

import mpmath
import numpy as np
import pytest
import sympy as sp
from scipy import integrate, linalg
from sympy import Rational, oo

import mkc_symbolic as mkc
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, w = sp.symbols("x w", real=True)
i, k = sp.symbols("i k", integer=True)
t = sp.Symbol("t", positive=True)


def kernel_of(flow, supports, time=t):
    return flow.at(time)._kernel_on(mkc.Density.abstract("p", supports))


def size(random):
    return Rational(random.randint(2, 12), 7)


def signed(random):
    return random.choice([-1, 1]) * size(random)


def diffusion(kind, random):
    """The variance, the drift, the support, and a point inside it."""
    edge, way = random.choice([0, signed(random)]), -1 if kind.endswith("below") else 1
    half, inside = sp.Interval(edge, oo) if way == 1 else sp.Interval(-oo, edge), edge + way * size(random)
    pull = signed(random) / 2
    return {
        "brownian": (size(random), signed(random), sp.Reals, inside),
        "ornstein": (size(random), pull * x + signed(random), sp.Reals, inside),
        "reflected": (size(random), sp.S.Zero, half, inside),
        "drifting": (size(random), signed(random), half, inside),
        "pulled": (size(random), pull * (x - edge), half, inside),
        "geometric": (size(random) / 3 * (x - edge) ** 2, pull * (x - edge), half, inside),
    }[kind.split()[0]]


HALVES = [f"{kind} {side}" for kind in ("reflected", "drifting", "pulled", "geometric") for side in ("above", "below")]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("kind", ["brownian", "ornstein", *HALVES])
def test_a_diffusion_in_one_variable(kind, seed):
    random = Random(f"{kind} {seed}")
    variance, drift, support, start = diffusion(kind, random)
    kernel = kernel_of(mkc.Diffusion(variance, drift), {x: support})
    law = kernel.expr.xreplace({x: start, kernel.variables[0]: x})
    flux = drift * law - (variance * law).diff(x) / 2
    terms = sp.lambdify((x, t), [law, flux, law.diff(t), flux.diff(x)], "mpmath")
    density, time = sp.lambdify((x, t), law, "mpmath"), random.uniform(0.3, 1)
    for point in float(start) + np.array([-0.2, 0.05, 0.25]):
        value, _, change, outflow = terms(point, time)
        assert value > 0
        assert float(change) == pytest.approx(float(-outflow), rel=1e-8, abs=1e-11)
    for edge in (end for end in support.args[:2] if end.is_finite and not variance.has(x)):
        assert float(terms(float(edge), time)[1]) == pytest.approx(0, abs=1e-11)

    def mass(low, high, at):
        return integrate.quad(lambda point: float(density(point, at)), float(low), float(high), epsabs=1e-7)[0]

    assert mass(support.start, start, time) + mass(start, support.end, time) == pytest.approx(1, abs=1e-5)
    assert mass(start - 0.1, start + 0.1, 1e-4) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_correlated_diffusion_in_the_plane(seed):
    random = Random(seed)
    root = sp.Matrix([[size(random), 0], [signed(random), size(random)]])
    variance, point, start = root * root.T, [x, w], [signed(random), signed(random)]
    drift = [random.choice([0, 1, 1]) * signed(random) / 2 * one + signed(random) for one in point]
    kernel = kernel_of(mkc.Diffusion(variance, drift), dict.fromkeys(point, sp.Reals))
    law = kernel.expr.xreplace(dict(zip([*point, *kernel.variables], start + point, strict=True)))
    density, at = sp.lambdify((x, w, t), law, "mpmath"), (start[0] + Rational(1, 9), start[1], Rational(3, 5))

    def slope(*orders):
        return float(mpmath.diff(density, [mpmath.mpf(float(one)) for one in at], orders) / density(*map(float, at)))

    forward = (variance[0, 0] * slope(2, 0, 0) + variance[1, 1] * slope(0, 2, 0)) / 2 + variance[0, 1] * slope(1, 1, 0)
    forward -= drift[0] * slope(1, 0, 0) + drift[1] * slope(0, 1, 0) + drift[0].diff(x) + drift[1].diff(w)
    assert slope(0, 0, 1) == pytest.approx(float(forward.subs(dict(zip(point, at, strict=False)))), rel=1e-6)
    steps, root = np.linspace(-8, 8, 65), np.array(root, float) * 1e-2
    near = np.array(start, float)[:, None] + root @ np.array(list(product(steps, steps))).T
    assert sp.lambdify((x, w, t), law)(*near, 1e-4).sum() * np.linalg.det(root) / 16 == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("kind", ["births", "deaths", "births and deaths"])
def test_counts(kind, seed):
    random = Random(f"{kind} {seed}")
    birth, death = (size(random) if name in kind else 0 for name in ("births", "deaths"))
    start = random.randint(1, 3)
    kernel = kernel_of(mkc.Jumps([({k: k + 1}, birth), ({k: k - 1}, death * k)]), {k: sp.Naturals0})
    law = [kernel.expr.subs({k: start, kernel.variables[0]: end}).doit() for end in range(12)]
    at, time = sp.lambdify(t, [law, [one.diff(t) for one in law[:4]]]), random.uniform(0.2, 0.6)
    (masses, changes), birth, death = at(time), float(birth), float(death)
    for n, change in enumerate(changes):
        inflow = (birth * masses[n - 1] if n else 0) + death * (n + 1) * masses[n + 1]
        assert change == pytest.approx(inflow - (birth + death * n) * masses[n], abs=1e-12)
    assert sum(masses) == pytest.approx(1, abs=1e-5)
    assert at(1e-9)[0] == pytest.approx(np.eye(12)[start], abs=1e-7)


@pytest.mark.parametrize("seed", seeds(4))
def test_a_finite_chain(seed):
    """The matrix exponential solves the forward equation from the identity, and keeps the mass."""
    random = Random(seed)
    a, b, half = random.randint(1, 3), random.randint(1, 3), Rational(1, 2)
    supports, jumps = [
        ({x: sp.FiniteSet(0, half, 1)}, [({x: x + half}, a), ({x: x - half}, b * x)]),
        ({k: sp.Range(3)}, [({k: sp.Mod(k + 1, 3)}, a)]),
        ({i: sp.Range(2), k: sp.Range(i + 1)}, [({i: 1 - i}, a), ({k: k + 1}, b)]),
        ({i: sp.Range(2), k: sp.Range(2)}, [({i: 1 - i}, a + i), ({k: k - 1}, b)]),
    ][seed % 4]
    points = (dict(zip(supports, one, strict=True)) for one in product(sp.S([0, half, 1, 2]), repeat=len(supports)))
    states = [one for one in points if all(one[v].is_integer or v == x for v in one)]
    states = [one for one in states if all(one[v] in support.subs(one) for v, support in supports.items())]
    generator = np.zeros((len(states), len(states)))
    for (row, state), (move, rate) in product(enumerate(states), jumps):
        if (target := state | {v: new.subs(state) for v, new in move.items()}) in states:
            generator[row, [states.index(target), row]] += float(sp.S(rate).subs(state)) * np.array([1, -1])
    kernel = kernel_of(mkc.Jumps(jumps), supports, half)
    ends = [dict(zip(kernel.variables, end.values(), strict=True)) for end in states]
    found = [[float(kernel.expr.xreplace(start | end)) for end in ends] for start in states]
    assert np.array(found) == pytest.approx(linalg.expm(generator / 2), abs=1e-12)


def test_a_law_needs_a_positive_variance_and_no_negative_rate():
    assert kernel_of(mkc.Diffusion(w), {x: sp.Reals}).validity.hypotheses == (w > 0,)
    with pytest.raises(mkc.InputError, match="negative rate"):
        kernel_of(mkc.Jumps([({k: k + 1}, k - 1)]), {k: sp.Range(3)})
    with pytest.raises(mkc.InputError, match="negative rate or variance"):
        kernel_of(mkc.Diffusion(-(x**2)), {x: sp.Interval(0, oo)})


@pytest.mark.parametrize(
    ("flow", "supports"),
    [
        (mkc.Diffusion(), {x: sp.Interval(0, 1)}),
        (mkc.Diffusion(), {x: mkc.Circle}),
        (mkc.Diffusion(drift=1 - x), {x: sp.Interval(0, oo)}),
        (mkc.Diffusion(drift=sp.Piecewise((1, x < 0), (-1, True))), {x: sp.Reals}),
        (mkc.Jumps([({k: 1 - k}, 1)]), {k: sp.Range(2), x: mkc.Circle}),
    ],
)
def test_an_unknown_law_is_refused(flow, supports):
    with pytest.raises(mkc.InputError, match="no transition law"):
        kernel_of(flow, supports)
