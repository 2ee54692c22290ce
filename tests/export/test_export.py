"""Exported losses against mpmath, in each real backend."""

import math

import mpmath
import numpy as np
import pytest
import sympy as sp

from mkc_symbolic import InputError
from mkc_symbolic.bounded import in_place
from mkc_symbolic.export import lambdify, source
from mkc_symbolic.supports import Power
from mkc_symbolic.symbols import Replaced
from tests.objectives.exported import in_double_precision
from tests.objectives.hand_specs import (
    COUNTS,
    LINE,
    PURE_DEATH,
    SPINS,
    J,
    a,
    b,
    birth_death,
    d,
    heat,
    i,
    if_positive,
    j,
    k,
    lam,
    nu,
    r,
    spec,
    u,
    x,
    y,
    z,
)

exp, log, oo = sp.exp, sp.log, sp.oo
PAIRS, PAIR_ROWS = {x: SPINS, y: SPINS}, [[1, 1], [1, -1]]
s, h = sp.IndexedBase("s"), sp.IndexedBase("h")
f = sp.Function("f")


@pytest.fixture(autouse=True)
def _in_this_process():
    with in_place():
        yield


@pytest.fixture(params=["numpy", "torch", "jax"])
def backend(request):
    with in_double_precision(request.param):
        yield request.param


def numbers(array):
    return np.array(array.tolist())


def values_and_gradients(loss, backend, rows, point):
    """The loss of each row, and the gradient of their sum (NumPy has none). JAX runs under jit."""
    if backend == "numpy":
        return loss(rows, **point), None
    if backend == "torch":
        import torch

        point = {name: torch.tensor(value, dtype=torch.float64, requires_grad=True) for name, value in point.items()}
        values = loss(torch.tensor(rows, dtype=torch.float64), **point)
        slopes = torch.autograd.grad(values.sum(), list(point.values()))
        return values.detach().numpy(), dict(zip(point, map(numbers, slopes), strict=True))
    import jax

    def total(point, rows):
        values = loss(rows, **point)
        return values.sum(), values

    point = {name: np.array(value, dtype=float) for name, value in point.items()}
    slopes, values = jax.jit(jax.grad(total, has_aux=True))(point, np.array(rows, dtype=float))
    return np.array(values), slopes


def exactly(expr, variables, rows, point):
    values = {symbol: sp.Rational(str(value)) for symbol, value in point.items()}
    at_rows = [expr.subs(dict(zip(variables, map(sp.nsimplify, np.atleast_1d(row)), strict=True))) for row in rows]
    with mpmath.workdps(1500 if expr.has(J, sp.erf) else 60):
        return [
            float(sp.lambdify(list(values), at_row, "mpmath")(*map(mpmath.mpf, values.values()))) for at_row in at_rows
        ]


