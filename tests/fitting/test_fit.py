"""Fits of hand-written losses against closed-form estimators, and what a fit warns of or refuses."""

from fractions import Fraction

import numpy as np
import pytest
import sympy as sp
from scipy import optimize, special, stats

from mkc_symbolic import InputError
from mkc_symbolic.bounded import in_place
from mkc_symbolic.errors import TimeLimit
from mkc_symbolic.fitting import fit
from mkc_symbolic.fitting.result import FitWarning
from mkc_symbolic.supports import Circle, Power
from tests.objectives.hand_specs import (
    COUNTS,
    LINE,
    NEGATIVE_BINOMIAL,
    PURE_DEATH,
    SPINS,
    J,
    a,
    b,
    birth_death,
    d,
    heat,
    i,
    j,
    k,
    kappa,
    lam,
    mu,
    nu,
    r,
    spec,
    u,
    x,
    y,
)

pytestmark = pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning")
exp, log, oo = sp.exp, sp.log, sp.oo
NORMAL = spec((x - mu) ** 2 / (2 * lam) + log(lam) / 2, LINE)
DEATH = spec(PURE_DEATH, COUNTS, NEGATIVE_BINOMIAL, u < 1)
DRAWS = np.random.default_rng(0).normal(size=300)
VISITS = [0, 0, 1, 5, 2, 0, 9, 1, 3, 0, 14, 2]


@pytest.fixture(autouse=True)
def _in_this_process(request):
    if "worker" in request.node.name:
        yield
        return
    with in_place():
        yield


def warned(result, words):
    return any(words in warning for warning in result.warnings)


@pytest.mark.parametrize(("centre", "width"), [(0, 1), (1e6, 1), (0, 1e-6), (-5e7, 1e7)])
@pytest.mark.parametrize("loss", [NORMAL.term, heat(-((x - mu) ** 2) / (2 * lam), x)], ids=["likelihood", "heat"])
def test_the_units_of_the_data_do_not_matter(loss, centre, width):
    data = centre + width * DRAWS
    result = fit(spec(loss, LINE, exp(-((x - mu) ** 2) / (2 * lam))), data)
    assert result.params == pytest.approx({mu: data.mean(), lam: data.var()}, rel=1e-7, abs=0)
    errors = {mu: data.std(), lam: ((data - data.mean()) ** 2).std()}
    assert result.stderr == pytest.approx({p: error / 300**0.5 for p, error in errors.items()}, rel=1e-4, abs=0)
    assert not result.warnings


def test_a_quadratic_loss_is_a_linear_solve(monkeypatch):
    monkeypatch.setattr("mkc_symbolic.fitting.search.minimise.minimize", None)
    data = np.random.default_rng(1).uniform(-200, 200, 5000)
    m2, m4, m6 = ((data**n).mean() for n in (2, 4, 6))
    result = fit(spec(heat(-a * x**4 - b * x**2, x), LINE, exp(-a * x**4 - b * x**2)), data)
    expected = np.linalg.solve([[16 * m6, 8 * m4], [8 * m4, 4 * m2]], [12 * m2, 2])
    assert [result.params[a], result.params["b"]] == pytest.approx(expected, rel=1e-10, abs=0)


