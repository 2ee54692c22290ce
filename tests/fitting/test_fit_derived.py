"""Fits of derived objectives, through the public API alone."""

import pickle
from functools import cache

import numpy as np
import pytest
import sympy as sp
from scipy import special

import mkc_symbolic as mkc
from tests.fitting import models
from tests.fitting.models import J, Sum, c, d, h, i, j, m, y

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]
x, mu, K = sp.MatrixSymbol("x", d, 1), sp.MatrixSymbol("mu", d, 1), sp.MatrixSymbol("K", d, d)
z, w = sp.MatrixSymbol("z", m, 1), sp.MatrixSymbol("w", m, 1)
s = sp.IndexedBase("s")
SPACE, SPINS = {x: mkc.Power(sp.Reals, d)}, {s: mkc.Power(sp.FiniteSet(-1, 1), d)}
BY_SITE = mkc.Average([mkc.Marginalization(drop=[s[i]])], over=(i, 1, d))
BY_COORDINATE = mkc.Average([mkc.Marginalization(drop=[x[i, 0]])], over=(i, 0, d - 1))
PAIRS = Sum(J[i, j] * s[i] * s[j], (j, i + 1, d), (i, 1, d)) + Sum(h[i] * s[i], (i, 1, d))


@cache
def _derived(operator, formula, supports, where, given):
    return mkc.derive(operator, mkc.Density(formula, dict(supports), normalized=False, where=where, given=dict(given)))


def derived(operator, formula, supports, where=True, given=()):
    return _derived(operator, formula, tuple(supports.items()), where, tuple(dict(given).items()))


def to_six_decimals(expected):
    return pytest.approx(expected, abs=6e-7)


def in_units(seed, count, size, decades):
    return models.correlated(np.random.default_rng(seed), count, size) * np.logspace(0, decades, size)


def test_the_graph_of_the_exam_marks():
    objective = derived(mkc.Diffusion(), sp.exp(-x.T * K * x / 2), SPACE, where=sp.Q.symmetric(K))
    result, sparse = objective.fit(models.marks()), objective.fit(models.marks(), l1={K: 0.3 * (1 - np.eye(5))})
    assert result.params[K][0] == to_six_decimals([1.603629, -0.559795, -0.508965, 0.003007, -0.043147])
    assert result.stderr[K][0] == to_six_decimals([0.225594, 0.171057, 0.249834, 0.235851, 0.180886])
    assert sparse.params[K][0] == to_six_decimals([1.263441, -0.261166, -0.217485, 0, 0])
    assert np.argwhere(np.triu(sparse.params[K] == 0)).tolist() == [[0, 3], [0, 4], [1, 3], [1, 4]]


def test_a_rate_on_the_orthant():
    rate, rows = sp.Symbol("a", positive=True), np.random.default_rng(0).exponential(size=(20, 3))
    formula, orthant = sp.exp(-rate * Sum(s[i], (i, 1, d))), {s: mkc.Power(sp.Interval(0, sp.oo), d)}
    result = derived(mkc.Diffusion(s[i], over=(i, 1, d)), formula, orthant).fit(rows)
    assert result.params[rate] == pytest.approx(1 / rows.mean())


def test_the_spins_of_the_exam_marks():
    objective, marks = derived(BY_SITE, sp.exp(PAIRS), SPINS), models.marks()
    rows = np.where(marks > np.median(marks, 0), 1, -1)
    params, shrunk = objective.fit(rows).params, objective.fit(rows, l2={J: 0.05}).params
    assert [*params[J][0, 1:], params[h][0]] == to_six_decimals([0.198373, 0.280142, 0.009436, 0.068617, 0.029219])
    assert shrunk[J][0, 1:] == to_six_decimals([0.162550, 0.211354, 0.045911, 0.063590])


def test_counts_with_a_covariate():
    k, (a, b) = sp.Symbol("k", integer=True, nonnegative=True), sp.symbols("a b", real=True)
    formula, data = sp.exp(k * (a + b * y)) / sp.factorial(k), {y: [-1, -1, 0, 0, 1, 1, 2, 2]}
    objective = derived(mkc.Jumps([({k: k - 1}, k)]), formula, {k: sp.Naturals0}, given={y: sp.Reals})
    data[k] = [0, 1, 1, 3, 2, 5, 4, 9]
    result = objective.fit(data)
    assert result.params == to_six_decimals({a: 0.490984, b: 0.708730})
    assert result.confint()[b] == to_six_decimals((0.361083, 1.056376))
    assert objective.fit(data, groups=np.arange(8) % 3).stderr == to_six_decimals({a: 0.058935, b: 0.116196})


def test_a_direction_on_the_sphere():
    rows = [(0, 0, 1), (0.6, 0, 0.8), (0, 0.6, 0.8), (0, -0.8, 0.6), (1, 0, 0)]
    result = derived(mkc.Diffusion(), sp.exp(mu.T * x), {x: mkc.Sphere(d)}).fit(rows)
    assert result.params[mu][:, 0] == to_six_decimals([1.270813, -0.1, 2.970335])


def test_shares_on_the_simplex():
    rows = [(0.2, 0.3, 0.5), (0.1, 0.6, 0.3), (0.4, 0.4, 0.2), (0.3, 0.2, 0.5), (0.25, 0.25, 0.5)]
    result = derived(mkc.Diffusion(), sp.Product(s[i] ** h[i], (i, 1, d)), {s: mkc.Simplex(d)}).fit(rows)
    assert result.params[h] == to_six_decimals([2.743266, 4.128754, 4.752868])


