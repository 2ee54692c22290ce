"""Fits in awkward units, of losses that are not smooth, and of models whose data index their parameters."""

import math

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special, stats
from sympy import Piecewise, exp, log

import mkc_symbolic as mkc
from mkc_symbolic.fitting import fit
from tests.objectives.hand_specs import COUNTS, LINE, SPINS, a, b, d, heat, i, j, k, kappa, lam, mu, r, spec, u, x, y

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]
DRAWS, SHARES = np.random.default_rng(0).normal(size=201), np.random.default_rng(1).random(201)
NOW = 1.7e9
HUBER = Piecewise(((x - mu) ** 2 / 2, abs(x - mu) < 1), (abs(x - mu) - sp.S.Half, True))
z, h, site = sp.IndexedBase("z"), sp.IndexedBase("h"), sp.Symbol("site", integer=True)
PSEUDO_LIKELIHOOD = mkc.Average([mkc.Marginalization(drop=[z[site]])], over=(site, 1, d))


def derived(formula, supports, operator=None):
    return mkc.derive(operator or mkc.Likelihood(), mkc.Density(formula, supports, normalized=False))


def says_only(result, words):
    return len(result.warnings) == 1 and words in result.warnings[0]


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_coefficients_that_differ_by_27_orders(unit):
    energy = a * x + b * x**2 + mu * x**3 - lam * x**4
    result = fit(spec(heat(energy, x), LINE, exp(energy)), SHARES * unit)
    slopes = np.array([n * SHARES ** (n - 1) for n in (1, 2, 3, 4)])
    bends = [np.mean(n * (n - 1) * SHARES ** max(n - 2, 0)) for n in (1, 2, 3, 4)]
    expected = -np.linalg.solve(slopes @ slopes.T / 201, bends) * [1, 1, 1, -1] / unit ** np.arange(1, 5)
    assert [result.params[one] for one in (a, b, mu, lam)] == pytest.approx(expected, rel=1e-8, abs=0)
    assert not result.warnings


def test_a_square_that_the_loss_has_multiplied_out():
    cauchy = spec(log(sp.expand((x - mu) ** 2 + lam**2) / lam), LINE, 1 / (1 + ((x - mu) / lam) ** 2))
    result = fit(cauchy, DRAWS + NOW)
    assert (result.params[mu] - NOW, result.params[lam]) == pytest.approx(stats.cauchy.fit(DRAWS), abs=1e-3)
    assert not result.warnings


def test_what_rounding_hides_is_blamed_on_the_offset():
    energy = a * x + b * x**2 + mu * x**3 - lam * x**4
    result = fit(spec(heat(energy, x), LINE, exp(energy)), SHARES + NOW)
    assert says_only(result, "x lies near 1.7e+09") and np.isnan(list(result.stderr.values())).all()


def test_a_model_that_turns_down_far_from_the_data_has_finite_mass():
    labels = special.expit(DRAWS) > SHARES
    logistic = spec(log(1 + exp(a * x)) - k * a * x, {x: sp.Reals, k: sp.FiniteSet(0, 1)}, exp(k * a * x - x**2))
    assert not fit(logistic, {x: DRAWS / 1e9, k: labels}).warnings


def test_quasi_separation_leaves_the_other_errors():
    groups, labels = np.repeat([0, 1], [40, 10]), np.repeat([0, 1, 1], [30, 10, 10])
    loss = log(1 + exp(a + b * x)) - y * (a + b * x)
    result = fit(spec(loss, dict.fromkeys((x, y), sp.FiniteSet(0, 1))), {x: groups, y: labels})
    assert says_only(result, "as b runs off") and np.isnan(result.stderr[b])
    assert (result.params[a], result.stderr[a]) == pytest.approx((np.log(1 / 3), (1 / 10 + 1 / 30) ** 0.5))


def test_a_limit_that_is_reached_along_a_curve():
    loss = sp.loggamma(r) - sp.loggamma(k + r) - k * log(u) - r * log(1 - u)
    result = fit(spec(loss, COUNTS, sp.gamma(k + r) * u**k / sp.factorial(k), u < 1), [3, 4, 5, 4, 4, 6])
    assert says_only(result, "as r runs off") and np.isnan(list(result.stderr.values())).all()


@pytest.mark.parametrize("data", [DRAWS, DRAWS[1:] / 1e9, DRAWS + NOW, np.round(3 * DRAWS)])
def test_a_median_has_no_error_but_its_scale_has(data):
    result, gaps = fit(spec(abs(x - mu) / lam + log(lam), LINE), data), np.abs(data - np.median(data))
    assert result.params[mu] == pytest.approx(np.median(data), rel=1e-14, abs=1e-12 * data.std())
    assert (result.params[lam], result.stderr[lam]) == pytest.approx(
        (gaps.mean(), gaps.std() / len(data) ** 0.5), rel=1e-3, abs=0
    )
    assert says_only(result, "not smooth in mu") and np.isnan(result.stderr[mu])


def test_medians_of_an_array():
    rows = DRAWS.reshape(67, 3)
    result = fit(spec(sp.Sum(abs(z[i] - h[i]), (i, 1, d)), {z: mkc.Power(sp.Reals, d)}), rows)
    assert result.params[h] == pytest.approx(np.median(rows, 0)) and np.isnan(result.stderr[h]).all()


