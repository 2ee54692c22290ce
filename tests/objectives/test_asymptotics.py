"""Sandwich variances against closed forms worked out by hand, and against a simulation."""

import numpy as np
import pytest
import sympy as sp
from sympy import Reals, cos, exp

import mkc_symbolic as mkc
from benchmarks.objective_rows import RAY, ROWS, a, b, k, t, u, unnormalised, x
from mkc_symbolic.objectives.statistics.asymptotics import asymptotic_variance
from mkc_symbolic.objectives.statistics.estimator import estimator
from tests.objectives.hand_specs import spec

pytestmark = pytest.mark.usefixtures("here")
GAMMA = unnormalised(x ** (k - 1) * exp(-x), {x: RAY})


@pytest.mark.parametrize(
    ("variance", "expected", "efficiency"),
    [(1, sp.Rational(120, 7), 0.554677), (x, sp.Rational(81, 8), 0.939135), (x**2, 10, 0.950875)],
)
def test_a_gamma_shape(variance, expected, efficiency):
    objective = mkc.derive(mkc.Diffusion(variance), GAMMA)
    assert objective.asymptotic_variance().subs(k, 10) == sp.Matrix([expected])
    assert float(objective.efficiency()[k].subs(k, 10)) == pytest.approx(efficiency, abs=1e-6)


def test_where_a_moment_is_infinite_there_is_no_number():
    assert mkc.derive(mkc.Diffusion(), GAMMA).asymptotic_variance()[0].subs(k, sp.Rational(7, 2)) is sp.nan


def test_a_von_mises_concentration():
    objective = mkc.derive(mkc.Diffusion(), unnormalised(exp(k * cos(x)), {x: mkc.Circle}))
    efficiency = objective.efficiency()[k]
    assert [float(efficiency.subs(k, one)) for one in (1, 2, 5)] == pytest.approx(
        [0.850965, 0.777480, 0.940380], abs=1e-6
    )


def test_maximum_likelihood_is_efficient():
    objective = mkc.derive(mkc.Likelihood(), unnormalised(exp(-((x - u) ** 2) / (2 * b)), {x: Reals}))
    assert objective.efficiency() == {u: 1, b: 1}
    assert objective.asymptotic_variance() == sp.diag(2 * b**2, b)


def test_held_sums_against_the_errors_of_a_large_fit():
    row, truth, size = ROWS["pure_death"](), {k: sp.Rational(7, 10), t: sp.Rational(4, 5)}, 400_000
    objective = mkc.derive(row.operator, row.model)
    variances = [float(mkc.evaluate(one.subs(truth), 8)) for one in objective.asymptotic_variance().diagonal()]
    fit = objective.fit(np.random.default_rng(0).negative_binomial(0.7, 0.2, size))
    assert variances == pytest.approx([size * fit.stderr[one] ** 2 for one in objective.parameters], rel=0.05)


def test_parameters_that_are_not_identified():
    with pytest.raises(mkc.InputError, match="singular"):
        mkc.derive(mkc.Diffusion(), unnormalised(exp(-(a + b) * x**2), {x: Reals})).asymptotic_variance()


def likelihood(formula, supports=None, where=True):
    return mkc.derive(mkc.Likelihood(), unnormalised(formula, supports or {x: Reals}, where))


HUBER = sp.Piecewise(((x - u) ** 2 / 2, abs(x - u) < 1), (abs(x - u) - sp.S.Half, True))


def test_the_variance_of_a_median_and_of_a_quantile():
    assert likelihood(exp(-abs(x - u) / b)).asymptotic_variance() == sp.diag(b**2, b**2)
    quartile = likelihood(exp(-sp.Max((x - u) / 4, 3 * (u - x) / 4)))
    assert quartile.asymptotic_variance()[0] == sp.Rational(16, 3)  # p (1 - p) / density^2, both 3/16
    assert quartile.efficiency() == {u: 1}


@pytest.mark.parametrize(
    ("operator", "model"),
    [
        (mkc.Likelihood(), lambda: unnormalised(sp.Piecewise((exp(a * (u - x)), x >= u), (0, True)), {x: Reals})),
        (mkc.Likelihood(), lambda: unnormalised(sp.Piecewise((1, x < a), (0, True)), {x: RAY})),
        (mkc.Likelihood(), lambda: unnormalised(sp.Piecewise((2, x < a), (1, True)), {x: sp.Interval(0, 1)}, a < 1)),
        (mkc.Diffusion(), lambda: unnormalised(exp(-HUBER), {x: Reals})),
    ],
)
def test_a_jump_that_moves_has_no_sandwich(operator, model):
    with pytest.raises(mkc.InputError, match="not asymptotically normal"):
        mkc.derive(operator, model()).asymptotic_variance()


def test_the_variance_at_a_removable_singularity():
    objective = likelihood(exp(u * x), {x: sp.Interval(0, 1)})
    variance = objective.asymptotic_variance()[0]
    assert variance.subs(u, 0) == 12 and objective.efficiency()[u].subs(u, 0) == 1
    assert float(variance.subs(u, 2)) == pytest.approx(1 / (1 / 4 - 1 / (4 * np.sinh(1) ** 2)))


def test_a_stationary_point_that_is_a_maximum():
    upside_down = spec(-((x - u) ** 2), {x: Reals}, exp(-((x - u) ** 2)))
    with pytest.raises(mkc.InputError, match="no minimum"):
        asymptotic_variance(upside_down)
    task = likelihood(upside_down.model.density.expr)._task
    assert estimator(task, upside_down.term, sp.true) is None
    assert str(estimator(task, -upside_down.term, sp.true)) == "{u: Mean(x)}"
