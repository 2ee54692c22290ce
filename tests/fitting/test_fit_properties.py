"""Random models and data, in random units and spellings, against SciPy on a hand-written loss in standard units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import sympy as sp
from scipy import optimize, special

from mkc_symbolic.fitting import fit
from tests.objectives.hand_specs import heat, spec
from tests.seeds import seeds

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]
x, w, y, b0, b1, b2 = sp.symbols("x w y b0 b1 b2", real=True)
s = sp.Symbol("s", positive=True)
WORDS = "did not converge", "Not identified", "boundary", "Z is infinite", "not smooth", "rounding hides"
BELL = sp.exp(-(x**2) - w**2)


@dataclass
class Column:
    """``shown`` is what the user has, and ``standard`` the same numbers without their unit and offset."""

    shown: np.ndarray
    unit: float = 1.0
    offset: float = 0.0

    @property
    def standard(self):
        return (self.shown - self.offset) / self.unit


def measured(rng, values, shifts=True):
    unit = 10 ** rng.uniform(-9, 9) if rng.random() < 0.8 else 1.0
    offset = unit * rng.choice([-1, 1]) * 10 ** rng.uniform(0, 9) if shifts and rng.random() < 0.6 else 0.0
    return Column(values * unit + offset, unit, offset)


def presented(rng, loss, columns, counts):
    """The fit of the rows in any order, repeated or weighted, under any spelling; and how much that shrinks errors."""
    frame, factor = pd.DataFrame({str(name): column.shown for name, column in columns.items()}), 1.0
    if is_weighted := rng.random() < 0.5:
        factor = 10 ** rng.uniform(0, 200) if rng.random() < 0.5 else 1.0
        frame["count"] = counts * factor
    else:
        frame = frame.loc[frame.index.repeat(counts)]
    frame = frame.iloc[rng.permutation(len(frame)), rng.permutation(frame.shape[1])]
    frame.columns = [rng.choice([name, name.upper(), f" {name}", f"{name.title()} "]) for name in frame.columns]
    return fit(loss, frame, "count" if is_weighted else None), factor**-0.5


def sandwich(by_hand, start, counts):
    """The minimiser and its covariance, with slopes by complex steps."""
    shares, eye = counts / counts.sum(), np.eye(len(start))

    def slopes(theta):
        return np.array([by_hand(theta + 1e-30j * e).imag * 1e30 for e in eye])

    def hessian(theta):
        return np.array([(slopes(theta + 1e-6 * e) - slopes(theta - 1e-6 * e)) @ shares / 2e-6 for e in eye])

    with np.errstate(all="ignore"):
        theta = optimize.minimize(lambda t: by_hand(t) @ shares, start, jac=lambda t: slopes(t) @ shares).x
    for _ in range(4):
        theta = theta - np.linalg.solve(hessian(theta), slopes(theta) @ shares)
    bread = np.linalg.inv(hessian(theta))
    return theta, bread @ (slopes(theta) * shares) @ slopes(theta).T @ bread / counts.sum()


def said(result):
    assert all(any(words in warning for words in WORDS) for warning in result.warnings), result
    return {words for words in WORDS for warning in result.warnings if words in warning}


def covariates(rng, size):
    """Two columns that may be nearly collinear, the design in standard units, and the map to users' coefficients."""
    first, likeness = rng.normal(size=size), 10 ** -rng.uniform(0, 6) if rng.random() < 0.4 else 0
    own = rng.normal(size=size)
    one = measured(rng, first, not likeness)
    two = measured(rng, first + likeness * own if likeness else own, not likeness)
    apart = np.array([[1, 0, 0], [0, 1, -1 / likeness], [0, 0, 1 / likeness]]) if likeness else np.eye(3)
    design = np.column_stack([np.ones(size), one.standard, two.standard]) @ apart
    units = [[1, -one.offset / one.unit, -two.offset / two.unit], [0, 1 / one.unit, 0], [0, 0, 1 / two.unit]]
    return {x: one, w: two}, design, np.array(units) @ apart


