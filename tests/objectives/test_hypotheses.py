"""``derive`` checks the hypotheses of a flow's theorem on the model: it refuses, lists them as open, or is right."""

import re

import numpy as np
import pytest
import sympy as sp
from sympy import Heaviside, Max, Mod, Piecewise, Reals, S, Sum, cos, exp, sin, sqrt

import mkc_symbolic as mkc
from tests.objectives.brute_force import value

pytestmark = pytest.mark.usefixtures("here")
x, y, m, c = sp.symbols("x y m c", real=True)
a = sp.Symbol("a", positive=True)
i, k = sp.symbols("i k", integer=True)
d, z, f = sp.Symbol("d", integer=True, positive=True), sp.IndexedBase("z"), sp.Function("f")
LINE, PLANE, CIRCLE, VECTOR = {x: Reals}, {x: Reals, y: Reals}, {x: mkc.Circle}, {z: mkc.Power(Reals, d)}
RAY, SIMPLEX = {x: sp.Interval(0, sp.oo)}, {x: sp.Interval(0, 1), y: sp.Interval(0, 1 - x)}
BELL, HILL, SQUARES = exp(-((x - m) ** 2) / 2), exp(-((x - m) ** 2 + y**2) / 2), Sum(z[i] ** 2, (i, 1, d))
ROOM = 1 - x**2 - y**2


def within(condition, formula):
    return Piecewise((formula, condition), (0, True))


def derived(operator, formula, supports):
    return mkc.derive(operator, mkc.Density(formula, supports, normalized=False), timeout=None)


def open_conditions(objective):
    return [condition for condition in objective.conditions if condition.is_open]


@pytest.mark.parametrize(
    ("variance", "formula", "supports", "cause"),
    [
        (x, BELL, LINE, "variance x is negative"),
        (1 + c * x, BELL, LINE, "is negative"),
        (cos(x), exp(a * cos(x)), CIRCLE, "is negative"),
        ([1, y], HILL, PLANE, "variance y is negative"),
        ([[1, x], [x, 1]], HILL, PLANE, "minor .* is negative"),
        (z[1], exp(-a * SQUARES), VECTOR, "is negative"),
        (Piecewise((1, x < 0), (2, True)), BELL, LINE, "step or a pole at x = 0"),
        (Piecewise((1, x < 0), (2, True)), exp(-f(x)), LINE, "step or a pole at x = 0"),
        (2 + sp.sign(sin(x)), BELL, LINE, "step or a pole"),
        (x**-2, BELL, LINE, "step or a pole at x = 0"),
        (exp(x**2), BELL, LINE, "edge x = -oo"),
        (4 + x, exp(m * sin(x)), CIRCLE, "step or a pole at x = ±π"),
        (1, exp(-a * abs(sin(x))), CIRCLE, "kink"),
        (1, exp(-a * abs(cos(x / 2))), CIRCLE, "kink at x = ±π"),
        (1, exp(-a * sqrt(1 - cos(x - m))), CIRCLE, "kink"),
        (1, exp(-(x**2) - a * Mod(x, 1)), LINE, "not continuous"),
        (1, exp(-(x**2) + m * sp.floor(x)), LINE, "not continuous"),
        (1, exp(-(x**2) - y**2 - a * Max(x, y)), PLANE, "kink at x - y = 0"),
        (1, exp(-a * Sum(abs(z[i]), (i, 1, d))), VECTOR, "kink"),
        (1, within(ROOM > 0, HILL), PLANE, "edge"),
        (1, Heaviside(x + y) * HILL, PLANE, "edge x . y = 0"),
        (1, within((x - 5) ** 2 + (y - 5) ** 2 < S(1) / 100, HILL), PLANE, "edge"),
        (1, within(x**2 + y**2 < a, HILL), PLANE, "moves with the parameters"),
        ([x, y * (1 - x - y)], HILL, SIMPLEX, "edge x . y - 1 = 0"),
        (1, within(SQUARES < 1, exp(-a * SQUARES)), VECTOR, "edge"),
    ],
    ids=str,
)
def test_a_false_hypothesis_is_refused(variance, formula, supports, cause):
    with pytest.raises(mkc.InputError, match=cause):
        derived(mkc.Diffusion(variance), formula, supports)


@pytest.mark.parametrize(
    ("formula", "supports", "known"),
    [
        (within(ROOM > 0, HILL), PLANE, ROOM),
        (exp(-a * abs(sin(x))), CIRCLE, sin(x) ** 2),
        (exp(m * x), {x: sp.Interval(1, 3)}, (x - 1) * (3 - x)),
    ],
    ids=str,
)
def test_the_advice_vanishes_where_the_fault_is(formula, supports, known):
    with pytest.raises(mkc.InputError) as refusal:
        derived(mkc.Diffusion(), formula, supports)
    advice = re.search(r"Diffusion\(variance=(.*)\) works", str(refusal.value))[1]
    assert sp.expand(sp.sympify(advice, {"x": x, "y": y}) - known) == 0