def test_a_kink_that_is_rounded_off_or_hidden():
    result = fit(spec(HUBER, LINE), DRAWS)
    pulls = np.clip(DRAWS - result.params[mu], -1, 1)
    assert pulls.mean() == pytest.approx(0, abs=1e-9) and not result.warnings
    assert result.stderr[mu] == pytest.approx(pulls.std() / np.mean(np.abs(pulls) < 1) / 201**0.5)
    hidden = fit(spec(sp.Function("f")(x - mu), LINE), DRAWS, fixed={"f": np.abs})
    for result, unit in (fit(spec(HUBER, LINE), DRAWS * 1e4), 1e4), (hidden, 1):
        assert result.params[mu] / unit == pytest.approx(np.median(DRAWS), abs=0.01)
        assert np.isnan(result.stderr[mu]) or result.stderr[mu] / unit == pytest.approx((np.pi / 402) ** 0.5, rel=0.5)


def test_a_threshold_against_every_split():
    data = np.where(DRAWS < 0.5, 0.3 * SHARES, 0.3 + 0.7 * SHARES)[:80]
    loss = log(lam * u + 1 - u) - Piecewise((log(lam), x < u), (0, True))
    result = fit(spec(loss, {x: sp.Interval(0, 1)}, where=u < 1), data)
    cuts = np.append(data, data + 1e-13)
    below = (data[:, None] < cuts).mean(0)
    profile = -special.xlogy(below, below / cuts) - special.xlogy(1 - below, (1 - below) / (1 - cuts))
    assert (result.params[u], result.loss) == pytest.approx((cuts[profile.argmin()], profile.min()))
    assert says_only(result, "jumps") and np.isnan(list(result.stderr.values())).all()


def test_a_cusp_at_every_row():
    result = fit(spec(sp.sqrt(abs(x - mu)), LINE), DRAWS)
    assert result.params[mu] == pytest.approx(DRAWS[np.sqrt(np.abs(DRAWS - DRAWS[:, None])).sum(0).argmin()])


@pytest.mark.parametrize("data", [SHARES, SHARES / 1e9, SHARES + NOW])
@pytest.mark.parametrize(
    ("supports", "model"),
    [({x: sp.Interval(mu - lam, mu + lam)}, sp.S.One), (LINE, Piecewise((1, abs(x - mu) < lam), (0, True)))],
)
def test_a_support_that_moves_with_two_parameters(data, supports, model):
    result = fit(spec(log(lam), supports, model), data)
    expected = {mu: (data.max() + data.min()) / 2, lam: np.ptp(data) / 2}
    assert result.params == pytest.approx(expected, rel=0, abs=1e-5 * np.ptp(data)) and says_only(result, "boundary")


def test_an_edge_written_with_a_step():
    result = fit(spec(lam * (x - mu) - log(lam), LINE, exp(lam * (mu - x)) * sp.Heaviside(x - mu)), SHARES)
    assert result.params == pytest.approx({mu: SHARES.min(), lam: 1 / np.mean(SHARES - SHARES.min())})


@pytest.mark.parametrize("lowest", [0, 1, -1, 5])
def test_a_table_whose_axis_starts_at_the_lowest_state(lowest):
    result = derived(exp(h[k]), {k: sp.Range(lowest, lowest + 3)}).fit(lowest + np.arange(3), [10, 20, 50])
    assert special.softmax(result.params[h]) == pytest.approx(np.array([1, 2, 5]) / 8)
    assert says_only(result, "Not identified")


def test_a_field_for_each_site_and_state():
    rows = np.random.default_rng(0).choice(3, (60, 2), p=[0.2, 0.3, 0.5])
    fields = derived(exp(sp.Sum(h[i, z[i]], (i, 1, d))), {z: mkc.Power(sp.Range(3), d)}, PSEUDO_LIKELIHOOD)
    expected = [np.bincount(column) / 60 for column in rows.T]
    assert special.softmax(fields.fit(rows).params[h], axis=1) == pytest.approx(np.array(expected))


def test_couplings_above_the_diagonal():
    rows, pairs = np.random.default_rng(0).choice([-1, 1], (80, 3)), np.triu_indices(3, 1)
    model = exp(sp.Sum(h[i, j] * z[i] * z[j], (j, i + 1, d), (i, 1, d)))
    result = derived(model, {z: mkc.Power(SPINS, d)}, PSEUDO_LIKELIHOOD).fit(rows)

    def risk(theta):
        upper = np.zeros((3, 3))
        upper[pairs] = theta
        return -special.log_expit(2 * rows * (rows @ (upper + upper.T))).sum()

    assert result.params[h].shape == (3, 3) and not result.warnings
    assert result.params[h][pairs] == pytest.approx(optimize.minimize(risk, np.zeros(3)).x, abs=1e-6)


