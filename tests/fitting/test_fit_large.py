"""Fits with many parameters, against Newton's method, closed forms and the conditions for a minimum."""

import itertools

import numpy as np
import pytest
import sympy as sp
from scipy import special

import mkc_symbolic as mkc
from mkc_symbolic.bounded.budget import deadline
from mkc_symbolic.fitting import fit
from tests.fitting import models
from tests.fitting.models import DEFINITE, GAUSSIAN, ISING, LOGISTIC, J, K, Sum, W, c, d, h, i, j, m, w, x, y, z
from tests.seeds import seeds

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]


@pytest.fixture(params=["small", "large"])
def method(request, monkeypatch):
    """One method alone, whatever the size."""
    for name in ("FIT_SMALL", "FIT_RETRIED"):
        monkeypatch.setattr(f"mkc_symbolic.fitting.estimation.{name}", 100 if request.param == "small" else 0)


def said(result):
    words = "runs off", "may have no minimum", "time ran out", "Not identified", "boundary", "Z is infinite"
    return [next((word for word in words if word in warning), warning) for warning in result.warnings]


def ising_theta(values):
    return np.append(values[J][np.triu_indices(len(values[h]), 1)], values[h])


@pytest.mark.parametrize("seed", seeds(4))
def test_both_methods_against_newton_with_weights_groups_and_l2(seed, method):
    rng, sites = np.random.default_rng([1, seed]), 4
    rows, weights = models.spins(rng, 150, sites), rng.integers(0, 4, 150) * 1.0 if seed % 2 else None
    groups, l2 = rng.integers(25, size=150) if seed % 4 > 1 else None, rng.uniform(0, 0.1, (sites, sites)) * (seed % 3)
    result = fit(ISING, rows, weights, l2={J: l2}, groups=groups)
    penalties = ising_theta({J: l2, h: np.zeros(sites)})
    theta, covariance = models.logistic_sandwich(design := models.ising_design(rows), penalties, weights, groups)
    assert ising_theta(result.params) == pytest.approx(theta, abs=1e-8) and not result.warnings
    assert result.covariance == pytest.approx(covariance, abs=1e-6 * covariance.max())
    losses = -special.log_expit(design @ theta).mean(1)
    assert result.loss == pytest.approx(np.average(losses, weights=weights) + penalties @ theta**2)
    assert not np.tril(result.params[J]).any() and not np.tril(result.stderr[J]).any()


@pytest.mark.parametrize("seed", seeds(3))
def test_a_precision_matrix_in_any_units(seed):
    rng = np.random.default_rng([2, seed])
    units = 10 ** (rng.uniform(-1, 1, 15) * (seed % 3) * 1.5 + rng.uniform(-9, 9))
    standard = models.correlated(rng, 120, 15)
    result, expected = fit((GAUSSIAN, DEFINITE)[seed % 2], standard * units), np.linalg.inv(standard.T @ standard / 120)
    assert result.params[K] * np.outer(units, units) == pytest.approx(expected, abs=1e-6) and not result.warnings
    pulls = standard @ expected
    errors = (pulls[:, :, None] * pulls[:, None]).std(0) / 120**0.5
    assert result.stderr[K] * np.outer(units, units) == pytest.approx(errors, rel=1e-4)


@pytest.mark.parametrize("seed", seeds(3))
def test_covariates_with_units_and_offsets(seed, monkeypatch):
    monkeypatch.setattr("mkc_symbolic.fitting.estimation.FIT_RETRIED", 0)
    rng = np.random.default_rng([3, seed])
    standard, units = rng.normal(size=(400, 40)), 10 ** rng.uniform(-6, 6, 40)
    offsets = rng.normal(size=40) * 10 ** (seed % 3) * (seed % 3)
    labels = 1.0 * (rng.random(400) < special.expit(standard[:, :5].sum(1) / 3))
    result = fit(LOGISTIC, {y: labels, z: (standard + offsets) * units})
    design = np.column_stack([np.ones(400), standard]) * (2 * labels - 1)[:, None]
    theta, covariance = models.logistic_sandwich(design[:, None])
    assert result.params[w] * units == pytest.approx(theta[1:], abs=1e-6) and not result.warnings
    assert result.stderr[w] * units == pytest.approx(np.diag(covariance)[1:] ** 0.5, rel=1e-4)