@pytest.mark.parametrize(
    ("variance", "formula", "supports", "known"),
    [
        (ROOM, within(ROOM > 0, HILL), PLANE, ROOM * (x - m) ** 2 / 2 - 2 * m * x),
        (ROOM, Heaviside(ROOM) * HILL, PLANE, ROOM * (x - m) ** 2 / 2 - 2 * m * x),
        (1, Max(0, ROOM) ** 2 * exp(m * x), PLANE, m**2 / 2 - 4 * m * x / ROOM),
        (1 + abs(x), BELL, LINE, (1 + x) * (x - m) ** 2 / 2 + m),
        (1, exp(-(x**2) - m * Max(0, x) ** 2), LINE, 2 * (1 + m) ** 2 * x**2 - 2 * m),
        (
            sin(sp.pi * x) ** 2,
            exp(m * Mod(x, 1)),
            {x: sp.Interval(-1, 2)},
            (m * sin(sp.pi * x)) ** 2 / 2 + m * sp.pi * sin(2 * sp.pi * x),
        ),
        (1, exp(-a * sqrt(x**2 + y**2)), PLANE, a**2 / 2 - a / sqrt(x**2 + y**2)),
        ([[1, 1], [1, 1]], exp(-a * abs(x - y)) * HILL, PLANE, (m - x - y) ** 2 / 2),
        ([[x * (1 - x), -x * y], [-x * y, y * (1 - y)]], exp(m * x), SIMPLEX, x * (1 - x) * m**2 / 2 + m * (1 - 3 * x)),
    ],
    ids=str,
)
def test_a_break_that_leaves_no_flux_is_accepted(variance, formula, supports, known):
    objective = derived(mkc.Diffusion(variance), formula, supports)
    at = {x: 0.3, y: 0.2, m: np.array([0.4, 1.3]), a: np.array([0.7, 1.9])}
    assert np.diff(value(objective.loss, at)) == pytest.approx(np.diff(value(known, at)))
    assert not open_conditions(objective)


@pytest.mark.parametrize(
    ("operator", "formula", "supports", "kind"),
    [
        (mkc.Diffusion(1 + c * x), x * (1 - x) * BELL, {x: sp.Interval(0, 1)}, "sign"),
        (mkc.Diffusion(f(x)), BELL, LINE, "sign"),
        (mkc.Jumps([({k: k + 1}, c + k)]), a**k / sp.factorial(k), {k: sp.Naturals0}, "sign"),
        (mkc.Diffusion(), exp(-(abs(x) ** a)), LINE, "smoothness"),
        (mkc.Diffusion(), exp(-abs(f(x))), LINE, "smoothness"),
        (mkc.Diffusion(), exp(-f(x)), RAY, "boundary"),
        (mkc.Diffusion(), exp(-f(x)), CIRCLE, "boundary"),
    ],
    ids=str,
)
def test_what_cannot_be_decided_is_listed_as_open(operator, formula, supports, kind):
    assert {condition.kind for condition in open_conditions(derived(operator, formula, supports))} == {kind}


def test_a_fit_warns_of_an_open_condition():
    objective = derived(mkc.Diffusion(), exp(-a * f(x)), RAY)
    with pytest.warns(UserWarning, match="could not tell whether"):
        assert objective.fit([1, 2, 3], fixed={"f": lambda t: t**2 / 2}).params[a] == pytest.approx(3 / 14, rel=1e-5)


def test_rates_that_hold_a_parameter_get_a_remedy_that_exists():
    objective = derived(mkc.Jumps([({k: k + 1}, a)]), a**k / sp.factorial(k), {k: sp.Naturals0})
    with pytest.raises(mkc.InputError, match="symbols of its own") as refusal:
        objective.lambdify()
    assert (objective.update, ".update" in str(refusal.value)) == (None, False)


def test_a_variance_that_is_one_constant_restricts_that_constant():
    objective = derived(mkc.Diffusion(c), BELL, LINE)
    assert objective.fit([1, 2, 6], fixed={c: 2}).params[m] == pytest.approx(3)
    with pytest.raises(mkc.MkcError):
        objective.fit([1, 2, 6], fixed={c: -2})


@pytest.mark.parametrize(("rate", "up", "down"), [(sp.binomial(k, 3), 10, 4), (k - 1, 4, 3)], ids=str)
def test_a_rate_has_to_be_nonnegative_only_where_its_jump_happens(rate, up, down):
    loss = derived(mkc.Jumps([({k: k - 1}, rate)]), a**k / sp.factorial(k), {k: sp.Naturals0}).loss.subs(k, 4)
    assert sp.simplify(loss.diff(a) - (S(up) / 5 - down / a)) == 0


def test_a_negative_rate_is_refused():
    with pytest.raises(mkc.InputError, match="negative at k = 1"):
        derived(mkc.Jumps([({k: k - 1}, k - 2)]), a**k / sp.factorial(k), {k: sp.Naturals0})
    spins = {z: mkc.Power(sp.FiniteSet(-1, 1), d)}
    with pytest.raises(mkc.InputError, match="negative"):
        derived(mkc.Jumps([({z[i]: -z[i]}, z[1] * z[i])], over=(i, 1, d)), exp(m * Sum(z[i], (i, 1, d))), spins)