def assert_agrees(result, symbols, theta, covariance, linear, shift=0, shrink=1.0, rel=2e-3):
    errors = np.sqrt(np.diag(linear @ covariance @ linear.T))
    assert not said(result), result
    assert (np.abs([result.params[one] for one in symbols] - (linear @ theta + shift)) < 1e-3 * errors).all(), result
    assert [result.stderr[one] for one in symbols] == pytest.approx(errors * shrink, rel=rel, abs=0)


def sample_size(rng):
    size = int(rng.choice([40, 150, 3000], p=[0.45, 0.45, 0.1]))
    return size, rng.integers(1, 4, size)


LINE = b0 + b1 * x + b2 * w
PLANE = {x: sp.Reals, w: sp.Reals}
LABELS = {**PLANE, y: sp.FiniteSet(0, 1)}
LOGISTIC = spec(sp.log(1 + sp.exp(LINE)) - y * LINE, LABELS, BELL * sp.exp(y * LINE))


def regression(residual_loss, parameters=None):
    """The covariates' own law is unknown, so there is no Z to examine."""
    model = sp.Function("g")(x, w) * sp.exp(-residual_loss)
    return spec(residual_loss, {**PLANE, y: sp.Reals}, model, parameters=parameters)


def is_separated(design, labels):
    signed = design * (2 * labels - 1)[:, None]
    return optimize.linprog(-signed.sum(0), A_ub=-signed, b_ub=np.zeros(len(labels)), bounds=(-1, 1)).fun < -1e-6


@pytest.mark.parametrize("seed", seeds(2))
def test_logistic_regression_and_its_separation(seed):
    rng = np.random.default_rng([1, seed])
    size, counts = sample_size(rng)
    columns, design, linear = covariates(rng, size)
    truth = rng.normal(size=3) * rng.choice([0.7, 0.7, 0.7, 1e4])
    labels = 1.0 * (rng.random(size) < special.expit(design @ truth))
    result, shrink = presented(rng, LOGISTIC, {**columns, y: Column(labels)}, counts)
    if is_separated(design, labels):
        assert said(result) == {"did not converge"} and "runs off" in result.warnings[0], result
        return

    def by_hand(theta):
        margins = (2 * labels - 1) * (design @ theta)
        side = np.where(margins.real > 0, 1, -1)
        return np.log(1 + np.exp(-side * margins)) - margins * (side < 0)

    assert_agrees(result, [b0, b1, b2], *sandwich(by_hand, np.zeros(3), counts), linear, shrink=shrink)


SHAPES = {  # of a residual r: for sympy, and for NumPy
    "normal": (lambda r: r**2 / 2, lambda r: r**2 / 2),
    "student": (lambda r: 3 * sp.log(1 + r**2 / 5), lambda r: 3 * np.log(1 + r**2 / 5)),
    "secant": (lambda r: sp.log(sp.cosh(r)), lambda r: np.log(np.cosh(r))),
    "huber": (
        lambda r: sp.Piecewise((r**2 / 2, abs(r) < 1), (abs(r) - sp.S.Half, True)),
        lambda r: np.where(abs(r.real) < 1, r**2 / 2, r * np.sign(r.real) - 0.5),
    ),
}


@pytest.mark.parametrize("seed", seeds(4))
def test_regression_with_a_scale(seed):
    rng, (shape, by_numpy) = np.random.default_rng([2, seed]), list(SHAPES.values())[seed % 4]
    size, counts = sample_size(rng)
    columns, design, linear = covariates(rng, size)
    truth = rng.normal(size=3)
    outcome = measured(rng, design @ truth + rng.standard_t(6, size))
    loss = regression(shape((y - LINE) / s) + sp.log(s))
    result, shrink = presented(rng, loss, {**columns, y: outcome}, counts)

    def by_hand(theta):
        return by_numpy((outcome.standard - design @ theta[:3]) / theta[3]) + np.log(theta[3] ** 2) / 2

    linear = outcome.unit * np.block([[linear, np.zeros((3, 1))], [np.zeros(3), 1]])
    theta, covariance = sandwich(by_hand, np.append(truth, 1), counts)
    # Huber's bend jumps, so a row that lies within rounding of the jump may count for either side.
    is_on_edge = seed % 4 == 3 and np.abs(np.abs(outcome.standard - design @ theta[:3]) / theta[3] - 1).min() < 0.02
    rel = 8 / size if is_on_edge else 2e-3
    assert_agrees(result, [b0, b1, b2, s], theta, covariance, linear, [outcome.offset, 0, 0, 0], shrink, rel)