CORRELATION = (exp(4 * J) - 1) / (exp(4 * J) + 3)
EXTREMES = {
    "pure death": (PURE_DEATH, COUNTS, [0, 1, 200], [{r: 0.5, u: 0.8}, {r: 1, u: 0.8}]),
    "unguarded count": (-k * log(u * (k + r - 1)), COUNTS, [0, 1, 200], [{r: 0.5, u: 0.8}]),
    "birth and death": (birth_death(lambda n: lam / n**nu), COUNTS, [0, 1, 200], [{lam: 2, nu: 1.5}, {lam: 2, nu: -1}]),
    "gamma ratio": (lam**k / sp.factorial(k) * sp.gamma(k + r) / lam**200, COUNTS, [0, 200], [{lam: 30, r: 2.5}]),
    "logistic": (log(1 + exp(-2 * J * x * y)), PAIRS, PAIR_ROWS, [{J: 400}, {J: -400}, {J: 0}, {J: 20}]),
    "conditional": (-log(exp(J * x * y) / (exp(J * y) + exp(-J * y))), PAIRS, PAIR_ROWS, [{J: 800}, {J: 0}]),
    "log cosh": (log(sp.cosh(J)) - J * x * y, PAIRS, PAIR_ROWS, [{J: 800}, {J: -800}, {J: 0}]),
    "tanh": (-log(1 + sp.tanh(J) * x * y), PAIRS, PAIR_ROWS, [{J: 800}, {J: -800}, {J: 0}]),
    "pairwise": (-log(1 + CORRELATION * x * y), PAIRS, PAIR_ROWS, [{J: 800}, {J: -800}, {J: 0}]),
    "truncated": (if_positive(k, log(exp(lam) - 1) - k * log(lam)), COUNTS, [0, 200], [{lam: 800}, {lam: 1e-12}]),
    "zero times huge": (k * exp(a) + a, COUNTS, [0], [{a: 800}]),
    "power of zero": (x**r - r, {x: sp.Interval(0, oo)}, [0, 2], [{r: 2.5}]),
    "Bessel": (log(sp.besseli(0, lam) + sp.besseli(1, lam)) - lam * sp.cos(x), LINE, [1], [{lam: 800}, {lam: 0.5}]),
    "probit": (-log(1 + sp.erf(a * x)), LINE, [1, -1], [{a: 30}]),
    "negative base": (a**k + sp.binomial(3, k) * a, COUNTS, [0, 3, 4], [{a: -1.5}]),
}


@pytest.mark.parametrize("case", EXTREMES)
def test_values_and_gradients_are_right_at_the_extremes(case, backend):
    expr, supports, rows, points = EXTREMES[case]
    loss = lambdify(spec(expr, supports), backend)
    for point in points:
        values, slopes = values_and_gradients(loss, backend, rows, {s.name: float(v) for s, v in point.items()})
        assert values == pytest.approx(
            exactly(expr, supports, rows, point), rel=1e-11, abs=1e-300 if case == "logistic" else 1e-11
        )
        for symbol in point if slopes else ():
            at_rows = [expr.subs(dict(zip(supports, np.atleast_1d(row).tolist(), strict=True))) for row in rows]
            expected = exactly(sp.Add(*at_rows).diff(symbol), [x], [0], point)[0]
            assert float(slopes[symbol.name]) == pytest.approx(expected, rel=1e-8, abs=1e-11)


def test_a_value_too_large_for_a_float_is_infinite_and_not_nan(backend):
    loss = lambdify(spec(exp(2 * a * x) - exp(a * x) + b * exp(a * x), LINE), backend)
    assert numbers(loss([1.0, -1.0], a=800.0, b=0.0)).tolist() == [math.inf, 0]


def gaussian(point, variance=1):
    return exp(-(point**2) / (2 * variance)) / sp.sqrt(2 * sp.pi * variance)


def whole(body, *variables):
    return sp.Integral(body, *((variable, -oo, oo) for variable in variables))


w, v = sp.symbols("w v", real=True)
HELD = {  # a held loss, its closed form, the support, rows and a point
    "far narrow peak": (log(whole(exp(-lam * (y - 3000 * x) ** 2), y)), log(sp.pi / lam) / 2, LINE, [1, 0], {lam: 900}),
    "heavy tail": (whole(1 / (lam + (y - x) ** 2), y), sp.pi / sp.sqrt(lam), LINE, [0, 1, 2], {lam: 2}),
    "kink": (whole(exp(-lam * abs(y - x)) * y**2, y), 4 / lam**3 + 2 * x**2 / lam, LINE, [0, 3], {lam: 2}),
    "singular end": (log(sp.Integral(y ** (r - 1) * exp(-y), (y, 0, oo))), sp.loggamma(r), LINE, [0], {r: 0.1}),
    "moving end": (sp.Integral(y**2, (y, 0, lam * x**2)), lam**3 * x**6 / 3, LINE, [0, 2], {lam: 2}),
    "huge series": (log(sp.Sum(lam**j / sp.factorial(j), (j, 0, oo))), lam, COUNTS, [0], {lam: 5000}),
    "slow series": (sp.Sum(j ** (-r - 1), (j, 1, oo)) / sp.zeta(r + 1) * r, r, COUNTS, [0], {r: 1.5}),
    "thinning": (sp.Sum(sp.binomial(k, j) * u**j, (j, 0, k)), (1 + u) ** k, COUNTS, [0, 3, 200], {u: 0.5}),
    "Bessel": (log(sp.besseli(3, lam) * sp.besselk(2, lam)), None, LINE, [0], {lam: 800}),
    "two-modes": (whole(gaussian(y - 3, lam) + gaussian(y - 30, lam), y) * lam, 2 * lam, LINE, [0], {lam: 0.25}),
    "two-sided": (sp.Sum(u ** abs(j), (j, -oo, oo)), (1 + u) / (1 - u), COUNTS, [1], {u: 0.5}),
}


