"""Against the laws that textbooks give, and against mpmath's own root finder."""

import mpmath
import pytest
import sympy as sp
from sympy import Interval, Naturals0, Range, Rational, Reals, S, exp, log, oo, pi, sqrt

import mkc_symbolic as mkc
from mkc_symbolic import maximum_entropy

pytestmark = pytest.mark.usefixtures("here")
x, y, m = sp.symbols("x y m", real=True)
a, k = sp.Symbol("a", positive=True), sp.Symbol("k", integer=True)
DIE, RAY = {x: Range(1, 7)}, {x: Interval(0, oo)}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((RAY, {x: a}), exp(-x / a) / a),
        (({x: Reals}, {x: m, x**2: a + m**2}), exp(-((x - m) ** 2) / (2 * a)) / sqrt(2 * pi * a)),
        (({x: Reals}, {abs(x): 2}), exp(-abs(x) / 2) / 4),
        (({k: Naturals0}, {k: 3}), Rational(3, 4) ** k / 4),
        (({k: Naturals0}, {k: a}, 1 / sp.factorial(k)), exp(-a) * a**k / sp.factorial(k)),
        (({x: {0, 1}, y: {0, 1}}, {x: 0.75, y: Rational(2, 3)}), 3**x * 2**y / 12),
        ((DIE, {}), S(1) / 6),
    ],
)
def test_exact_families(arguments, expected):
    found = maximum_entropy(*arguments)
    point = {x: 1, y: 1, k: 2, a: Rational(5, 3), m: Rational(1, 7)}
    assert found.exact
    assert abs((found.density.expr - expected).subs(point).evalf(30)) < 1e-28


def test_a_die_to_30_digits():
    found = maximum_entropy(DIE, {x: 4.5})
    with mpmath.workdps(45):
        nu = mpmath.findroot(lambda t: sum((n - mpmath.mpf(9) / 2) * mpmath.exp(t * n) for n in range(1, 7)), 0.3)
        assert abs(found.multipliers[x] - nu) < 1e-29
    assert not found.exact
    # Strong duality: the dual's greatest value is the divergence from the uniform law.
    best = found.dual.subs(found.symbols[x], found.multipliers[x])
    assert float(best) == pytest.approx(float(mkc.evaluate(mkc.kl(found.density, mkc.Density(S(1) / 6, DIE)))))


def test_a_family_with_no_closed_normaliser():
    density = sp.lambdify(x, maximum_entropy({x: Reals}, {x**2: 1, x**4: 2}).density.expr, "mpmath")
    moments = [mpmath.quad(lambda t, n=n: t**n * density(t), [-6, 0, 6]) for n in (0, 2, 4)]
    assert list(map(float, moments)) == pytest.approx([1, 1, 2])


@pytest.mark.parametrize(
    ("arguments", "masses"),
    [
        ((DIE, {x: 6}), {6: 1, 5: 0}),
        ((DIE, {x: 3.5, x**2: 12.5}), {3: S.Half, 4: S.Half, 2: 0}),
        (({x: Naturals0}, {x: 0}), {0: 1, 1: 0}),
        (({x: Reals}, {x: 1, x**2: 1}), {1: 1}),
        (({x: Interval(0, 2)}, {x > 1: 1}), {S(3) / 2: 1, S.Half: 0}),
    ],
)
def test_moments_on_the_boundary_give_the_limiting_law(arguments, masses):
    found = maximum_entropy(*arguments)
    assert {state: found.density.expr.subs(x, state) for state in masses} == masses
    assert found.multipliers is None
    assert "no maximum-likelihood estimate exists" in found.note


@pytest.mark.parametrize(
    "arguments",
    [
        (DIE, {x: 7}),
        (DIE, {x: 6 + Rational(1, 10**15)}),
        (DIE, {x: 3, 2 * x: 5}),
        (RAY, {x: -1}),
        ({x: Reals}, {x: 1, x**2: 0.5}),
    ],
)
def test_infeasible_moments_are_refused(arguments):
    with pytest.raises(mkc.InputError, match="no law has these moments"):
        maximum_entropy(*arguments)


def test_moments_just_inside_are_not_taken_for_the_boundary():
    assert not maximum_entropy(DIE, {x: 6 - Rational(1, 10**15)}).on_boundary