@pytest.mark.parametrize("seed", seeds(1))
def test_score_matching_with_variables_in_different_units(seed):
    rng = np.random.default_rng([3, seed])
    size, counts = sample_size(rng)
    shape = rng.uniform(6, 12)
    one, two = measured(rng, rng.normal(size=size)), measured(rng, rng.gamma(shape, size=size), False)
    energy = (x - b0) ** 2 / (2 * s) + b1 * w - b2 * sp.log(w)
    loss = spec(heat(-energy, x, w), {x: sp.Reals, w: sp.Interval.open(0, sp.oo)}, sp.exp(-energy))
    result, shrink = presented(rng, loss, {x: one, w: two}, counts)

    def by_hand(theta):
        (mean, variance, rate, power), (u, v) = theta, (one.standard, two.standard)
        return (u - mean) ** 2 / variance**2 / 2 - 1 / variance + (power / v - rate) ** 2 / 2 - power / v**2

    theta, covariance = sandwich(by_hand, np.array([0, 1, 1, shape]), counts)
    linear = np.diag([one.unit, one.unit**2, 1 / two.unit, 1])
    assert_agrees(result, [b0, s, b1, b2], theta, covariance, linear, [one.offset, 0, 0, 0], shrink)


@pytest.mark.parametrize("seed", seeds(1))
def test_quantile_regression_against_a_linear_program(seed):
    rng = np.random.default_rng([4, seed])
    size, level = int(rng.integers(15, 120)), sp.Rational(int(rng.integers(1, 10)), 10)
    counts, (columns, design, linear) = rng.integers(1, 4, size), covariates(rng, size)
    outcome, r = measured(rng, design @ rng.normal(size=3) + rng.laplace(size=size)), y - LINE
    forms = sp.Max(level * r, (level - 1) * r), abs(r) / 2 + (level - sp.S.Half) * r, r * (level - sp.Heaviside(-r))
    result, _ = presented(rng, regression(forms[seed % 3]), {**columns, y: outcome}, counts)
    costs = np.concatenate([np.zeros(3), float(level) * counts, float(1 - level) * counts]) / counts.sum()
    equations, bounds = np.hstack([design, np.eye(size), -np.eye(size)]), [(None, None)] * 3 + [(0, None)] * 2 * size
    least = optimize.linprog(costs, A_eq=equations, b_eq=outcome.standard, bounds=bounds).fun
    estimate = (np.array([result.params[one] for one in (b0, b1, b2)]) - [outcome.offset, 0, 0]) / outcome.unit
    residuals = outcome.standard - design @ np.linalg.solve(linear, estimate)
    assert np.average(residuals * (float(level) - (residuals < 0)), weights=counts) == pytest.approx(least, rel=1e-5)
    assert said(result) == {"not smooth"} and np.isnan(list(result.stderr.values())).all(), result


@pytest.mark.parametrize("seed", seeds(1))
def test_a_repeated_covariate_is_not_identified(seed):
    rng = np.random.default_rng([5, seed])
    size, counts = sample_size(rng)
    one, ratio = measured(rng, rng.normal(size=size)), 2.0 ** rng.integers(-30, 30)
    outcome = 1.0 * (rng.random(size) < special.expit(one.standard / 2))
    loss = LOGISTIC if seed % 2 else regression((y - LINE) ** 2)
    result, _ = presented(rng, loss, {x: one, w: Column(ratio * one.shown), y: Column(outcome)}, counts)
    assert said(result) == {"Not identified"} and "b1, b2." in result.warnings[0], result
    assert result.stderr[b1] == result.stderr[b2] == np.inf and np.isfinite(result.stderr[b0])