def test_every_form_of_the_same_data_gives_the_same_fit():
    pandas = pytest.importorskip("pandas")
    expected, (values, counts) = fit(DEATH, np.array(VISITS)), np.unique(VISITS, return_counts=True)
    frame = pandas.DataFrame({"n": counts, "k": values, "note": "text"})
    for data, weights in [
        (VISITS, None),
        (np.array(VISITS, dtype="uint8"), None),
        (np.array(VISITS, dtype="float32")[:, None], None),
        ([Fraction(n) for n in VISITS], None),
        (map(sp.Integer, VISITS), None),
        (pandas.Series(VISITS, dtype="Int64"), None),
        ({k: values}, counts),
        ({"k": [*values, 70]}, [*counts, 0]),
        (frame, frame["n"]),
        (frame, "n"),
    ]:
        result = fit(DEATH, data, weights)
        assert result.params == pytest.approx(expected.params) and result.stderr == pytest.approx(expected.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [1, np.nan]}, "row 1 .* NaN"),
        ({"data": [1, 2, None]}, "row 2"),
        ({"data": [1, "2"]}, "row 1"),
        ({"data": np.ma.array([1, 2], mask=[0, 1])}, "row 1"),
        ({"data": [1, 2, -1]}, "row 2 .* off its support"),
        ({"data": [0.5]}, "row 0 .* off its support"),
        ({"data": []}, "empty"),
        ({"data": {k: []}}, "empty"),
        ({"data": 3}, r"shape \(\)"),
        ({"data": [[1, 2], [3, 4]]}, r"shape \(2, 2\)"),
        ({"data": [[1], [3, 4]]}, "row 1 has 2"),
        ({"data": {"visits": [1]}}, "no column named 'k'"),
        ({"weights": [1, 2]}, r"shape \(2,\)"),
        ({"weights": [1] * 11 + [-1]}, "row 11"),
        ({"weights": [0] * 12}, "empty"),
        ({"start": {u: 2}}, "start breaks"),
        ({"start": {"q": 2}}, "'q'"),
        ({"fixed": {r: -1}}, "declared positive"),
        ({"fixed": {u: 3}}, "break the condition"),
        ({"fixed": {u: 0.5, r: 1}}, "no parameter left"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        fit(DEATH, **{"data": VISITS, **arguments})


def test_a_row_where_the_loss_is_infinite_is_named():
    with pytest.raises(InputError, match="row 2"):
        fit(spec(lam * x - (r - 1) * log(x) - r * log(lam) + sp.loggamma(r), {x: sp.Interval(0, oo)}), [1, 2, 0, 4])


def test_constants_and_held_parameters():
    known = spec(PURE_DEATH, COUNTS, NEGATIVE_BINOMIAL, u < 1, parameters=[u])
    expected = {u: np.mean(VISITS) / (np.mean(VISITS) + 2)}
    assert fit(known, VISITS, fixed={r: 2}).params == pytest.approx(expected)
    assert fit(DEATH, VISITS, fixed={"r": 2}, start={u: 0.9}).params == pytest.approx(expected)
    with pytest.raises(InputError, match=r"fixed=\{r"):
        fit(known, VISITS)


def test_an_energy_is_fixed_as_a_callable():
    energy = lam * sp.Function("f")(x)
    result = fit(spec(heat(-energy, x), LINE, exp(-energy)), DRAWS, fixed={"f": lambda t: t**2 / 2})
    assert result.params[lam] == pytest.approx(1 / (DRAWS**2).mean())


def test_an_estimate_on_the_boundary():
    t = sp.Symbol("t", nonnegative=True)
    for parameter in (t, lam):
        result = fit(spec(sp.cosh(x - parameter), LINE), DRAWS - 1)
        assert 0 <= result.params[parameter] < 1e-8 and warned(result, "boundary") and not warned(result, "converge")
    data = np.column_stack([DRAWS + 1, DRAWS + 2])
    tied = fit(spec((x - a) ** 2 + (y - b) ** 2, {x: sp.Reals, y: sp.Reals}, where=a + b < 1), data)
    assert tied.params == pytest.approx({a: 0, b: 1}, abs=1e-6) and sum(tied.params.values()) < 1
    assert warned(tied, "boundary")
    widest = fit(spec(log(lam), {x: sp.Interval(0, lam)}, sp.S.One), [1, 3, 2])
    assert widest.params[lam] == pytest.approx(3) and warned(widest, "boundary")


@pytest.mark.parametrize("loss", [log(1 + exp(-2 * J * x * y)), log(sp.cosh(J)) - J * x * y, -J * x * y])
def test_separated_data_do_not_converge(loss):
    with pytest.warns(FitWarning, match="did not converge"):
        fit(spec(loss, {x: SPINS, y: SPINS}), [[1, 1], [-1, -1], [1, 1]])


@pytest.mark.parametrize("slope", [a + b, a * b, a])
def test_parameters_that_are_not_identified(slope):
    result = fit(spec(heat(slope * x - lam * x**2 / 2, x), LINE, exp(slope * x - lam * x**2 / 2 + b)), DRAWS + 1)
    assert warned(result, "Not identified") and not warned(result, "converge") and result.stderr[b] == np.inf
    assert result.params[lam] == pytest.approx(1 / DRAWS.var()) and result.stderr[lam] < 1


def test_infinite_mass_is_noticed():
    heavy = stats.t(3).rvs(500, random_state=0)
    assert warned(fit(spec(heat(-a * x**4 - b * x**2, x), LINE, exp(-a * x**4 - b * x**2)), heavy), "Z is infinite")
    saddle, data = -(x**2) - y**2 + a * x * y, np.column_stack([DRAWS, DRAWS[::-1]])
    for value, infinite in ((1.99, False), (2.01, True)):
        result = fit(spec((a - value) ** 2 + a * 0 * x, {x: sp.Reals, y: sp.Reals}, exp(saddle)), data)
        assert warned(result, "Z is infinite") == infinite
    counts = spec(birth_death(lambda n: lam / n**nu), COUNTS, lam**k / sp.factorial(k) ** nu)
    assert not fit(counts, stats.poisson(4).rvs(500, random_state=0)).warnings


def test_an_angle_is_reported_within_one_turn():
    angles, tilt = stats.vonmises(2, 5).rvs(200, random_state=0), kappa * sp.cos(x - mu)
    likelihood = spec(log(sp.besseli(0, kappa)) - tilt, {x: Circle}, exp(tilt))
    concentration, centre, _ = stats.vonmises.fit(angles, fscale=1)
    assert fit(likelihood, angles, start={mu: 20}).params == pytest.approx({kappa: concentration, mu: centre})
    assert fit(likelihood, angles % (2 * np.pi)).params[mu] == pytest.approx(centre % (2 * np.pi))
    assert warned(fit(likelihood, np.degrees(angles)), "degrees")


def test_a_held_normaliser():
    likelihood = spec(a * x**4 + log(sp.Integral(exp(-a * y**4), (y, -oo, oo))), LINE, exp(-a * x**4))
    result = fit(likelihood, 30 * DRAWS)
    assert result.params[a] == pytest.approx(1 / (4 * ((30 * DRAWS) ** 4).mean()), 1e-8, 0) and not result.warnings


def test_array_parameters_against_logistic_regression():
    s, h = sp.IndexedBase("s"), sp.IndexedBase("h")
    field = h[i] + J * s[sp.Mod(i, d) + 1]
    model = exp(sp.Sum(field * s[i], (i, 1, d)))
    rows = np.random.default_rng(0).choice([-1, 1], (200, 3))
    result = fit(spec(sp.Sum(log(1 + exp(-s[i] * field)), (i, 1, d)), {s: Power(SPINS, d)}, model), rows)

    def risk(theta):
        return -special.log_expit(rows * (theta[1:] + theta[0] * np.roll(rows, -1, 1))).sum()

    assert [result.params[J], *result.params[h]] == pytest.approx(optimize.minimize(risk, np.zeros(4)).x, abs=1e-6)
    table = spec(log(1 + sp.Sum(exp(h[j]), (j, 1, 2))) - sp.Piecewise((h[k], k > 0), (0, True)), {k: sp.Range(3)})
    assert np.exp(fit(table, [0, 1, 2], [2, 6, 1]).params[h][1:]) == pytest.approx([3, 0.5])


def test_an_undecided_condition_is_a_warning():
    with pytest.warns(FitWarning, match="could not be checked.*the variance is smooth"):
        result = fit(NORMAL, [1, 3], doubts=("the variance is smooth",))
    assert len(result.warnings) == 1 and result.params[mu] == pytest.approx(2)


def test_a_fit_runs_in_a_worker_and_ends_on_time():
    assert repr(fit(NORMAL, [1, 3])).splitlines()[1] == "mu = 2 ± 0.707"
    with pytest.raises(TimeLimit):
        fit(NORMAL, np.tile(DRAWS, 1000), timeout=0.01)