@pytest.mark.parametrize("seed", seeds(6))
def test_l1_meets_the_conditions_for_a_minimum(seed):
    rng, size = np.random.default_rng([4, seed]), (4, 12, 30)[seed % 3]
    rows = models.correlated(rng, 100, size) * 10 ** rng.uniform(-0.5, 0.5, size)
    l1, l2 = rng.uniform(0.05, 0.4, (size, size)) * (1 - np.eye(size)), 0.1 * (seed % 2)
    result = fit(GAUSSIAN, rows, l1={K: l1}, l2={"K": l2})
    estimate, moments, both = result.params[K], rows.T @ rows / 100, (l1 + l1.T) / 2
    slopes = (moments @ estimate + estimate @ moments) / 2 - np.eye(size) + 2 * l2 * estimate
    assert np.where(estimate, slopes + both * np.sign(estimate), 0) == pytest.approx(0 * slopes, abs=2e-7)
    assert (np.abs(slopes) <= both + 2e-7).all() and (size < 10 or (estimate == 0).any())
    assert np.isnan(result.stderr[K]).all() and not result.warnings
    smooth = np.vdot(estimate @ moments, estimate) / 2 - np.trace(estimate)
    assert result.loss == pytest.approx(smooth + np.sum(l1 * np.abs(estimate) + l2 * estimate**2))


@pytest.mark.parametrize("sign", ["positive", "nonnegative"])
def test_an_array_with_a_sign(sign):
    couplings, rows = sp.IndexedBase("J", **{sign: True}), models.spins(np.random.default_rng(5), 100, 10)
    result = fit(models.ising(couplings), rows)
    theta, errors = (ising_theta({J: one["J"], h: one[h]}) for one in (result.params, result.stderr))
    slopes, at_edge = models.logistic_parts(models.ising_design(rows), theta)[0].mean(0), np.abs(theta) < 1e-9
    assert slopes[~at_edge] == pytest.approx(0, abs=1e-9) and (slopes[at_edge] > 0).all() and at_edge.any()
    assert (theta[:45] > 0).all() if sign == "positive" else theta[:45].min() == 0
    assert said(result) == ["boundary"] and (np.isnan(errors) == at_edge).all()


@pytest.mark.parametrize("size", [3, 9])
def test_the_nearest_definite_matrix(size):
    target = np.random.default_rng(6).normal(size=(size, size)) + 0.5 * np.eye(size)
    square = Sum((K[i, j] - W[i, j] - x[i] * x[j]) ** 2, (j, 1, d), (i, 1, d))
    loss = models.by_hand(square, sp.exp(-square), models.SPINS, where=sp.Q.positive_definite(K))
    rows = models.spins(np.random.default_rng(7), 40, size)
    result = fit(loss, rows, fixed={W: target})
    values, vectors = np.linalg.eigh((target + target.T) / 2 + rows.T @ rows / 40)
    assert values[0] < 0 and result.params[K] == pytest.approx(vectors * values.clip(0) @ vectors.T, abs=1e-6)
    assert np.linalg.eigvalsh(result.params[K])[0] > 0 and np.isnan(result.stderr[K]).all()
    assert said(result) == ["boundary"]


def test_fewer_rows_than_columns():
    rows = np.random.default_rng(8).normal(size=(10, 20))
    for loss, l1 in (GAUSSIAN, None), (DEFINITE, None), (GAUSSIAN, {K: 0.01}):
        result = fit(loss, rows, l1=l1)
        assert said(result)[0] == "runs off" and not np.isfinite(result.stderr[K]).any()


@pytest.mark.parametrize("kind", ["complete", "one column", "two columns"])
def test_separation(kind):
    rng = np.random.default_rng(9)
    inputs = rng.normal(size=(500, 35))
    labels = inputs.sum(1) > 0 if kind == "complete" else rng.random(500) < 0.5
    if kind != "complete":
        inputs[:, 0] = labels * (np.arange(500) < 30) + inputs[:, 1] * (kind == "two columns")
    result = fit(LOGISTIC, {y: labels, z: inputs})
    assert said(result) == ["runs off"] and np.isnan(result.stderr[w][0])
    if kind != "complete":
        rest = (np.arange(500) >= 30) | ~labels
        design = np.column_stack([np.ones(500), inputs[:, 1:]]) * (2 * labels - 1)[:, None]
        assert result.params[w][2:] == pytest.approx(models.logistic_sandwich(design[rest, None])[0][2:], abs=1e-6)
        assert np.isfinite(result.stderr[w][2:]).all()
    assert not fit(LOGISTIC, {y: labels, z: inputs}, l2={w: 0.01}).warnings