@pytest.mark.parametrize("seed", seeds(1))
def test_a_slope_that_must_be_positive(seed):
    rng = np.random.default_rng([6, seed])
    size, counts = sample_size(rng)
    one = measured(rng, rng.normal(size=size))
    outcome = measured(rng, rng.choice([-0.3, 0.3]) * one.standard + rng.normal(size=size))
    loss = regression(sp.log(sp.cosh((y - b0 - s * x) / outcome.unit)) if seed % 2 else (y - b0 - s * x) ** 2 / 2)
    result, shrink = presented(rng, loss, {x: one, w: Column(np.zeros(size)), y: outcome}, counts)
    shape = SHAPES["secant" if seed % 2 else "normal"][1]
    theta, covariance = sandwich(lambda t: shape(outcome.standard - t[0] - t[1] * one.standard), np.zeros(2), counts)
    if theta[1] > 0:
        linear = outcome.unit * np.array([[1, -one.offset / one.unit], [0, 1 / one.unit]])
        assert_agrees(result, [b0, s], theta, covariance, linear, [outcome.offset, 0], shrink)
        return
    level = sandwich(lambda t: shape(outcome.standard - t[0]), np.zeros(1), counts)[0][0]
    assert said(result) == {"boundary"} and np.isnan(result.stderr[s]), result
    fitted = (result.params[b0] + result.params[s] * one.shown - outcome.offset) / outcome.unit
    assert fitted == pytest.approx(level, abs=1e-4)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_support_that_moves(seed):
    rng = np.random.default_rng([7, seed])
    size, counts = sample_size(rng)
    one, decay = measured(rng, rng.exponential(size=size)), sp.exp((b0 - x) / s)
    cases = sp.Piecewise((decay, x > b0), (0, True))
    supports, model = ({x: sp.Reals}, cases) if seed % 2 else ({x: sp.Interval(b0, sp.oo)}, decay)
    result, shrink = presented(rng, spec((x - b0) / s + sp.log(s), supports, model), {x: one}, counts)
    gaps = np.repeat(one.shown - one.shown.min(), counts)
    assert said(result) == {"boundary"} and np.isnan(result.stderr[b0]), result
    assert result.params[b0] == pytest.approx(one.shown.min(), rel=1e-15, abs=1e-12 * one.unit)
    assert result.params[s] == pytest.approx(gaps.mean(), rel=1e-5, abs=0)
    assert result.stderr[s] == pytest.approx(shrink * gaps.std() / len(gaps) ** 0.5, rel=1e-3, abs=0)


a = sp.Symbol("a", positive=True)
FAMILIES = [  # a law with a shape a, as a function of x / s; the logarithm of its mass for s = 1; and draws from it
    (lambda t: (1 + t) ** (-a - 1), -sp.log(a), lambda rng, n: rng.pareto(1.5, n)),
    (lambda t: sp.exp(t - a * sp.exp(t)), -a - sp.log(a), lambda rng, n: np.log1p(rng.exponential(10, n))),
    (lambda t: t ** (a - 1) / (1 + t**a) ** 2, -sp.log(a), lambda rng, n: np.exp(rng.logistic(0, 0.3, n))),
]


@pytest.mark.parametrize("seed", seeds(3))
def test_a_shape_and_a_scale_in_any_units(seed):
    rng, (law, log_mass, draws) = np.random.default_rng([8, seed]), FAMILIES[seed % 3]
    loss = sp.expand_log(log_mass + sp.log(s) - sp.log(law(x / s)), force=True)
    rows, unit = draws(rng, 1000), 10 ** rng.uniform(-30, 30)
    result = fit(spec(loss, {x: sp.Interval.open(0, sp.oo)}, law(x / s)), unit * rows)
    by_hand = sp.lambdify([a, s, x], loss)
    theta, covariance = sandwich(lambda t: by_hand(*np.exp(t), rows), np.zeros(2), np.ones(len(rows)))
    linear = np.diag(np.exp(theta) * [1, unit])
    assert_agrees(result, [a, s], np.ones(2), covariance, linear)
