"""Marginals with their arrays whole, against sums over every hidden state in NumPy."""

from itertools import product

import numpy as np
import pytest
import sympy as sp
from scipy.special import logsumexp
from sympy import Product, Sum, exp

import mkc_symbolic as mkc
from tests.objectives.brute_force import array, grid, value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
d, m = sp.symbols("d m", integer=True, positive=True)
i, j, k = sp.symbols("i j k", integer=True)
a, x = sp.symbols("a x", real=True)
v, h, g, W, c = map(sp.IndexedBase, "vhgWc")
SPIN, BIT, RAY = sp.FiniteSet(-1, 1), sp.FiniteSet(0, 1), sp.Interval(0, sp.oo)
COUPLING, SQUARES = Sum(v[i] * W[i, j] * h[j], (i, 1, d), (j, 1, m)), Sum(h[j] ** 2, (j, 1, m))
NODES = {
    sp.Reals: grid(np.linspace(-12, 12, 13)),
    RAY: grid(np.linspace(0, 12, 7)),
    sp.Interval(0, 1): grid([0, 1]),
}
UNITS = [
    (exp(COUPLING + Sum(c[j] * h[j], (j, 1, m))), BIT),
    (exp(Sum(Sum(W[i, j] * (v[i] - a), (i, 1, d)) * (h[j] - c[j]), (j, 1, m))), SPIN),
    (exp(Sum(W[i, j, v[i], h[j]], (i, 1, d), (j, 1, m))), sp.Range(5)),
    (exp(COUPLING - Sum((h[j] - c[j]) ** 2, (j, 1, m)) / 2), sp.Reals),
    (exp(COUPLING - SQUARES / 2), RAY),
    (exp(COUPLING), sp.Interval(0, 1)),
    (exp(COUPLING) * 2 ** Sum(h[j], (j, 1, m)), sp.Range(7)),
    (exp(COUPLING + a * h[1] + Sum(c[j] * h[j + 1], (j, 1, m - 1))), BIT),
    (exp(Sum(W[i, j] * v[i] * h[j], (j, i, m), (i, 1, 2)) + Sum(c[j] * h[m + 1 - j], (j, 1, m))), SPIN),
    (Product(3 + v[i] * h[j] * W[i, j], (i, 1, d), (j, 1, m)), BIT),
    (exp(COUPLING + a * h[1] * h[2]), BIT),
    (exp(COUPLING - Sum(j * h[j] ** 2, (j, 1, m)) / 2), sp.Reals),
    (exp(Sum(W[j, k] * (h[j] + v[1] * h[k]), (k, j + 1, m), (j, 1, m))), BIT),
]


def joint(formula, visible, hidden, sizes=(d, m), **options):
    supports = {v: mkc.Power(visible, sizes[0]), h: mkc.Power(hidden, sizes[1])}
    return mkc.Density(formula.subs(dict(zip((d, m), sizes, strict=True))), supports, normalized=False, **options)


def pseudo(length):
    return mkc.Average([mkc.Marginalization(drop=[v[k]])], over=(k, 1, length))


def reader(row):
    return lambda at: row[int(at) - 1]