def test_dependent_features_and_a_base():
    assert "not unique" in maximum_entropy(DIE, {x: 3, 2 * x: 6}).note
    base = mkc.Density.from_table({0: 0.8, 1: 0.2}, x)
    assert sp.simplify(maximum_entropy({x: {0, 1}}, {x: 0.5}, base).multipliers[x] - log(4)) == 0


def test_an_entropy_with_no_maximum():
    with pytest.raises(mkc.MkcError, match="no maximum"):
        maximum_entropy({x: Reals}, {x: 1})


@pytest.mark.parametrize(
    ("arguments", "multipliers"),
    [
        ((RAY, {x: 1, x**2: 2}), [-1, 0]),
        ((RAY, {x**2: 2 * a**2, x: a}), [0, -1 / a]),
        ((RAY, {x: 0.1, x**2: 2 * 0.1**2}), [-10, 0]),
        (({x: Reals}, {x: 1, x**2: 2, x**3: 4, x**4: 10}), [1, -S.Half, 0, 0]),
        (({k: Naturals0}, {k: 2, k**2: 6}, 1 / sp.factorial(k)), [log(2), 0]),
        ((RAY, {x: 1}, 2 / (1 + x) ** 3), [0]),
    ],
)
def test_a_multiplier_at_the_edge_of_its_domain(arguments, multipliers):
    assert list(maximum_entropy(*arguments).multipliers.values()) == multipliers


@pytest.mark.parametrize(
    "arguments", [(RAY, {x: 1, x**2: 3}), ({x: Reals}, {x: 0, x**2: 1, x**3: 0.5}), ({x: Reals}, {x**2: 1, x**4: 4})]
)
def test_a_bound_that_is_not_reached(arguments):
    with pytest.raises(mkc.InputError, match="without reaching it"):
        maximum_entropy(*arguments)


@pytest.mark.parametrize(
    ("arguments", "masses"),
    [
        ((DIE, {x: 6.000000000000001}), {6: 1}),
        ((DIE, {x: 5.999999999999999}), {6: 1}),
        ((DIE, {x: 3.3, x**2: 11.100000000000003}), {3: Rational(7, 10), 4: Rational(3, 10)}),
        (({x: Range(2)}, {x: 1 - 0.9 - 0.1}), {0: 1}),
        (({x: Reals}, {x: 0.7, x**2: 0.7**2}), {Rational(7, 10): 1}),
    ],
)
def test_moments_on_the_boundary_but_for_rounding(arguments, masses):
    found = maximum_entropy(*arguments)
    assert found.on_boundary
    assert {state: found.density.expr.subs(x, state) for state in masses} == masses


def test_a_small_variance_is_not_taken_for_rounding():
    assert maximum_entropy({x: Reals}, {x: 10**5 + 0.1, x**2: 10000020001.01}).multipliers[x**2] == -S.Half


def test_features_that_are_dependent_but_for_rounding():
    assert "not unique" in maximum_entropy(DIE, {x: 3.3, x / 3: 3.3 / 3}).note


@pytest.mark.parametrize(
    ("supports", "moments", "total"),
    [
        (RAY, {x: 1, x**2: 1.99}, lambda body: mpmath.quad(body, [0, 1, 10, mpmath.inf])),
        (RAY, {x: 5e4, log(x): 10.5}, lambda body: mpmath.quad(body, [0, 1e4, 1e5, 1e6, 1e7])),
        ({x: Range(1, oo)}, {log(x): 0.1}, lambda body: mpmath.fsum(map(body, range(1, 5000)))),
    ],
    ids=["near the edge", "large units", "a power law"],
)
def test_a_start_is_found(supports, moments, total):
    law = sp.lambdify(x, maximum_entropy(supports, moments, timeout=120).density.expr, "mpmath")
    for feature, moment in moments.items():
        value = sp.lambdify(x, feature, "mpmath")
        assert float(total(lambda t, value=value: value(t) * law(t))) == pytest.approx(moment, rel=1e-6)


def test_a_large_multiplier_is_not_recognised():
    found = maximum_entropy({x: Range(3)}, {x: 1e-7})
    assert (found.exact, float(found.multipliers[x])) == (False, pytest.approx(-16.118096))


def test_a_gaussian_in_the_plane():
    plane, moments = {x: Reals, y: Reals}, {x: 1, y: 0, x**2: 2, y**2: 2, x * y: 0.5}
    found = maximum_entropy(plane, moments, timeout=120).multipliers
    assert [7 * value for value in found.values()] == [8, -2, -4, -2, 2]