def test_five_rows_of_noise():
    t, noise = sp.Symbol("t", real=True), mkc.Density(sp.exp(-(y**2) / 8) / sp.sqrt(8 * sp.pi), {y: sp.Reals})
    objective = derived(mkc.Mixture(noise, sp.S.Half), sp.exp(c - t * y**2 / 2), {y: sp.Reals})
    result = objective.fit([-1, -0.5, 0, 0.5, 1.5], noise=[-3, -1, 0.2, 1, 2.5])
    assert result.params == to_six_decimals({t: 1.291747, c: -0.767541})


def test_a_small_table_with_a_constant_column_ends_at_once():
    rows = models.spins(np.random.default_rng(1), 200, 5)
    rows[:, 0] = 1
    result = derived(BY_SITE, sp.exp(PAIRS), SPINS).fit(rows)
    theta, covariance = models.logistic_sandwich(models.ising_design(rows[:, 1:]))
    upper = tuple(index + 1 for index in np.triu_indices(4, 1))
    assert "runs off" in result.warnings[0] and not np.isfinite(result.stderr[h]).any()
    assert result.params[J][upper] == pytest.approx(theta[:6], abs=1e-7)
    assert pickle.loads(pickle.dumps(result)).stderr[J][upper] == pytest.approx(np.diag(covariance)[:6] ** 0.5, 1e-4)


@pytest.mark.parametrize("size", [5, 12])
def test_what_runs_off_with_a_coupling_has_no_error(size):
    rows = models.spins(np.random.default_rng(2), 300, size) > 0
    rows[:, 0] = rows[:, 1]
    result = derived(BY_SITE, sp.exp(PAIRS), {s: mkc.Power(sp.FiniteSet(0, 1), d)}).fit(rows)
    assert "runs off" in result.warnings[0]
    assert list(np.isfinite(result.stderr[h])) == [False, False] + [True] * (size - 2)


@pytest.mark.parametrize("structure", [sp.Q.symmetric, sp.Q.positive_definite])
def test_a_distant_minimum_does_not_run_off(structure):
    objective = derived(BY_COORDINATE, sp.exp(-x.T * K * x / 2), SPACE, where=structure(K))
    rows = in_units(3, 200, 12, 6) / 1e3
    result = objective.fit(rows)
    assert result.params[K] @ rows.T @ rows / 200 * rows.std(0)[:, None] / rows.std(0) == to_six_decimals(np.eye(12))
    assert not result.warnings


def test_a_logarithm_that_falls_for_ever():
    objective = derived(BY_COORDINATE, sp.exp(-x.T * K * x / 2), SPACE, where=sp.Q.symmetric(K))
    for seed in range(3):
        assert "runs off" in objective.fit(in_units(seed, 10, 14, 0)).warnings[0]


@pytest.mark.parametrize(
    ("size", "decades", "seed"), [(3, 3, 4), (6, 2, 4), (12, 3, 4), (12, 6, 4), *((3, 3.4, n) for n in range(5))]
)
def test_a_free_mean_beside_a_precision_in_uneven_units(size, decades, seed):
    objective = derived(mkc.Diffusion(), sp.exp(-(x - mu).T * K * (x - mu) / 2), SPACE, where=sp.Q.symmetric(K))
    rows = in_units(seed, 200, size, decades) + 3 * np.logspace(0, decades, size)
    result, spreads = objective.fit(rows), rows.std(0)
    assert result.params[K] * np.outer(spreads, spreads) == to_six_decimals(np.linalg.inv(np.corrcoef(rows.T)))
    if decades < 6:
        assert result.stderr[mu][:, 0] == pytest.approx(spreads / 200**0.5, rel=2e-3) and not result.warnings
    else:
        assert "in like units" in result.summary() and not np.isfinite(result.stderr[mu]).any()


@pytest.mark.parametrize("decades", [1, 3, 4, 5])
def test_errors_of_scalars_are_right_or_doubted(decades):
    u, v, a, b, p, q, r = sp.symbols("u v a b p q r", real=True)
    energy = p * (u - a) ** 2 + 2 * q * (u - a) * (v - b) + r * (v - b) ** 2
    rows = (in_units(5, 200, 2, 0) @ [[1, 0], [-0.2, 1]] + 3) * [10 ** (-decades / 2), 10 ** (decades / 2)]
    result = derived(mkc.Diffusion(), sp.exp(-energy / 2), {u: sp.Reals, v: sp.Reals}).fit(rows)
    is_right = [result.stderr[a], result.stderr[b]] == pytest.approx(rows.std(0) / 200**0.5, rel=0.02)
    assert (is_right and not result.warnings) or (decades > 1 and result.warnings)


@pytest.mark.parametrize("huge", [1e12, 1e100])
def test_a_huge_penalty_only_holds_its_entry_at_zero(huge):
    rng, line = np.random.default_rng(6), c + (w.T * z)[0, 0]
    objective = derived(mkc.Likelihood(), sp.exp(y * line), {y: sp.FiniteSet(0, 1)}, given={z: mkc.Power(sp.Reals, m)})
    inputs = rng.normal(size=(200, 3))
    labels = rng.random(200) < special.expit(inputs.sum(1))
    params = objective.fit({y: labels, z: inputs}, l1={w: [0, 0, huge]}).params
    design = np.column_stack([np.ones(200), inputs[:, :2]]) * (2 * labels - 1)[:, None]
    assert [params[c], *params[w][:, 0]] == to_six_decimals([*models.logistic_sandwich(design[:, None])[0], 0])