@pytest.mark.parametrize("seed", seeds(len(UNITS)))
def test_the_marginal_is_the_sum_over_all_hidden_states(seed):
    (formula, support), row = UNITS[seed % len(UNITS)], np.random.default_rng(seed).integers(0, 3, 3)
    sizes = (d, 2) if formula.has(h[2]) else [(d, m), (3, 2)][seed // len(UNITS) % 2]
    marginal = mkc.Marginalization(keep=[v])(joint(formula, sp.Range(3), support, sizes))
    points, weights = NODES.get(support) or (np.array(list(support), float), np.ones(len(support)))
    at = {d: 3, m: 2, a: 0.3, W: array("W", seed), c: array("c", seed), v: reader(row)}
    known = weights @ value(formula, at | {h: reader([points[:, None], points])}) @ weights
    assert value(marginal.expr, at) == pytest.approx(known) and marginal.variables == (v,)


def test_poisson_units_and_a_latent_scale_close():
    counts = joint(exp(COUPLING) / Product(sp.factorial(h[j]), (j, 1, m)), SPIN, sp.Naturals0)
    at = {d: 2, m: 3, W: array("W", 0), v: reader([1, -1])}
    fields = np.array([1, -1]) @ at[W](*np.mgrid[1:3, 1:4])
    assert value(mkc.Marginalization(drop=[h])(counts).expr, at) == pytest.approx(np.exp(np.exp(fields).sum()))
    scaled = x * exp(-x * (1 + Sum((v[i] - c[i]) ** 2, (i, 1, d))))
    student = mkc.Marginalization(drop=[x])(mkc.Density(scaled, {v: mkc.Power(sp.Reals, d), x: RAY}, False))
    assert value(student.expr, at | {c: reader([3, 0])}) == pytest.approx(1 / 36)


def test_two_hidden_vectors_that_share_their_units():
    energy = Sum(v[i] * W[i, j] * h[j] * g[j], (i, 1, d), (j, 1, m)) - SQUARES / 2
    supports = {v: mkc.Power(SPIN, d), g: mkc.Power(BIT, m), h: mkc.Power(sp.Reals, m)}
    marginal = mkc.Marginalization(drop=[g, h])(mkc.Density(exp(energy), supports, False))
    at = {d: 2, m: 3, W: array("W", 0), v: reader([1, -1])}
    fields = np.array([1, -1]) @ at[W](*np.mgrid[1:3, 1:4])
    assert value(marginal.expr, at) == pytest.approx(np.prod(np.sqrt(2 * np.pi) * (1 + np.exp(fields**2 / 2))))


def in_matrices(rows, columns):
    seen, units, weights = (sp.MatrixSymbol(*one) for one in (("v", rows, 1), ("h", columns, 1), ("W", rows, columns)))
    density = mkc.Density(
        exp(seen.T * weights * units), {seen: mkc.Power(SPIN, rows), units: mkc.Power(BIT, columns)}, False
    )
    operator = mkc.Average([mkc.Marginalization(drop=[seen[k, 0]])], over=(k, 0, rows - 1))
    return operator, mkc.Marginalization(drop=[units])(density)


@pytest.mark.parametrize("sizes", [(d, m), (3, 2)], ids=str)
@pytest.mark.parametrize("is_matrix", [False, True])
def test_a_restricted_boltzmann_machine(sizes, is_matrix):
    marginal = mkc.Marginalization(drop=[h])(joint(exp(COUPLING), SPIN, BIT, sizes))
    objective = mkc.derive(*(in_matrices(*sizes) if is_matrix else (pseudo(sizes[0]), marginal)))
    weights = np.array([[0.5, -1], [0.25, 0.75], [-0.5, 0.5]])
    assert objective.lambdify()([[1, -1, 1]], W=weights) == pytest.approx([1.039569], abs=1e-6)
    assert [one.name for one in objective.parameters] == ["W"] and sp.count_ops(objective.loss) < 60


def test_an_axis_of_hidden_states_starts_at_the_lowest():
    objective = mkc.derive(pseudo(d), mkc.Marginalization(drop=[h])(joint(UNITS[2][0], BIT, sp.Range(5))))
    table, row = np.random.default_rng(0).normal(size=(3, 2, 2, 5)), [1, 0, 1]

    def energy(row):
        return logsumexp(
            [
                table[range(3), 0, row, s].sum() + table[range(3), 1, row, t].sum()
                for s, t in product(range(5), repeat=2)
            ]
        )

    flipped = ([*row[:n], 1 - row[n], *row[n + 1 :]] for n in range(3))
    known = np.mean([np.logaddexp(0, energy(other) - energy(row)) for other in flipped])
    assert objective.lambdify()([row], W=table) == pytest.approx([known])


def test_a_fit_needs_no_column_of_hidden_units():
    objective = mkc.derive(pseudo(d), mkc.Marginalization(drop=[h])(joint(exp(COUPLING), SPIN, SPIN)))
    truth, states = np.array([[0.9], [-0.5], [0.7], [0.3]]), np.array(list(product([-1, 1], repeat=4)))
    fit = objective.fit(states, weights=np.cosh(states @ truth)[:, 0], start={W: truth + 0.2})
    assert fit.params[W] == pytest.approx(truth, abs=1e-5)
    assert "product of the sums" in str(objective.derivation) and "h summed out" in " ".join(
        objective.derivation.unchecked
    )
    assert objective.strict.status == "proved" and "different joints" in objective.strict.reason


def test_the_number_of_units_is_no_parameter():
    density = mkc.Density(exp(-(x**2) + a * x * Sum(h[j], (j, 1, m))), {x: sp.Reals, h: mkc.Power(BIT, m)}, False)
    assert mkc.derive(mkc.Diffusion(), mkc.Marginalization(drop=[h])(density)).parameters == (a,)


@pytest.mark.parametrize(
    ("extra", "support", "sizes", "cause"),
    [
        (a * Sum(h[j] * h[j + 1], (j, 1, m - 1)), BIT, (d, m), "does not factorise"),
        (a * Sum(h[j], (j, 1, m)) ** 2, BIT, (30, 20), "does not factorise"),
        (a * Sum(h[j] * h[j + 1], (j, 1, m - 1)) - SQUARES, sp.Reals, (d, m), "does not factorise"),
        (-Sum(c[j] * h[j], (j, 1, m)), RAY, (d, m), "finite only where"),
    ],
)
def test_what_cannot_be_summed_is_refused(extra, support, sizes, cause):
    with pytest.raises(mkc.InputError, match=cause):
        mkc.derive(pseudo(sizes[0]), mkc.Marginalization(drop=[h])(joint(exp(COUPLING + extra), SPIN, support, sizes)))
