"""Array models whose losses are written by hand, with the same losses in NumPy."""

from importlib.resources import files

import numpy as np
import sympy as sp
from scipy import optimize, special

import mkc_symbolic as mkc
from mkc_symbolic.densities.density import assemble
from mkc_symbolic.densities.law import rebuilt
from mkc_symbolic.derivation.loss import Loss
from mkc_symbolic.derivation.model import ModelSpec
from mkc_symbolic.notation import without_structure
from mkc_symbolic.verdict import Verdict

i, j, k, a = sp.symbols("i j k a", integer=True)
d, m = sp.symbols("d m", integer=True, positive=True)
x, z, J, K, W, h, w = map(sp.IndexedBase, "xzJKWhw")
y, c = sp.symbols("y c", real=True)
Sum, exp, log = sp.Sum, sp.exp, sp.log
SPINS, SPACE = {x: mkc.Power(sp.FiniteSet(-1, 1), d)}, {x: mkc.Power(sp.Reals, d)}


def by_hand(term, formula, supports, given=None, where=sp.true):
    density = rebuilt(assemble(formula, supports, False, where, Verdict("unknown", "by hand")), given=given or {})
    return Loss(term, ModelSpec.of(density, density.parameters, term), without_structure(where))


def marks():
    with (files("mkc_symbolic.report.tutorials") / "data/exam_marks.csv").open() as text:
        raw = np.loadtxt(text, delimiter=",", skiprows=1)
    return (raw - raw.mean(0)) / raw.std(0)


def ising(couplings=J):
    field = h[i] + Sum(couplings[i, j] * x[j], (j, i + 1, d)) + Sum(couplings[k, i] * x[k], (k, 1, i - 1))
    energy = Sum(couplings[i, j] * x[i] * x[j], (j, i + 1, d), (i, 1, d)) + Sum(h[i] * x[i], (i, 1, d))
    return by_hand(Sum(log(1 + exp(-2 * x[i] * field)), (i, 1, d)) / d, exp(energy), SPINS)


def gaussian(structure=sp.Q.symmetric, point=x.__getitem__):
    term = Sum(Sum(K[i, j] * point(j), (j, 1, d)) ** 2 / 2 - K[i, i], (i, 1, d))
    energy = Sum(K[i, j] * point(i) * point(j), (j, 1, d), (i, 1, d)) / 2
    return by_hand(term, exp(-energy), SPACE, where=structure(K))


def potts(states):
    def field(state):
        return Sum(K[i, j, state, x[j]], (j, i + 1, d)) + Sum(K[k, i, x[k], state], (k, 1, i - 1))

    term = Sum(log(Sum(exp(field(a)), (a, 0, states - 1))) - field(x[i]), (i, 1, d)) / d
    energy = Sum(K[i, j, x[i], x[j]], (j, i + 1, d), (i, 1, d))
    return by_hand(term, exp(energy), {x: mkc.Power(sp.Range(states), d)})


ISING, GAUSSIAN, DEFINITE = ising(), gaussian(), gaussian(sp.Q.positive_definite)
LINE, INPUTS = c + Sum(w[j] * z[j], (j, 1, m)), {z: mkc.Power(sp.Reals, m)}
LOGISTIC = by_hand(log(1 + exp(LINE)) - y * LINE, exp(y * LINE), {y: sp.FiniteSet(0, 1)}, INPUTS)


def ising_design(rows):
    """For each row and site, the slopes of its margin in the couplings above the diagonal and then in the fields."""
    count, sites = rows.shape
    first, second = np.triu_indices(sites, 1)
    touches = (first == np.arange(sites)[:, None]) | (second == np.arange(sites)[:, None])
    pairs = (rows[:, first] * rows[:, second])[:, None] * touches
    return 2 * np.concatenate([pairs, rows[:, None] * np.eye(sites)], axis=2).reshape(count, sites, -1)


def logistic_parts(design, theta, l2=0.0):
    """Each row's gradient and Hessian weights, for a mean of logistic losses with these margins."""
    wrong = special.expit(-design @ theta)
    return -np.einsum("nsp,ns->np", design, wrong) / design.shape[1] + 2 * l2 * theta, wrong * (1 - wrong)


def logistic_sandwich(design, l2=0.0, weights=None, groups=None):
    """The estimate by Newton's method, and its covariance."""
    count, sites, size = design.shape
    weights, theta = np.ones(count) if weights is None else weights, np.zeros(size)
    shares, flat = weights / weights.sum(), design.reshape(-1, size)
    for _ in range(12):
        scores, bends = logistic_parts(design, theta, l2)
        hessian = flat.T * (bends * shares[:, None]).ravel() @ flat / sites + 2 * l2 * np.eye(size)
        theta = theta - np.linalg.solve(hessian, shares @ scores)
    if groups is None:
        middle = scores.T * shares @ scores / weights.sum()
    else:
        sums = np.array([shares[groups == label] @ scores[groups == label] for label in set(groups)])
        middle = sums.T @ sums
    return theta, np.linalg.inv(hessian) @ middle @ np.linalg.inv(hessian)


def spins(rng, count, sites):
    return np.sign(rng.normal(size=(count, sites)) + 0.5 * rng.normal(size=(count, 1)) + 0.2)


def correlated(rng, count, size):
    rows = rng.normal(size=(count, size))
    return rows + 0.5 * np.roll(rows, 1, axis=1)


def least(function, start):
    return optimize.minimize(function, start, method="BFGS", jac="3-point", options={"gtol": 1e-10})
