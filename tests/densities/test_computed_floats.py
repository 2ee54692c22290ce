"""Floats as a program computes them, the laws of ``sympy.stats``, and numbers too long to print."""

import numpy as np
import pytest
import scipy.stats as ss
import sympy as sp
import sympy.stats as st
from sympy import Eq, Interval, Piecewise, Rational, Reals, exp

import mkc_symbolic as mkc
from mkc_symbolic import Density, InputError, Kernel, entropy, evaluate, kl

pytestmark = pytest.mark.usefixtures("here")
x, y = sp.symbols("x y", real=True)
j, k = sp.symbols("j k", integer=True)
a, b = sp.symbols("a b", positive=True)
UNIT, VAST, ROOT = {x: Interval(0, 1)}, sp.Integer(10) ** 5000, np.sqrt(2 * np.pi)


def table(*masses):
    return Density.from_table(dict(enumerate(masses)), k)


def test_a_computed_constant_becomes_the_exact_one():
    exact = Density(exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi), {x: Reals})
    assert kl(Density(exp(-(x**2) / 2) / ROOT, {x: Reals}), exact) == 0
    assert Kernel(exp(-((y - x) ** 2) / 2) / ROOT, {y: Reals}, given={x: Reals}).expr.subs(x, y) == exact.expr.subs(
        x, 0
    )


def test_a_histogram():
    heights, edges = np.histogram(np.random.default_rng(0).normal(size=500), bins=8, density=True)
    formula = Piecewise(*zip(heights, [*(x < edge for edge in edges[1:-1]), True], strict=True))
    value = evaluate(entropy(Density(formula, {x: Interval(edges[0], edges[-1])})))
    assert float(value) == pytest.approx(ss.rv_histogram((heights, edges), density=True).entropy())


def test_each_row_of_a_kernel_is_rescaled():
    kernel = Kernel(Piecewise((0.1 * 3, Eq(j, k)), (0.35, True)), {j: sp.Range(3)}, given={k: sp.Range(3)})
    assert sum(kernel.expr.subs({j: n, k: 1}) for n in range(3)) == 1
    kernel = Kernel.from_matrix(np.float32([[1, 1, 1], [1, 2, 4]]) / np.float32([[3], [7]]), j, given=k)
    assert [sum(kernel.expr.subs({j: n, k: row}) for n in range(3)) for row in (0, 1)] == [1, 1]


def test_a_remainder_just_below_zero():
    assert kl(table(0.9, 0.1, 1 - 0.9 - 0.1), table(0.9, 0.1)) == 0


@pytest.mark.parametrize(
    "build",
    [
        lambda: table(0.333333, 0.333333, 0.333333),
        lambda: table(Rational(1, 2), Rational(1, 2) + Rational(1, 10**20)),
        lambda: table(0.5, Rational(1, 2) + Rational(1, 10**20)),
        lambda: Density(0.39894 * exp(-(x**2) / 2), {x: Reals}),
        lambda: Density(exp(-(x**2) / (2 * a)) / ROOT, {x: Reals}),
        lambda: Density(VAST, UNIT),
    ],
)
def test_a_mass_that_is_really_off_is_refused(build):
    with pytest.raises(InputError, match="has mass"):
        build()


@pytest.mark.parametrize(
    ("law", "reference"),
    [
        (st.Poisson("X", 2.7), ss.poisson(2.7)),
        (st.Gamma("X", 2.6456789123, 24.0), ss.gamma(2.6456789123, scale=24)),
        (st.StudentT("X", 3), ss.t(3)),
        (st.NegativeBinomial("X", 3, Rational(1, 2)), ss.nbinom(3, 0.5)),
        (st.Kumaraswamy("X", 1, 2.5), ss.beta(1, 2.5)),
        (st.Frechet("X", 2.5, 1, -3), ss.invweibull(2.5)),
        (st.FDistribution("X", 3, 5), ss.f(3, 5)),
        (st.LogLogistic("X", 0.72, 2.3456789012345), ss.fisk(2.3456789012345, scale=0.72)),
        (st.UniformSum("X", 2), ss.triang(0.5, scale=2)),
        (st.Trapezoidal("X", 0, 0, 1, 2), ss.trapezoid(0, 0.5, scale=2)),
        (st.Skellam("X", 0, 1.5), ss.poisson(1.5)),
        (st.Geometric("X", 1), ss.randint(1, 2)),
        (st.Binomial("X", 3, 0.3, 1, 1), ss.randint(3, 4)),
        (st.ContinuousRV(x, exp(-(x**2) / 2) / ROOT), ss.norm()),
    ],
    ids=lambda one: type(one.pspace.distribution).__name__ if hasattr(one, "pspace") else "",
)
def test_laws_of_sympy_stats(law, reference):
    assert float(evaluate(1 + entropy(Density.from_stats(law)), 10)) == pytest.approx(1 + reference.entropy())


def test_a_symbolic_law_keeps_its_own_restriction():
    value = evaluate(entropy(Density.from_stats(st.Zeta("X", a))), 10, at={a: 5})
    assert float(value) == pytest.approx(ss.zipf(5).entropy())


def test_a_branch_under_a_sum_keeps_its_index_bound():
    ramps = sp.Sum(Piecewise((1, x > j), (0, True)), (j, 0, k))
    value = entropy(Density(ramps, {x: Interval(0, 2)}, normalized=False, where=k > 0))
    assert float(evaluate(value, 10, at={k: 1})) == pytest.approx(ss.entropy([1, 2]))


@pytest.mark.parametrize(
    "build",
    [
        lambda: Density(1, {x: [0, VAST]}),
        lambda: Density(1, {a: Interval(-VAST, 0)}),
        lambda: Density.from_table({(VAST, 1): 1}, k),
        lambda: Kernel.from_matrix([[VAST, 1]], j, given=k),
        lambda: mkc.Power(Reals, -VAST),
        lambda: mkc.f_divergence(sp.Lambda(x, VAST * x), Density(1, UNIT), Density(2 * x, UNIT)),
        lambda: mkc.maximum_entropy({x: sp.Range(3)}, {x: VAST}),
        lambda: evaluate(1, 10**5000),
    ],
)
def test_a_vast_number_is_abridged_in_an_error(build):
    with pytest.raises(InputError, match=r"1\.0e\+5000"):
        build()


def test_a_vast_number_is_abridged_in_a_repr():
    law = Density(1 / VAST, {x: Interval(0, VAST)})
    assert "1.0e+5000" in repr(law)
    assert "1.0e+5000" in law._repr_latex_()


@pytest.mark.parametrize("law", [st.Gamma("G", 1e6, 2), st.Beta("B", 3, 1e18), st.Binomial("N", 10**5, 0.3)])
def test_a_factorial_too_long_to_write_is_refused_at_once(law):
    with pytest.raises(InputError, match="Use a symbol"):
        Density.from_stats(law)


def test_a_large_scale_is_no_factorial():
    assert float(evaluate(entropy(Density.from_stats(st.Gamma("G", 2, 1e6))))) == pytest.approx(15.3927262)