def test_what_is_not_identified_spoils_nothing_else():
    rng = np.random.default_rng(10)
    inputs, labels = rng.normal(size=(300, 36)), 1.0 * (rng.random(300) < 0.4)
    inputs[:, 0], inputs[:, 1] = 0, 1e3 * inputs[:, 2]
    result = fit(LOGISTIC, {y: labels, z: inputs})
    design = np.column_stack([np.ones(300), inputs[:, 2:]]) * (2 * labels - 1)[:, None]
    errors = np.diag(models.logistic_sandwich(design[:, None])[1]) ** 0.5
    assert said(result) == ["Not identified"] and "w[1], w[2], w[3]." in result.warnings[0]
    assert [result.stderr[c], *result.stderr[w]] == pytest.approx([errors[0], *[np.inf] * 3, *errors[2:]], rel=1e-5)


@pytest.mark.parametrize("count", [25, 300])
def test_a_potts_table(count):
    rows, loss = np.random.default_rng(11).integers(3, size=(count, 4)), models.potts(3)
    result, upper = fit(loss, rows), np.triu_indices(4, 1)
    assert said(result) == ["runs off"] * (count < 100) + ["Not identified"]
    assert not np.isfinite(result.stderr[K][upper]).any() and not result.stderr[K][upper[::-1]].any()
    assert count < 100 or np.isinf(result.stderr[K][upper]).all()
    penalised = fit(loss, rows, l2={K: 0.01})
    assert not penalised.warnings and (penalised.stderr[K][upper] > 0).all()


def test_one_direction_in_which_the_model_grows():
    rng = np.random.default_rng(12)
    turn, rows = np.linalg.qr(rng.normal(size=(30, 30)))[0], rng.normal(size=(50, 30))
    square = Sum((K[i, j] - W[i, j]) ** 2, (j, 1, d), (i, 1, d))
    model = GAUSSIAN.model.density.expr * sp.exp(W[1, d] - W[d, 1] + Sum(W[i, i], (i, 1, d)))
    loss = models.by_hand(square, model, models.SPACE, where=sp.Q.symmetric(K))
    for lowest in (0.02, -0.02):
        result = fit(loss, rows, fixed={W: turn * np.linspace(lowest, 3, 30) @ turn.T})
        assert said(result) == ["Z is infinite"] * (lowest < 0)


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_a_factor_leaves_its_saddle(unit, method):
    product = Sum(W[i, models.k] * Sum(W[j, models.k] * x[j], (j, 1, d)), (models.k, 1, m))
    term = Sum(product**2 / 2 - Sum(W[i, models.k] ** 2, (models.k, 1, m)), (i, 1, d))
    loss = models.by_hand(term, sp.exp(-Sum(x[i] * product, (i, 1, d)) / 2), models.SPACE)
    rows = models.correlated(np.random.default_rng(13), 60, 3)
    result = fit(loss, rows * unit, start={W: np.zeros((3, 3))})
    factor = result.params[W] * unit
    assert factor @ factor.T == pytest.approx(np.linalg.inv(rows.T @ rows / 60), abs=1e-6)
    assert said(result) == ["Not identified"]


def test_hidden_units_come_apart(method):
    states, truth = np.array(list(itertools.product([-1, 1], repeat=4))), np.array([[1, 1, 1, 0], [0, -1, 1, 1.0]]).T
    inputs, turned = (Sum(W[j, models.k] * x[j], (j, 1, d)) - 2 * flip * W[i, models.k] * x[i] for flip in (0, 1))
    odds = Sum(sp.log(sp.cosh(turned)) - sp.log(sp.cosh(inputs)), (models.k, 1, m))
    term, model = Sum(sp.log(1 + sp.exp(odds)), (i, 1, d)), sp.Product(sp.cosh(inputs), (models.k, 1, m))
    loss, masses = models.by_hand(term, model, models.SPINS), np.cosh(states @ truth).prod(1)
    for options in {"start": {W: np.zeros((4, 2))}}, {"fixed": {m: 2}}:
        fitted = np.cosh(states @ fit(loss, states, masses, **options).params[W]).prod(1)
        assert fitted / fitted.sum() == pytest.approx(masses / masses.sum(), abs=1e-6)
    with pytest.raises(mkc.InputError, match=r"W has shape \(4, m\).*pass start="):
        fit(loss, states)


