"""Derived and fitted on the tutorials' data, against Newton's method in 40-digit arithmetic."""

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.report.execution import DATA

pytestmark = pytest.mark.usefixtures("here")
x, mu, nu = sp.symbols("x mu nu", real=True)
kappa, r, u = sp.symbols("kappa r u", positive=True)
k = sp.Symbol("k", integer=True)
VISITS = pd.read_csv(DATA / "doctor_visits.csv")
BIRTHS_AND_DEATHS = mkc.Jumps([({k: k + 1}, 1), ({k: k - 1}, k)])


def assert_fit(fit, expected):
    assert not fit.warnings
    for symbol, (estimate, error) in expected.items():
        assert fit.params[symbol] == pytest.approx(estimate, rel=1e-6)
        assert fit.stderr[symbol] == pytest.approx(error, rel=1e-3)


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (mkc.Diffusion(), {mu: (3.234905876, 0.0634187), kappa: (2.250234056, 0.420486)}),
        (mkc.Likelihood(), {mu: (3.196370095, 0.0855511), kappa: (1.557626986, 0.252440)}),
    ],
)
def test_ant_headings(operator, expected):
    model = mkc.Density(sp.exp(kappa * sp.cos(x - mu)), {x: mkc.Circle}, normalized=False)
    assert_fit(mkc.derive(operator, model).fit(np.radians(pd.read_csv(DATA / "ants.csv")["direction_deg"])), expected)


@pytest.mark.parametrize(
    ("operator", "expected"),
    [
        (mkc.Jumps([({k: k - 1}, k)]), {r: (0.7436706614, 0.0123020), u: (0.7936596210, 0.00348876)}),
        (BIRTHS_AND_DEATHS, {r: (0.7610303073, 0.0146991), u: (0.7885471810, 0.00397530)}),
        (mkc.Likelihood(), {r: (0.6800061276, 0.0112240), u: (0.8079313168, 0.00353358)}),
    ],
)
def test_doctor_visits(operator, expected):
    model = mkc.Density(sp.gamma(k + r) * u**k / sp.factorial(k), {k: sp.Naturals0}, normalized=False, where=u < 1)
    assert_fit(mkc.derive(operator, model).fit({k: VISITS["visits"]}, weights=VISITS["frequency"]), expected)


def test_a_fit_that_is_no_distribution_is_flagged():
    model = mkc.Density(u**k / sp.factorial(k) ** nu, {k: sp.Naturals0}, normalized=False)
    with pytest.warns(UserWarning, match="Z is infinite"):
        fit = mkc.derive(BIRTHS_AND_DEATHS, model).fit(VISITS["visits"], weights=VISITS["frequency"])
    assert [fit.params[u], fit.params[nu]] == pytest.approx([0.6253838195, -0.09394191605], rel=1e-6)


SUBJECTS = sp.symbols("mec vec alg ana sta", real=True)
PRECISIONS = {  # times 1000, with errors: score matching, pseudo-likelihood, likelihood
    (0, 0): [(5.280565120, 0.7757), (5.278006495, 0.7599), (5.301547884, 0.7465)],
    (1, 1): [(10.25066618, 1.776), (10.25306624, 1.768), (10.46434358, 1.817)],
    (2, 2): [(27.63367419, 3.710), (28.36330161, 3.857), (28.82108685, 4.002)],
    (3, 3): [(9.793139261, 1.617), (9.811416615, 1.614), (9.929022803, 1.630)],
    (4, 4): [(6.470627352, 0.8616), (6.481692775, 0.8634), (6.514445470, 0.8785)],
    (0, 1): [(-2.558744680, 0.7408), (-2.494776425, 0.7387), (-2.469828312, 0.7427)],
    (0, 2): [(-2.732872996, 1.226), (-2.827094640, 1.148), (-2.907396811, 1.155)],
    (1, 2): [(-5.104949477, 1.762), (-5.322810230, 1.726), (-5.671485359, 1.767)],
    (2, 3): [(-7.256869719, 1.606), (-7.425048006, 1.566), (-7.635809985, 1.520)],
    (2, 4): [(-4.775891718, 1.362), (-4.896535246, 1.379), (-4.985829937, 1.417)],
    (3, 4): [(-2.141819972, 0.8980), (-2.084706617, 0.8962), (-2.061206822, 0.9006)],
}
OPERATORS = mkc.Diffusion(), mkc.Average([mkc.Marginalization(drop=[one]) for one in SUBJECTS]), mkc.Likelihood()


@pytest.mark.parametrize("column", range(3), ids=["score matching", "pseudo-likelihood", "likelihood"])
def test_examination_marks(column):
    marks, means = pd.read_csv(DATA / "exam_marks.csv"), sp.symbols("m:5", real=True)
    entries = {(i, j): sp.Symbol(f"K{i}{j}", real=True, positive=i == j or None) for i, j in PRECISIONS}
    energy = sum(
        K * (SUBJECTS[i] - means[i]) * (SUBJECTS[j] - means[j]) / (1 + (i == j)) for (i, j), K in entries.items()
    )
    fit = mkc.derive(OPERATORS[column], mkc.Density(sp.exp(-energy), dict.fromkeys(SUBJECTS, sp.Reals), False)).fit(
        marks
    )
    assert_fit(fit, {K: np.array(PRECISIONS[pair][column]) / 1000 for pair, K in entries.items()})
    assert [fit.params[one] for one in means] == pytest.approx(list(marks.mean()))