def test_angles_at_any_representative():
    angles, tilt = stats.vonmises(2, 1).rvs(200, random_state=0), kappa * sp.cos(x - mu)
    turned = angles + 2 * np.pi * np.random.default_rng(0).integers(-20, 20, 200)
    result = fit(spec(log(sp.besseli(0, kappa)) - tilt, {x: mkc.Circle}, exp(tilt)), turned)
    assert [result.params[kappa], result.params[mu]] == pytest.approx(stats.vonmises.fit(angles, fscale=1)[:2])
    assert not result.warnings


@pytest.mark.parametrize("kind", [float, np.float32, lambda state: round(state, 7)])
def test_thirds_as_floats(kind):
    third = sp.Rational(1, 3)
    objective = derived(Piecewise((lam, sp.Eq(x, third)), (1, True)), {x: sp.FiniteSet(0, third, 2 * third)})
    assert objective.fit([kind(state) for state in (0, 1 / 3, 1 - 1 / 3)], [2, 6, 2]).params[lam] == pytest.approx(3)
    with pytest.raises(mkc.InputError, match="off its support"):
        objective.fit([0, 0.33])


NORMAL = spec((x - mu) ** 2 / lam**2 / 2 + log(lam), LINE)
ENERGY = sp.Function("f")


@pytest.mark.parametrize(
    ("loss", "rows"),
    [
        (NORMAL, [0.1] * 5),
        (spec(lam * (x - mu) ** 2 - log(lam), LINE), [2.5] * 5),
        (spec((x - mu) ** 2 / lam**4 / 2 - 1 / lam**2, LINE, exp(-((x - mu) ** 2) / lam**2)), [2.5] * 5),
    ],
)
def test_rows_that_are_fitted_exactly_leave_no_minimum(loss, rows):
    assert says_only(fit(loss, rows), "may have no minimum")


def test_a_limit_of_the_family_is_not_called_flat():
    bell = (1 + (x / r) ** 2 / lam) ** (-(lam + 1) / 2)
    result = fit(spec(log(r * sp.sqrt(lam) * sp.beta(lam / 2, sp.S.Half)) - log(bell), LINE, bell), 2 * SHARES - 1)
    assert says_only(result, "lam runs off") and result.params[r] == pytest.approx(
        np.std([2 * SHARES - 1, 1 - 2 * SHARES]), 1e-3
    )


def test_tails_that_fall_more_slowly_than_the_volume_grows():
    model = (1 + sp.Sum(z[i] ** 2, (i, 1, d))) ** -lam
    for power, is_infinite in (1.4, True), (1.6, False):
        result = fit(spec((lam - power) ** 2, {z: mkc.Power(sp.Reals, d)}, model), DRAWS.reshape(-1, 3))
        assert says_only(result, "Z is infinite") == is_infinite


def test_huge_counts_have_a_finite_mass():
    assert not fit(spec(lam - k * log(lam), COUNTS, lam**k / sp.factorial(k)), np.round(1e12 + 1e6 * DRAWS)).warnings


def test_a_callable_with_a_location_and_a_scale():
    rows = 1e7 * (DRAWS + 5)
    expected = fit(spec(heat(-log(sp.cosh((x - mu) / lam)), x), LINE, 1 / sp.cosh((x - mu) / lam)), rows)
    loss = spec(heat(-ENERGY((x - mu) / lam), x), LINE, exp(-ENERGY((x - mu) / lam)))
    result = fit(loss, rows, fixed={"f": lambda t: np.logaddexp(t, -t)})
    assert result.params == pytest.approx(expected.params, 1e-5) and not result.warnings
    assert result.stderr == pytest.approx(expected.stderr, 1e-3)


def test_a_callable_that_has_few_digits_or_takes_no_arrays():
    loss = spec(heat(-lam * ENERGY(x), x), LINE, exp(-lam * ENERGY(x)))
    assert says_only(fit(loss, DRAWS, fixed={"f": lambda t: 1e12 + np.log(np.cosh(t))}), "cannot be trusted")
    with pytest.raises(mkc.InputError, match="with NumPy arrays"):
        fit(loss, DRAWS, fixed={"f": math.cosh})
    assert not fit(loss, DRAWS, fixed={"f": np.vectorize(math.cosh)}).warnings


@pytest.mark.parametrize(("unit", "seed"), [(1e8, 0), (1e12, 0), (1e20, 0), *((1e16, n) for n in range(46, 56))])
def test_errors_of_groups_whose_slopes_differ_by_many_orders(unit, seed):
    wide, narrow = -((x - mu) ** 2) / (2 * lam), a * log(y) - b * y
    draws, shares = np.random.default_rng(seed).normal(size=201), np.random.default_rng(seed + 50).random(201)
    ray, rows = {y: sp.Interval.open(0, sp.oo)}, np.column_stack([unit * draws, (1 + shares) / unit])
    apart = fit(spec(heat(wide, x), LINE, exp(wide)), rows[:, 0]).stderr
    apart |= fit(spec(heat(narrow, y), ray, exp(narrow)), rows[:, 1]).stderr
    model = exp(wide + narrow)
    together = fit(spec(heat(wide + narrow, x, y), LINE | ray, model, parameters=[mu, a, lam, b]), rows).stderr
    assert together == pytest.approx(apart, rel=1e-5, abs=0)
