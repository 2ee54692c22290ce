"""An expectation in many dimensions is drawn from the law that the loss names."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify
from mkc_symbolic.fitting import fit
from mkc_symbolic.terms import from_sympy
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
