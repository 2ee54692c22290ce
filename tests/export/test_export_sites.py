"""Pseudo-likelihoods of chains whose sums have uneven ends, against flipping each spin."""

import itertools

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from tests.objectives.hand_specs import a, d, i, j

pytestmark = pytest.mark.usefixtures("here")
z, site = sp.IndexedBase("z"), sp.Symbol("site", integer=True)
ENERGIES = [
    (sp.Sum(z[i] * z[j], (j, i + 1, sp.Min(i + 2, d)), (i, 1, d)), lambda s: s[1:] @ s[:-1] + s[2:] @ s[:-2]),
    (sp.Sum(z[2 * i] * z[2 * i - 1], (i, 1, sp.floor(d / 2))), lambda s: s[1::2] @ s[:-1:2]),
    (sp.Sum(sp.Product(z[j], (j, 1, i)), (i, 1, d)), lambda s: np.cumprod(s).sum()),
]


@pytest.mark.parametrize(("energy", "by_hand"), ENERGIES)
def test_a_site_loss(energy, by_hand):
    model = mkc.Density(sp.exp(a * energy), {z: mkc.Power(sp.FiniteSet(-1, 1), d)}, normalized=False)
    loss = mkc.derive(mkc.Average([mkc.Marginalization(drop=[z[site]])], over=(site, 1, d)), model).lambdify()
    rows = np.array(list(itertools.product([-1, 1], repeat=5)))
    changes = np.array([[by_hand(row * flip) - by_hand(row) for flip in 1 - 2 * np.eye(5)] for row in rows])
    expected = np.log((1 + np.exp(0.7 * changes)) / 2).mean(1)
    assert loss(rows, a=0.7) - loss(rows, a=0) == pytest.approx(expected)
