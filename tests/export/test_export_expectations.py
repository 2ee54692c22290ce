"""An expectation in many dimensions is drawn from the law that the loss names."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify
from mkc_symbolic.fitting import fit
from mkc_symbolic.terms import Int, from_sympy
from tests.objectives.hand_specs import LINE, a, spec, x

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("ignore:A held integral is approximate")]
YS = sp.symbols("y1:5", real=True)
SPACE, SQUARE = dict.fromkeys(YS, sp.Reals), sum(y**2 for y in YS)


def whole(integrand):
    return from_sympy(sp.Integral(integrand, *((y, -sp.oo, sp.oo) for y in YS)))


def test_the_law_is_told_from_other_exponentials():
    bell = sp.exp(-(SQUARE - YS[0] ** 2 + (YS[0] - x) ** 2) / 2) / (2 * sp.pi) ** 2
    kernel = mkc.Kernel(bell, SPACE, given=LINE)
    total = whole(sp.powsimp(bell * sp.exp(-(YS[1] ** 4))) * (YS[0] - a) ** 2)
    loss, rows = replace(spec(total, LINE, sp.exp(-((x - a) ** 2))), laws=(kernel,)), np.array([0.0, 3.0])
    nodes, weights = np.polynomial.hermite_e.hermegauss(150)
    damping = weights @ np.exp(-(nodes**4)) / weights.sum()
    assert lambdify(loss)(rows, a=1.0) == pytest.approx(damping * (1 + (rows - 1) ** 2), rel=2e-3)
    assert fit(loss, rows).params[a] == pytest.approx(1.5, abs=2e-3)
    assert loss.expectation(whole(sp.exp(-a * SQUARE))) is None


def test_derive_hands_over_the_noise_and_the_kernel():
    c, bell = sp.Symbol("c", real=True), sp.exp(-SQUARE / 8) / (8 * sp.pi) ** 2
    energy = a * sum(map(abs, YS))
    noise, model = mkc.Density(bell, SPACE), mkc.Density(sp.exp(c - energy), SPACE, normalized=False)
    objective, row = mkc.derive(mkc.Mixture(noise, sp.S.Half), model), np.array([[0.5, -1, 0, 2]])
    assert any(map(objective._loss.expectation, objective.loss.atoms(Int)))

    def by_hand(a):
        points = np.vstack([row, 2 * np.random.default_rng(0).normal(size=(200_000, 4))])
        odds = -4 - a * np.abs(points).sum(1) - stats.norm(0, 2).logpdf(points).sum(1)
        return np.logaddexp(0, -odds[0]) + np.logaddexp(0, odds[1:]).mean()

    loss = objective.lambdify()
    assert loss(row, a=1.0, c=-4.0) - loss(row, a=0.5, c=-4.0) == pytest.approx(by_hand(1) - by_hand(0.5), abs=5e-3)
    blur = mkc.Kernel(sp.exp(-((YS[0] - x) ** 2) / 2) / sp.sqrt(2 * sp.pi), {YS[0]: sp.Reals}, given=LINE)
    recovery = mkc.derive(mkc.Conditional(blur), mkc.Density(sp.exp(-(a**2) * x**4), LINE, normalized=False))
    found = [recovery._loss.expectation(total) is not None for total in recovery.loss.atoms(Int)]
    assert sorted(found) == [False, True]  # the mean over the outputs, but not the normaliser inside it
