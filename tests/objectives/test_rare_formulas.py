"""The formulas of ``derive`` and ``contraction`` that random models seldom reach, so that no sign in them is free."""

from functools import partial
from random import Random

import numpy as np
import pytest
import sympy as sp
from sympy import Mod, Piecewise, Rational, Reals, Sum, exp, pi

import mkc_symbolic as mkc
from mkc_symbolic.analysis.context import Context
from mkc_symbolic.analysis.forms.logarithms import Logarithms
from mkc_symbolic.analysis.forms.shortest import _with_fewer_signs
from mkc_symbolic.derivation.derivatives import derivative
from mkc_symbolic.export.lowered.differentiation import differentiate
from mkc_symbolic.objectives.statistics.estimator import _by_lambert
from mkc_symbolic.terms import Between, Int, Line
from tests.objectives.brute_force import kl, of_generator, value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
x, m, c = sp.symbols("x m c", real=True)
a, b = sp.symbols("a b", positive=True)
i, k = sp.symbols("i k", integer=True)
d, z = sp.Symbol("d", integer=True, positive=True), sp.IndexedBase("z")


def model(formula, supports):
    return mkc.Density(formula, supports, normalized=False)


def test_a_diffusion_between_abstract_densities():
    p, q = (mkc.Density.abstract(name, {x: Reals}) for name in "pq")
    rate = mkc.contraction(mkc.Diffusion(), p, q)
    for law, mean in (p, 1), (q, 4):
        rate = rate.replace(law.expr.func, sp.Lambda(x, exp(-((x - mean) ** 2) / 2) / sp.sqrt(2 * pi)))
    assert float(mkc.evaluate(rate, 10)) == pytest.approx(3**2 / 2)


def test_jumps_between_abstract_densities():
    p, q = (mkc.Density.abstract(name, {k: sp.Range(3)}) for name in "pq")
    first, second = np.array([0.2, 0.3, 0.5]), np.array([0.6, 0.3, 0.1])
    tables = {p.expr.func: lambda n: first[int(n) % 3], q.expr.func: lambda n: second[int(n) % 3]}
    rate = mkc.contraction(mkc.Jumps([({k: k + 1}, k + 1)]), p, q)
    assert value(rate, tables) == pytest.approx(of_generator(np.diag([1.0, 2.0], 1), first, second))


def test_a_step_costs_nothing_if_both_laws_have_it():
    p, q = (model(Piecewise((1, x < 0), (height, True)), {x: sp.Interval(-1, 1)}) for height in (a, b))
    rate = mkc.contraction(mkc.Diffusion(), p, q)
    assert (rate.subs({a: 2, b: 2}), rate.subs({a: 2, b: 3})) == (0, sp.oo)


def test_an_index_may_start_anywhere():
    spins = {z: mkc.Power(sp.FiniteSet(0, 1), 3)}
    flips = mkc.Jumps([({z[i - 4]: 1 - z[i - 4]}, 1)], over=(i, 6, 7))
    loss = mkc.derive(flips, model(exp(m * (z[1] + 2 * z[2] + 3 * z[3])), spins)).loss
    known = sum(exp(n * m) + n * m for n in (2, 3))
    at = {z: lambda n: 0, m: np.array([0.3, -0.8])}
    assert np.diff(value(loss, at)) == pytest.approx(np.diff(value(known, at)))
    with pytest.raises(mkc.InputError, match="upwards"):
        mkc.Jumps([({z[i]: 1 - z[i]}, 1)], over=(i, 3, 2))


@pytest.mark.parametrize(
    ("energy", "width"),
    [(Sum(z[i] * z[Mod(i + 1, d) + 1] * i, (i, 1, d)), 1), (Sum(z[i] * z[i + 1], (i, 1, d - 1)), 2)],
    ids=["a site of a ring", "two sites of a chain"],
)
def test_blocks_of_sites(energy, width):
    operator = mkc.Average([mkc.Marginalization(drop=[z[k + n] for n in range(width)])], over=(k, 1, d + 1 - width))
    loss = mkc.derive(operator, model(exp(m * energy), {z: mkc.Power(sp.Range(2), d)})).loss
    row, slope = np.array([1, 0, 1, 1, 1]), np.array([0.4, -0.9])

    def at(state):
        return {z: lambda n: state[(int(n) - 1) % 5], d: 5, m: slope}

    def conditional(n):
        others = [np.r_[row[:n], block, row[n + width :]] for block in np.ndindex((2,) * width)]
        return np.log(sum(np.exp(slope * (value(energy, at(one)) - value(energy, at(row)))) for one in others))

    known = np.mean([conditional(n) for n in range(6 - width)], axis=0)
    assert np.diff(value(loss, at(row))) == pytest.approx(np.diff(known))


def test_a_subclass_that_shifts_the_line():
    class HalfShifted(mkc.Operator):
        def apply(self, density):
            return model((density.expr + density.expr.subs(x, x - 1)) / 2, density.supports)

    loss = mkc.derive(HalfShifted(), model(exp(-((x - m) ** 2) / 2), {x: Reals})).loss
    known = sum(sp.log(1 + exp(-((x + step - m) ** 2 - (x - m) ** 2) / 2)) for step in (-1, 1)) / 2
    at = {x: 0.3, m: np.array([0.4, -0.9])}
    assert np.diff(value(loss, at)) == pytest.approx(np.diff(value(known, at)))


