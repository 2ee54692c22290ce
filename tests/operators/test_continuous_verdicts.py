"""Both verdicts on an interval and on the circle, against the same operator on a fine grid."""

from random import Random

import numpy as np
import pytest
import sympy as sp
from sympy import Rational, pi

import mkc_symbolic as mkc
from tests.operators.random_operators import Map, Other, flow_contraction, verdicts
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, y, m = sp.symbols("x y m", real=True)
CELLS = 48  # so that a witness may change halfway between a cut and an end


def on_grid(term, points):
    return np.broadcast_to(sp.lambdify(x, term)(points), points.shape).astype(float)


def diffusion(random, support, middles, cut):
    if support is mkc.Circle:
        variance = random.choice([2 + sp.cos(x), 1 - sp.cos(x), sp.sin(x) ** 2, sp.cos(x), sp.S(3)])
    else:
        variance = random.choice([1 + x**2, (x - cut) ** 2, x - cut, abs(x - cut), 1 - x**2, x + 1])
    rates = np.roll(np.diag(on_grid(variance, middles + (middles[1] - middles[0]) / 2).round(12)), 1, axis=1)
    rates[-1] *= support is mkc.Circle
    return Other(mkc.Diffusion(variance), flow_contraction(rates + rates.T))


def lumping(random, support, middles, cut):
    cut = random.choice([cut, cut, -4])
    cells = np.eye(2)[(middles > float(cut)).astype(int)]
    return Map(mkc.Lumping([x <= cut, x > cut]), cells, 1, {})


def mixture(random, support, middles, cut):
    shape = random.choice([sp.S(1), 2 + sp.cos(x)])
    reach = support if support is mkc.Circle else random.choice([support, sp.Interval(-1, cut)])
    noise = on_grid(shape, middles) * (reach == support or middles < float(cut))
    operator = mkc.Mixture(mkc.Density(shape if reach == support else 1, {x: reach}, normalized=False), Rational(1, 2))
    return Map(operator, (np.eye(CELLS) + noise / noise.sum()) / 2, 2, {})


def move(random, support, middles, cut):
    if support is mkc.Circle:
        steps = random.choice([12, 16, 24])
        turn = mkc.Jumps([({x: x + 2 * pi * steps / CELLS}, 1)])
        return Other(turn, flow_contraction(np.roll(np.eye(CELLS), steps, axis=1)))
    width = Rational(random.randint(1, 3), 4)
    window = mkc.Kernel(1 / width, {y: sp.Interval(x, x + width)}, given={x: support})
    rows = sum(np.eye(CELLS, 2 * CELLS, n) for n in range(int(CELLS * width / 2)))
    return Map(mkc.Conditional(window), rows / rows.sum(1, keepdims=True), 1, {})


@pytest.mark.parametrize("seed", seeds(5))
def test_against_a_grid(seed):
    random = Random(seed)
    support, end = random.choice([(sp.Interval(-1, 1), sp.S(1)), (mkc.Circle, pi)])
    middles, cut = float(end) * (2 * np.arange(CELLS) + 1 - CELLS) / CELLS, end * Rational(random.randint(-2, 2), 4)
    case = [diffusion, lumping, mixture, move, diffusion][seed % 5](random, support, middles, cut)
    contracts, strict = verdicts(case.operator, mkc.Density(sp.exp(m * sp.cos(x)), {x: support}, normalized=False))
    # The contraction of pairs that differ on an arc, or on a lattice of cells.
    marks = [np.roll(np.arange(CELLS) < length, start) for length in range(1, CELLS) for start in range(CELLS)]
    p = 1.0 + np.array([*marks, *(np.arange(CELLS) % step == 0 for step in range(2, 13))])
    p = np.vstack([p, 1 + (np.eye(CELLS) - np.eye(CELLS, k=1))[:-1] / 2])  # or on two neighbours
    least = case.contraction(p / p.sum(1, keepdims=True), np.full(p.shape, 1 / CELLS)).min()
    if least < -1e-12:
        assert {contracts.status, strict.status} <= {"unknown", "refuted"}
        return
    assert (contracts.status, strict.status) == ("proved", "proved" if least > 1e-12 else "refuted")
    if strict.witness:
        p, q = (on_grid(strict.witness[name].expr, middles) for name in "pq")
        assert abs(p / p.sum() - q / q.sum()).max() > 1e-4
        assert case.contraction(p / p.sum(), q / q.sum()) == pytest.approx(0, abs=1e-12)