def test_a_mean_far_from_zero_with_its_precision():
    rows = 15 * models.correlated(np.random.default_rng(14), 100, 14) + 500
    result = fit(models.gaussian(point=lambda site: x[site] - h[site]), rows)
    assert result.params[h] == pytest.approx(rows.mean(0), rel=1e-8) and not result.warnings
    assert result.params[K] == pytest.approx(np.linalg.inv(np.cov(rows.T, ddof=0)), abs=1e-8)


def test_positive_scales_in_many_units():
    scale, rng = sp.IndexedBase("s", positive=True), np.random.default_rng(15)
    term = Sum(x[i] ** 2 / scale[i] ** 2 / 2 + sp.log(scale[i]), (i, 1, d))
    rows = rng.normal(size=(50, 120)) * 10 ** rng.uniform(-3, 3, 120)
    result = fit(models.by_hand(term, sp.exp(-term), models.SPACE), rows)
    assert result.params[scale] == pytest.approx(np.mean(rows**2, 0) ** 0.5, rel=1e-7) and not result.warnings


def test_the_best_point_is_kept_when_time_runs_out(monkeypatch):
    rows, ticks = models.spins(np.random.default_rng(16), 100, 10), itertools.count()
    monkeypatch.setattr("mkc_symbolic.fitting.large.mean_loss.seconds_left", lambda: 10.0 * (next(ticks) < 12))
    with deadline(10):
        result = fit(ISING, rows)
    assert said(result) == ["time ran out"] and result.loss < np.log(2) and np.isnan(result.stderr[h]).all()


@pytest.mark.parametrize("rarity", [0, 2.2])
def test_a_sparse_hessian_from_random_moves(rarity):
    """A rare covariate leaves entries that a few rows do not show."""
    rng, gap = np.random.default_rng(17), x[i] - Sum(W[i, j] * z[j], (j, 1, m))
    term = Sum(sp.cosh(gap), (i, 1, d))
    outputs, inputs = rng.uniform(-1, 1, (600, 80)), rng.normal(size=(600, 6))
    inputs[:, 0] *= np.abs(rng.normal(size=600)) > rarity
    result = fit(models.by_hand(term, sp.exp(-term), models.SPACE, models.INPUTS), {x: outputs, z: inputs})
    gaps = outputs - inputs @ result.params[W].T
    breads = np.linalg.inv(np.einsum("ni,nj,nk->ijk", np.cosh(gaps), inputs, inputs))
    pulls = np.einsum("ijk,nk,ni->nij", breads, inputs, np.sinh(gaps)).reshape(600, -1)
    assert np.abs(result.covariance - pulls.T @ pulls).max() < 1e-8 and not result.warnings


def test_forty_thousand_parameters():
    rows = models.correlated(np.random.default_rng(18), 40, 283)
    result, moments = fit(GAUSSIAN, rows, l2={K: 2}), rows.T @ rows / 40
    assert np.abs(result.params[K] - np.linalg.inv(moments + 4 * np.eye(283))).max() < 1e-7
    assert not result.warnings


def test_a_diagonal_that_cancels_is_not_held(method):
    field = h[i] + Sum(J[i, j] * x[j], (j, 1, d)) - J[i, i] * x[i]
    term = Sum(sp.log(1 + sp.exp(-2 * x[i] * field)), (i, 1, d)) / d
    model = sp.exp(Sum(x[i] * (h[i] + Sum(J[i, j] * x[j], (j, 1, d)) / 2), (i, 1, d)))
    rows = models.spins(np.random.default_rng(19), 100, 5)
    result = fit(models.by_hand(term, model, models.SPINS, where=sp.Q.symmetric(J)), rows, l2={J: 0.01})
    theta, covariance = models.logistic_sandwich(models.ising_design(rows), np.repeat([0.02, 0], [10, 5]))
    assert ising_theta(result.params) == pytest.approx(theta, abs=1e-8) and not result.warnings
    assert result.covariance == pytest.approx(covariance, abs=1e-7) and not np.diag(result.stderr[J]).any()
