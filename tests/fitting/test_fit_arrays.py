"""A fit keeps an array whole. Its slopes, and the entries that it holds, against the same loss in scalars."""

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify
from mkc_symbolic.fitting import fit
from mkc_symbolic.fitting.problem.gradient import gradient
from mkc_symbolic.fitting.problem.unknowns import Unknowns
from mkc_symbolic.terms import Int
from tests.objectives.hand_specs import LINE, d, heat, i, j, spec, x, y

pytestmark = [
    pytest.mark.usefixtures("here"),
    pytest.mark.filterwarnings("ignore::mkc_symbolic.fitting.result.FitWarning"),
]
z, A, h, f = *map(sp.IndexedBase, "zAh"), sp.Function("f")
Sum, SITES = sp.Sum, (i, 1, d)
TERMS = {  # at site i, and how many entries the sum over sites holds when d = 3
    "triangle": (sp.log(1 + sp.exp(z[i] * (h[i] + Sum(A[i, j] * z[j], (j, i + 1, d))))), 6),
    "no diagonal": (sp.sin(Sum((1 - sp.KroneckerDelta(i, j)) * A[i, j] * z[j], (j, 1, d))), 6),
    "by cases": (Sum(sp.Piecewise((A[i, j] ** 2 * z[j], j < i), (0, True)), (j, 1, d)), 3),
    "ring": (sp.exp(A[i, sp.Mod(i, d) + 1] * z[i] + A[i, i]), 6),
    "table": (sp.cos(A[i, z[i]] + h[d + 1 - i]), 12),
    "product": (sp.Product(2 + sp.sin(A[j, i] * z[j]), (j, 1, i)), 6),
    "integral": (sp.log(sp.Integral(sp.exp(h[i] * y * z[i] - y**4), (y, -sp.oo, sp.oo))), 3),
    "step": (Sum(sp.Piecewise((z[j], z[j] > A[i, j]), (0, True)), (j, i, d)), 6),
    "callable": (f(Sum(A[i, j] * z[j], (j, 1, i))), 6),
}


@pytest.mark.parametrize("case", TERMS)
def test_slopes_by_array_are_the_differences_of_the_loss(case):
    (term, count), rng = TERMS[case], np.random.default_rng(0)
    loss, fixed = spec(Sum(term, SITES), {z: mkc.Power(sp.Range(3), d)}), {f: np.tanh} if term.has(f) else {}
    problem, exported = Unknowns(loss, fixed, 3), lambdify(loss)
    assert len(problem.entries) == count and problem.loss.has(Int)
    rows, theta = rng.integers(3, size=(5, 3)).astype(float), rng.normal(size=count)

    def at(theta):
        return exported(rows, **{p.name: value for p, value in (problem.by_parameter(theta) | fixed).items()})

    expected = [at(theta), *((at(theta + step) - at(theta - step)) / 2e-5 for step in 1e-5 * np.eye(count))]
    scores = problem.scores(problem.loss, gradient(problem.loss, problem))
    assert scores(theta, rows) == pytest.approx(np.array(expected), abs=1e-6)


def test_a_regression_on_an_array_with_a_bound_on_one_entry():
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(60, 3)) * [1e-6, 1, 1e6]
    outputs = inputs @ [1e6, -2, 3e-6] + rng.normal(size=60)
    square, supports = (y - Sum(h[i] * z[i], SITES)) ** 2, {z: mkc.Power(sp.Reals, d), y: sp.Reals}
    for where, columns in (sp.true, [0, 1, 2]), (h[2] >= 0, [0, 2]):
        result = fit(spec(square, supports, sp.exp(-square - Sum(z[i] ** 2, SITES)), where), {z: inputs, y: outputs})
        expected = np.linalg.solve(inputs[:, columns].T @ inputs[:, columns], outputs @ inputs[:, columns])
        assert result.params[h][columns] == pytest.approx(expected, rel=1e-8, abs=0)
    assert result.params[h][1] == 0 and "boundary of what is allowed for h[2]" in result.warnings[0]


def test_a_polynomial_with_an_array_for_its_coefficients_may_have_no_mass():
    energy, rows = Sum(h[j] * x ** (2 * j), (j, 1, 2)), np.random.default_rng(0).standard_t(3, 500)
    result = fit(spec(heat(-energy, x), LINE, sp.exp(-energy)), rows)
    assert result.params[h][1] < 0 and "Z is infinite" in result.warnings[0]