@pytest.mark.parametrize(  # JAX takes seconds to compile each
    ("case", "backend"),
    [*((case, backend) for case in HELD for backend in ("numpy", "torch")), ("kink", "jax"), ("thinning", "jax")],
    indirect=["backend"],
)
def test_held_totals_match_their_closed_forms(case, backend):
    expr, closed, supports, rows, point = HELD[case]
    (symbol,), closed = point, closed or expr
    loss = lambdify(spec(expr, supports), backend)
    values, slopes = values_and_gradients(loss, backend, rows, {symbol.name: float(point[symbol])})
    assert values == pytest.approx(exactly(closed, supports, rows, point), rel=1e-8)
    if slopes:
        assert float(slopes[symbol.name]) == pytest.approx(
            sum(exactly(closed.diff(symbol), supports, rows, point)), 1e-7
        )


def test_nested_integrals():
    blurred = whole(gaussian(y - z) * gaussian(z, lam), z)
    loss = lambdify(spec(whole(gaussian(y - x) * log(blurred), y), LINE))
    rows = np.array([0.0, 4.0])
    assert loss(rows, lam=2) == pytest.approx(-(rows**2 + 1) / 6 - math.log(6 * math.pi) / 2, rel=1e-9)


def test_a_divergent_total_is_infinite():
    assert lambdify(spec(log(whole(exp(a * y**2), y)), LINE))([0], a=0.1) == [math.inf]
    assert lambdify(spec(log(sp.Sum(u**j, (j, 0, oo))), LINE))([0], u=1.001) == [math.inf]


def test_many_dimensions_use_seeded_draws(backend):
    noise = gaussian(y - 1) * gaussian(z - y) * gaussian(w, 4) * gaussian(v)
    loss = lambdify(spec(whole(noise * (a * z + w + v) ** 2, y, z, w, v), LINE), backend)
    assert float(loss([0.0], a=1.0)[0]) == float(loss([0.0], a=1.0)[0]) == pytest.approx(3 + 4 + 1, rel=2e-3)
    with pytest.raises(InputError, match="4 dimensions"):
        source(spec(whole(exp(-a * (y**4 + z**4 + w**4 + v**4)), y, z, w, v), LINE))


@pytest.mark.parametrize("first", [0, 1])
def test_a_symbolic_length_is_read_from_the_data(first, backend):
    after, before = (s[sp.Mod(i + step - first, d) + first] for step in (1, -1))
    sites = (i, first, d - 1 + first)
    model = exp(sp.Sum(J * s[i] * after + h[i] * s[i], sites))
    expr = sp.Sum(log(1 + exp(-2 * s[i] * (J * (after + before) + h[i]))), sites) / d
    loss = lambdify(spec(expr, {s: Power(SPINS, d)}, model), backend)
    for length in (3, 7):
        rows, fields = np.random.default_rng(length).choice([-1, 1], (5, length)), np.linspace(-1, 2, length)
        logits = 2 * rows * (0.3 * (np.roll(rows, 1, 1) + np.roll(rows, -1, 1)) + fields)
        values, slopes = values_and_gradients(loss, backend, rows, {"J": 0.3, "h": fields})
        assert values == pytest.approx(np.logaddexp(0, -logits).mean(1))
        assert not slopes or np.array(slopes["h"]) == pytest.approx((-2 * rows / (1 + np.exp(logits))).sum(0) / length)
    with pytest.raises(InputError, match=r"'h' must have shape \(7,\)"):
        loss(rows, J=1.0, h=[1.0, 2.0])


