"""Penalties, groups, noise, sizes and covariates: known cases, brute force, and what is refused."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.fitting import fit
from mkc_symbolic.fitting.result import FitWarning
from tests.fitting import models
from tests.fitting.models import DEFINITE, GAUSSIAN, ISING, LOGISTIC, J, K, Sum, W, c, d, h, i, j, m, w, x, y, z
from tests.objectives.hand_specs import LINE, a, b, k, mu, spec
from tests.seeds import seeds

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]
MARKS, (u, t) = models.marks(), sp.symbols("u t", real=True)
RATE = a + b * u
POISSON = models.by_hand(sp.exp(RATE) - k * RATE, sp.exp(k * RATE) / sp.factorial(k), {k: sp.Naturals0}, {u: sp.Reals})
COUNTS = {"u": [-1, -1, 0, 0, 1, 1, 2, 2], "k": [0, 1, 1, 3, 2, 5, 4, 9]}
LABELS = [0, 1, 2, 0, 1, 2, 0, 1]


def to_six_decimals(expected):
    return pytest.approx(expected, abs=5.01e-7)


@pytest.mark.parametrize("loss", [GAUSSIAN, DEFINITE])
def test_the_graph_of_the_exam_marks(loss):
    result = fit(loss, MARKS)
    assert result.params[K][0] == to_six_decimals([1.603629, -0.559795, -0.508965, 0.003007, -0.043147])
    assert result.stderr[K][:, 0] == to_six_decimals([0.225594, 0.171057, 0.249834, 0.235851, 0.180886])
    assert np.diag(result.covariance) == pytest.approx(result.stderr[K][np.triu_indices(5)] ** 2)
    sparse = fit(loss, MARKS, l1={K: 0.3 * (1 - np.eye(5))})
    assert sparse.params[K][0] == to_six_decimals([1.263441, -0.261166, -0.217485, 0, 0])
    assert np.argwhere(np.triu(sparse.params[K] == 0)).tolist() == [[0, 3], [0, 4], [1, 3], [1, 4]]
    assert not result.warnings and not sparse.warnings


def test_the_spins_of_the_exam_marks():
    rows = np.where(np.median(MARKS, 0) < MARKS, 1, -1)
    result = fit(ISING, rows)
    expected = [0.198373, 0.280142, 0.009436, 0.068617, 0.029219]
    assert [*result.params[J][0, 1:], result.params[h][0]] == to_six_decimals(expected)
    assert fit(ISING, rows, l2={J: 0.05}).params[J][0, 1:] == to_six_decimals([0.162550, 0.211354, 0.045911, 0.063590])


def test_a_regression_of_counts():
    result = fit(POISSON, COUNTS)
    assert result.params == to_six_decimals({a: 0.490984, b: 0.708730}) and not result.warnings
    assert result.stderr == to_six_decimals({a: 0.260092, b: 0.177374})
    assert result.confint()["b"] == to_six_decimals((0.361083, 1.056376))
    frame = pd.DataFrame(COUNTS | {"site": pd.Categorical([f"site {n}" for n in LABELS])})
    for groups in LABELS, np.array(LABELS)[:, None], "Site", frame["site"], [(n, "x") for n in LABELS], iter(LABELS):
        assert fit(POISSON, frame, groups=groups).stderr == to_six_decimals({a: 0.058935, b: 0.116196})
    alone = fit(POISSON, COUNTS, groups=[7] * 8)
    assert "one group" in alone.warnings[0] and np.isnan(alone.stderr[a])


def test_the_column_of_the_groups_is_no_coordinate():
    frame = pd.DataFrame(MARKS[:, :2], columns=["p", "q"]).assign(school=np.arange(88) % 7)
    expected = fit(GAUSSIAN, MARKS[:, :2], groups=np.arange(88) % 7).covariance
    for groups in "school", frame["school"], frame["school"].to_numpy():
        assert fit(GAUSSIAN, frame, groups=groups).covariance == pytest.approx(expected)
    with pytest.raises(mkc.InputError, match="made from the column 'school'"):
        fit(GAUSSIAN, frame, groups=frame["school"] // 2)


def test_a_group_that_spans_several_blocks_of_rows(monkeypatch):
    monkeypatch.setattr("mkc_symbolic.fitting.problem.scatter._BLOCK", 1)
    rng = np.random.default_rng(0)
    rows, groups = rng.normal(size=1024), rng.permutation(np.repeat([0, 1, 2, 3], [256, 600, 100, 68]))
    error = np.linalg.norm(np.bincount(groups, rows - rows.mean())) / 1024
    assert fit(spec((next(iter(LINE)) - mu) ** 2, LINE), rows, groups=groups).stderr[mu] == pytest.approx(error)


@pytest.mark.parametrize("seed", seeds(2))
def test_penalties_on_a_scalar(seed):
    rng = np.random.default_rng([1, seed])
    rows, l2 = rng.normal(rng.choice([-3, 3]), 1, 40), rng.uniform(0, 2)
    loss = models.by_hand((y - c) ** 2 / 2, sp.exp(c * y - y**2 / 2), {y: sp.Reals})
    for l1 in rng.uniform(0, 2), 5:
        expected = np.sign(rows.mean()) * max(abs(rows.mean()) - l1, 0) / (1 + 2 * l2)
        assert fit(loss, rows, l1={c: l1}, l2={c: l2}).params[c] == pytest.approx(expected, rel=1e-9, abs=0)
    assert fit(loss, rows, l2={c: l2}).stderr[c] == pytest.approx(rows.std() / 40**0.5 / (1 + 2 * l2))


NOISES = {  # the noise, its logarithm and draws from it, and the support of the model
    "normal": (sp.exp(-(u**2) / 8) / sp.sqrt(8 * sp.pi), sp.Reals, sp.Reals, lambda rng: rng.normal(0, 2, 90)),
    "wider": (
        sp.exp(-(u**2) / 8) / sp.sqrt(8 * sp.pi),
        sp.Reals,
        sp.Interval(0, sp.oo),
        lambda rng: rng.normal(0, 2, 90),
    ),
    "finite": ((u + 1) / 10, sp.Range(4), sp.Range(4), lambda rng: rng.choice(4, 90, p=[0.1, 0.2, 0.3, 0.4])),
    "series": (2 ** -(u + 1), sp.Naturals0, sp.Naturals0, lambda rng: rng.geometric(0.5, 90) - 1),
}


@cache
def contrastive(kind, share):
    formula, reach, support, _ = NOISES[kind]
    model = mkc.Density(sp.exp(c - t * u**2 / 2), {u: support}, normalized=False)
    return mkc.derive(mkc.Mixture(mkc.Density(formula, {u: reach}), share), model)


def test_five_rows_of_noise():
    result = contrastive("normal", sp.S.Half).fit([-1, -0.5, 0, 0.5, 1.5], noise=[-3, -1, 0.2, 1, 2.5])
    assert result.params == to_six_decimals({t: 1.291747, c: -0.767541}) and not result.warnings


@pytest.mark.parametrize("kind", NOISES)
def test_noise_against_logistic_regression(kind, monkeypatch):
    rng, (formula, _, support, draw) = np.random.default_rng(2), NOISES[kind]
    rows, noise, log_noise = np.abs(draw(rng)[:60]) // 1.5, draw(rng), sp.lambdify(u, sp.log(2 * formula))

    def odds(theta, points):
        return np.exp(theta[0] - theta[1] * points**2 / 2 - log_noise(1.0 * points)) * (points >= float(support.inf))

    def parts(theta):
        return np.log(1 + 1 / odds(theta, rows)), 2 * np.log(1 + odds(theta, noise))

    def slopes(theta):
        return [np.imag(lines) * 1e20 for lines in zip(*(parts(theta + 1e-20j * e) for e in np.eye(2)), strict=True)]

    best = models.least(lambda theta: sum(map(np.mean, parts(theta))), np.zeros(2))
    ends = [[sum(lines.mean(1) for lines in slopes(best.x + step * e)) for e in np.eye(2)] for step in (1e-5, -1e-5)]
    bread = np.linalg.inv(np.subtract(*ends) / 2e-5)
    covariance = bread @ sum(np.cov(lines, ddof=0) / lines.shape[1] for lines in slopes(best.x)) @ bread
    small = contrastive(kind, sp.Rational(1, 3)).fit(rows, noise={"u": noise})
    assert [small.params[c], small.params[t], small.loss] == pytest.approx([*best.x, best.fun], abs=1e-6)
    assert small.covariance == pytest.approx(covariance, rel=1e-5)
    monkeypatch.setattr("mkc_symbolic.fitting.estimation._small", lambda setting: None)
    large = contrastive(kind, sp.Rational(1, 3)).fit(rows, noise=noise)
    assert large.params == pytest.approx(small.params) and large.covariance == pytest.approx(covariance, rel=1e-5)


@pytest.mark.parametrize(
    ("noise", "message"),
    [([1, np.nan], "noise.*row 1"), ([[1, 2]], r"noise.*\(1, 2\)"), ([0, 4], "row 1 of the noise")],
)
def test_bad_noise(noise, message):
    with pytest.raises(mkc.InputError, match=message):
        contrastive("finite", sp.Rational(1, 3)).fit([0, 1, 2], noise=noise)


UNEVEN = np.eye(5) + np.eye(5, k=1) / 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"l1": {K: -1}}, "l1 gives K the value -1"),
        ({"l2": {K: -UNEVEN.T}}, r"l2 gives K the value -1 at K\[1, 1\].*\(5, 5\)"),
        ({"l2": {K: np.nan}}, "l2 gives K the value nan"),
        ({"l1": {K: np.ones(5)}}, r"in l1, K has shape \(5,\).* \(5, 5\), since d = 5"),
        ({"l1": {"Q": 1}}, r"'Q'.*\['K'\]"),
        ({"l1": {d: 1}}, r"'d'.*\['K'\]"),
        ({"l2": 0.1}, "l2 must be a dict"),
        ({"l2": {K: 1}, "fixed": {K: np.eye(5)}}, "K, which is fixed"),
        ({"start": {K: np.eye(4)}}, r"in start, K has shape \(4, 4\).* \(5, 5\)"),
        ({"start": {K: UNEVEN}}, r"symmetric.*\(5, 5\).*K\[1, 2\] = 0.1 and K\[2, 1\] = 0"),
        ({"fixed": {K: UNEVEN}}, "symmetric, but in fixed"),
        ({"start": {K: np.diag([1, 1, -2, 1, 1])}}, r"positive definite.*K\[3, 3\] = -2"),
        ({"start": {K: 2 - np.eye(5)}}, "positive definite.*eigenvalue -1"),
        ({"fixed": {d: 4}}, "d is fixed at 4, but the data give 5"),
        ({"groups": [1, 2]}, r"shape \(2,\), but the data have 88 rows"),
        ({"groups": [1] * 87 + [None]}, "row 87 .* missing"),
        ({"groups": np.append(np.ones(87), np.nan)}, "row 87 .* missing"),
        ({"groups": "school"}, "the data have no names"),
        ({"groups": 3}, "a label for each row"),
        ({"noise": MARKS}, "Mixture"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(mkc.InputError, match=message):
        fit(DEFINITE, MARKS, **options)


def test_vectors_of_different_lengths():
    rng, gap = np.random.default_rng(3), x[i] - Sum(W[i, j] * z[j], (j, 1, m))
    square = Sum(gap**2, (i, 1, d))
    loss = models.by_hand(square, sp.exp(-square), models.SPACE, models.INPUTS)
    outputs, inputs = rng.normal(size=(30, 2)), rng.normal(size=(30, 3))
    result = fit(loss, {"z": inputs, x: outputs})
    assert result.params[W] == pytest.approx(np.linalg.lstsq(inputs, outputs, rcond=None)[0].T) and not result.warnings
    for data, message in (np.hstack([outputs, inputs]), r"\(30, 5\).*mapping"), ({x: outputs}, "no column named 'z'"):
        with pytest.raises(mkc.InputError, match=message):
            fit(loss, data)


def test_a_covariate_needs_a_column():
    for loss, data in (POISSON, {"k": [1, 2]}), (POISSON, [1, 2]), (LOGISTIC, {y: [0, 1]}):
        with pytest.raises(mkc.InputError, match=r"no column named '[uz]'|\(2,\).*covariate u"):
            fit(loss, data)


def test_a_column_named_like_a_parameter_gets_a_hint():
    term, model = POISSON.term, POISSON.model.density.expr
    with pytest.warns(FitWarning, match=r"given=\{u: support\}"):
        fit(spec(term, {k: sp.Naturals0}, model), COUNTS)
    known = spec(term, {k: sp.Naturals0}, model, parameters=[a, b])
    with pytest.raises(mkc.InputError, match=r"fixed=\{u.*given=\{u"):
        fit(known, COUNTS)
    assert not fit(known, COUNTS, fixed={u: 1, a: 0}).warnings


def test_no_column_is_needed_that_the_loss_does_not_hold():
    square = Sum((x[i] - h[i]) ** 2, (i, 1, d))
    loss = models.by_hand(square, sp.exp(-square - (y - x[1]) ** 2), models.SPACE | {y: sp.Reals})
    for data in {x: MARKS[:, :2]}, {x: MARKS[:, :2], y: MARKS[:, 3]}, pd.DataFrame(MARKS[:, :2], columns=["p", "q"]):
        assert fit(loss, data).params[h] == pytest.approx([0, 0], abs=1e-12)


def test_rows_off_the_sphere():
    product = Sum(w[i] * x[i], (i, 1, d))
    term = (Sum(w[i] ** 2, (i, 1, d)) - product**2) / 2 - (d - 1) * product
    loss = models.by_hand(term, sp.exp(product), {x: mkc.Sphere(d)})
    rows = np.array([(0, 0, 1), (0.6, 0, 0.8), (0, 0.6, 0.8), (0, -0.8, 0.6), (1, 0, 0)])
    result = fit(loss, rows * (1 + 6e-7))
    assert result.params[w] == to_six_decimals([1.270813, -0.1, 2.970335]) and not result.warnings
    with pytest.raises(mkc.InputError, match="row 3 of the data for x is off Sphere"):
        fit(loss, rows * np.array([[1], [1], [1], [100], [1]]))


def test_noise_in_its_exact_shares_changes_nothing():
    noise = mkc.Density.from_table({0: 0.2, 1: 0.3, 2: 0.5}, k)
    model = mkc.Density(sp.exp(c + t * k), {k: sp.Range(3)}, normalized=False)
    objective = mkc.derive(mkc.Mixture(noise, sp.Rational(1, 4)), model)
    exact, drawn = objective.fit([0, 1, 1, 2]), objective.fit([0, 1, 1, 2], noise=np.repeat([0, 1, 2], [2, 3, 5]))
    assert drawn.params == pytest.approx(exact.params) and drawn.stderr[t] > exact.stderr[t]


def test_noise_for_a_vector():
    square, rng = Sum(x[i] ** 2, (i, 1, 2)), np.random.default_rng(4)
    noise = mkc.Density(sp.exp(-(x[1] ** 2 + x[2] ** 2) / 2) / (2 * sp.pi), {x: mkc.Power(sp.Reals, 2)})
    model = mkc.Density(sp.exp(c - t * square), {x: mkc.Power(sp.Interval(0, sp.oo), 2)}, normalized=False)
    rows, drawn = np.abs(rng.normal(size=(50, 2))), rng.normal(size=(80, 2))

    def odds(theta, points):
        return 2 * np.pi * np.exp(theta[0] + (0.5 - theta[1]) * (points**2).sum(1)) * (points >= 0).all(1)

    best = models.least(lambda v: np.log1p(1 / odds(v, rows)).mean() + np.log1p(odds(v, drawn)).mean(), np.zeros(2))
    result = mkc.derive(mkc.Mixture(noise, sp.S.Half), model).fit(rows, noise=drawn)
    assert [result.params[c], result.params[t]] == pytest.approx(best.x, abs=1e-6)