@pytest.mark.parametrize("sawtooth", [Mod(x, 1), sp.frac(x)], ids=str)
def test_the_slope_of_a_sawtooth(sawtooth):
    assert derivative(sawtooth**2, x).subs(x, Rational(13, 10)) == Rational(3, 5)


@pytest.mark.parametrize(("scale", "size"), [(exp(c), 1), (exp(-c), 1), (a, 1 / 5**2), (1 / a, 5**2)], ids=str)
def test_the_variance_of_a_scale_under_noise(scale, size):
    """The model is right where its mass is 1, and the mean over the noise is exact."""
    noise, masses = np.array([0.5, 0.5]), np.array([0.2, 0.8])
    operator = mkc.Mixture(mkc.Density.from_table(dict(enumerate(noise)), k), Rational(1, 2))
    objective = mkc.derive(operator, model(scale * 4**k, {k: sp.Range(2)}))
    share = masses / (masses + noise)
    bend, spread = masses @ (1 - share), masses @ (1 - share) ** 2 - (masses @ (1 - share)) ** 2
    assert float(objective.asymptotic_variance()[0]) == pytest.approx(size * spread / bend**2)


def test_an_estimator_on_states_that_are_not_symmetric():
    objective = mkc.derive(mkc.Jumps([({k: 3 - k}, 1)]), model(exp(m * k), {k: sp.FiniteSet(1, 2)}))
    rows = np.array([1, 2, 2, 2])
    (formula,) = objective.estimator().values()
    means = formula.replace(
        lambda node: type(node).__name__ == "Mean", lambda mean: value(mean.args[0], {k: rows}).mean()
    )
    assert float(means) == pytest.approx(np.log(3))


@pytest.mark.parametrize(
    "term",
    [
        sp.Max(m, 2 * m - 1, -3),
        sp.Min(m**2, 1 - m),
        Mod(7, m),
        abs(m - 1) * 2**m,
        sp.besseli(1, m),
        Int(exp(m * x), x, Between(m, m**2 + 1)),
    ],
    ids=str,
)
def test_a_slope_in_a_parameter(term):
    points, step = np.array([-3.7, -0.9, 0.3, 0.8, 2.6]), 1e-6
    known = (value(term, {m: points + step}) - value(term, {m: points - step})) / (2 * step)
    assert value(differentiate(term, m), {m: points}) == pytest.approx(known, rel=1e-5, abs=1e-7)


@pytest.mark.parametrize("seed", seeds(6))
def test_the_logarithm_of_a_product_with_negative_factors(seed):
    random, at = Random(seed), {a: 0.7, m: -1.3, x: 0.4}
    pool = [-1 - a, -a - x**2, a + 1, m, x - 1, m + x, sp.Integer(-2), exp(m)]
    logarithms = Logarithms(Context({x: Line}), lambda term: term.has(a, m))
    for _ in range(8):
        product = sp.Mul(
            *(factor ** random.choice([-3, -1, 1, 1, 2]) for factor in random.sample(pool, random.randint(2, 4)))
        )
        product *= sp.sign(value(product, at))
        assert value(logarithms.of(product), at) == pytest.approx(np.log(value(product, at)))


def test_the_turns_of_an_angle():
    turns = partial(mkc.Circle.period.turns, unit=2 * sp.pi)
    stairs = 2 * pi * sp.floor(x / (2 * pi) + Rational(7, 2))
    assert [turns(term, x) for term in (3 * x, -x + m, x / 2, stairs, x - stairs)] == [3, -1, None, 1, 0]


def test_the_logarithm_of_a_sum_with_a_common_factor():
    total, at = a**3 * exp(m * x) + a**2 * exp(m * x + m) + a**4 * exp(m * x - m), {a: 0.7, m: -1.3, x: 0.4}
    logarithm = Logarithms(Context({x: Line}), lambda term: term.has(a, m)).of(total)
    assert value(logarithm, at) == pytest.approx(np.log(value(total, at)))


def test_a_product_with_its_signs_turned():
    term, at = -3 * a * (a - 1) ** 3 * (m - 1), {a: 0.7, m: -1.3}
    assert value(_with_fewer_signs(term), at) == pytest.approx(value(term, at))


@pytest.mark.parametrize("equation", [(m + 2) * exp(m) - 1, 4 * m * exp(-m) - 1, exp(2 * m) - 3 - m], ids=str)
def test_both_roots_by_lamberts_function(equation):
    roots = [complex(root) for root in _by_lambert(equation, m)]
    assert [abs(complex(equation.subs(m, root))) < 1e-9 for root in roots] == [True, True]
    assert sum(abs(root.imag) < 1e-12 for root in roots) == np.diff(value(equation, {m: np.linspace(-4, 4)}) > 0).sum()


def test_a_large_table_of_computed_floats():
    draws, j = np.random.default_rng(0), sp.Symbol("j", integer=True)
    rows, p, states = draws.dirichlet(np.ones(15), 12), draws.dirichlet(np.ones(12)), np.arange(12)
    operator = mkc.Conditional(mkc.Kernel.from_matrix(rows, j, given=k))
    loss = mkc.derive(operator, model(exp(m * k), {k: sp.Range(12)})).lambdify()
    gaps = []
    for slope in -0.3, 0.2:
        q = np.exp(slope * states) / np.exp(slope * states).sum()
        gaps.append(kl(p, q) - kl(p @ rows, q @ rows) - p @ loss(states, m=slope))
    assert gaps[0] == pytest.approx(gaps[1])