def test_an_undefined_energy_is_a_callable(backend):
    rows = np.array([[0.5, -1.0], [2.0, 0.3]])
    loss = lambdify(spec(heat(-f(x, y), x, y), {x: sp.Reals, y: sp.Reals}), backend)
    expected = exactly(heat(-(x**4) - x * y**2, x, y), [x, y], rows, {})
    assert numbers(loss(rows, f=lambda x, y: x**4 + x * y**2)) == pytest.approx(expected, rel=1e-5)
    assert numbers(loss(rows, f=lambda t: t[:, 0] ** 4 + t[:, 0] * t[:, 1] ** 2)) == pytest.approx(expected, rel=1e-5)
    with pytest.raises(InputError, match="one value for each"):
        loss(rows, f=lambda t: t)


def test_energies_of_a_vector(backend):
    rows = np.array([[0.5, -1.0, 2.0], [2.0, 0.3, 1.0]])
    slope, bend = (sp.Derivative(f(s), (s[i], order)) for order in (1, 2))
    loss = lambdify(spec(sp.Sum(slope**2 / 2 - bend, (i, 1, d)), {s: Power(sp.Reals, d)}, exp(-f(s))), backend)
    assert numbers(loss(rows, f=lambda t: (t**4).sum(1))) == pytest.approx((8 * rows**6 - 12 * rows**2).sum(1), 1e-5)
    flips = sp.Sum(exp(f(s) - f(Replaced(s, i, -s[i]))), (i, 1, d))
    loss = lambdify(spec(flips, {s: Power(SPINS, d)}, exp(-f(s))), backend)
    assert numbers(loss([[1, -1, 1]], f=lambda t: t[:, 0] * t[:, 1])) == pytest.approx([2 * math.exp(-2) + 1])


def test_an_energy_is_never_called_off_the_support():
    seen = []
    loss = lambdify(spec(if_positive(k, f(k - 1) - f(k)), COUNTS))
    assert loss([0, 2], f=lambda counts: seen.extend(counts) or counts**2).tolist() == [0, -3]
    assert min(seen) == 0


def test_a_network_trains_in_torch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    loss, data = lambdify(spec(heat(-f(x), x), LINE), "torch"), 1 + torch.randn(400) / 2
    net = torch.nn.Sequential(torch.nn.Linear(1, 8), torch.nn.Softplus(), torch.nn.Linear(8, 1))
    optimiser = torch.optim.Adam(net.parameters(), lr=0.05)
    for _ in range(200):
        optimiser.zero_grad()
        loss(data, f=net).mean().backward()
        optimiser.step()
    with torch.no_grad():  # the true energy reaches -1 / (2 variance)
        assert float(loss(data, f=net).mean()) == pytest.approx(-1 / (2 * float(data.var())), rel=0.1)


def test_a_network_trains_in_jax():
    jax = pytest.importorskip("jax")
    rng = np.random.default_rng(0)
    loss, data = lambdify(spec(heat(-f(x), x), LINE), "jax"), rng.normal(1, 0.5, 400)

    @jax.jit
    @jax.value_and_grad
    def risk(weights):
        return loss(data, f=lambda t: jax.nn.softplus(t[:, None] * weights[0] + weights[1]) @ weights[2]).mean()

    weights = rng.normal(size=(3, 8)).astype("float32")
    for _ in range(600):
        value, slope = risk(weights)
        weights = weights - 0.02 * slope
    assert value == pytest.approx(-1 / (2 * data.var()), rel=0.05)


@pytest.mark.parametrize("name", ["lambda", r"\theta", "a'b", 'x") + print("', "data", "xp", "{0}", "θ\n", "t1", "sum"])
def test_any_name_stays_a_name(name):
    parameter, variable, energy = sp.Symbol(name), sp.Symbol(name + "'"), sp.Function(name + '"""')
    namespace = {}
    exec(source(spec(parameter * variable**4 + energy(variable), {variable: sp.Reals})), namespace)
    assert namespace["loss"]([2], **{name: 3, name + '"""': np.negative}).tolist() == [46]


def test_the_source_stands_alone_and_bad_calls_are_named():
    death = spec(PURE_DEATH, COUNTS)
    assert "mkc_symbolic" not in source(death) and "sympy" not in source(death, "torch")
    loss = lambdify(death)
    for call, message in [
        (lambda: loss([1], r=1), "lacks a value for 'u'"),
        (lambda: loss([1], r=1, u=1, w=2), "nothing named 'w'"),
        (lambda: loss([[1, 2]], r=1, u=1), r"shape \(1, 2\)"),
        (lambda: loss([1], r=[1, 2], u=1), "one number"),
        (lambda: source(death, "tensorflow"), "'numpy', 'torch' or 'jax'"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


SPECIAL = [
    sp.harmonic(k + 1) + sp.beta(a, a + 2) + sp.rf(a, a + 1) + sp.ff(a + 3, a) + sp.factorial(a),
    sp.uppergamma(a, a + 1) + sp.lowergamma(a + 1, a) + sp.expint(a, 2 * a),
    sp.zeta(a + 1, a) + sp.polylog(a, -a / 4) + sp.besselk(a, a + 1) + sp.besseli(a, 2 * a),
    sp.gamma(-a) + sp.gamma(-a - 1) + sp.sinh(a) + sp.sign(1 - a) + sp.Heaviside(a - 1) + sp.cot(a),
    (1 - a) ** 9 + (1 - a) ** (k + 1) + sp.binomial(k, 4 - k) - sp.Rational(10) ** 40 * exp(-60 * a),
    sp.Product(j - a, (j, 0, 4))
    + sp.Sum(a**j * (j + 1), (j, -oo, 3))
    + sp.Sum(sp.ceiling(j / 3) / a**j, (j, 2, 30000)),
    sp.Sum((-2) ** j / (3 * a) ** j, (j, 1, oo)) + log(2 - sp.erfc(a)) + log(1 - sp.erf(9 * a)),
]


@pytest.mark.parametrize("expr", SPECIAL, ids=range(len(SPECIAL)))
def test_functions_that_are_written_with_others(expr):
    def written_out(total):
        ((_, lo, hi),) = total.limits
        return sp.Add(*(total.function.xreplace({j: sp.Integer(n)}) for n in range(max(lo, -80), min(hi, 80) + 1)))

    at = expr.xreplace({a: sp.Rational(3, 2), k: sp.Integer(3)})
    expected = float(sp.re(at.xreplace({total: written_out(total) for total in at.atoms(sp.Sum)}).doit().evalf(30)))
    assert lambdify(spec(expr, COUNTS))([3], a=1.5) == pytest.approx([expected], rel=1e-8)


def test_draws_from_an_interval_and_a_shifted_normal():
    noise = gaussian(y - 1) * gaussian(z - 2 * y + 5) * gaussian(w + 2, 4)
    total = sp.Integral(whole(noise * (a * z + w + v**2), y, z, w), (v, 1, 3))
    assert lambdify(spec(total, LINE))([0.0], a=2.0) == pytest.approx([2 * (-6 - 2) + 26 / 3], rel=2e-3)
