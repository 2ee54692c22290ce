"""Contractions from their definitions, and values of formulas, in NumPy. Nothing here calls the package."""

import operator
import zlib
from functools import reduce

import numpy as np
import scipy.special
import sympy as sp

FUNCTIONS = {
    **{getattr(sp, name): getattr(np, name) for name in ["exp", "log", "sin", "cos", "sinh", "cosh", "tanh", "sign"]},
    **{sp.Abs: np.abs, sp.floor: np.floor, sp.ceiling: np.ceil, sp.Mod: np.mod, sp.Pow: np.float_power},
    sp.atan: np.arctan,
    **{sp.Lt: np.less, sp.Le: np.less_equal, sp.Gt: np.greater, sp.Ge: np.greater_equal, sp.Not: np.logical_not},
    **{
        sp.Eq: np.isclose,
        sp.KroneckerDelta: lambda a, b: 1.0 * np.isclose(a, b),
        sp.Ne: lambda a, b: ~np.isclose(a, b),
    },
    **{sp.Heaviside: np.heaviside, sp.ITE: np.where, sp.besseli: scipy.special.iv, sp.gamma: scipy.special.gamma},
    **{sp.erf: scipy.special.erf, sp.erfc: scipy.special.erfc, sp.erfi: scipy.special.erfi},
}
FOLDS = {
    **{sp.Add: operator.add, sp.Mul: operator.mul, sp.Max: np.maximum, sp.Min: np.minimum},
    **{sp.And: np.logical_and, sp.Or: np.logical_or},
}


def value(term, at):
    """``at`` has a number or an array for each symbol, and a function for each array or undefined function."""
    with np.errstate(all="ignore"):
        return _value(sp.sympify(term), at)


def _value(term, at):
    if term in at:
        return at[term]
    if term in (sp.true, sp.false):
        return np.bool_(term)
    if isinstance(term, sp.Indexed):
        return at[term.base](*(_value(index, at) for index in term.indices))
    if term.is_Atom:
        return np.float64(term)
    if isinstance(term, sp.Piecewise):
        cases = [(np.asarray(_value(test, at), bool), _value(piece, at)) for piece, test in term.args]
        return reduce(lambda rest, case: np.where(*case, rest), reversed(cases), np.nan)
    if isinstance(term, sp.Sum | sp.Product):
        return _fold(term.function, term.limits, at, isinstance(term, sp.Product))
    if hasattr(term, "space"):
        return _held(term, at)
    parts = [_value(part, at) for part in term.args]
    if term.func in FOLDS:
        return reduce(FOLDS[term.func], parts)
    return (at.get(term.func) or FUNCTIONS[term.func])(*parts)


def _fold(body, limits, at, is_product):
    if not limits:
        return _value(body, at)
    *inner, (index, first, last) = limits
    steps = range(round(float(_value(first, at))), round(float(_value(last, at))) + 1)
    terms = (_fold(body, inner, at | {index: n}, is_product) for n in steps)
    return reduce(operator.mul, terms, 1.0) if is_product else sum(terms, 0.0)


def _held(total, at):
    ends = [_value(end, at) for end in total.space.args]
    if not total.space.is_counting:
        nodes, weights = grid(np.linspace(0, 1, 9))
        length = np.maximum(ends[1] - ends[0], 0)
        points = zip(nodes, weights, strict=True)
        return sum(length * w * _value(total.body, at | {total.var: ends[0] + length * u}) for u, w in points)
    points = np.arange(ends[0], ends[1] + 1) if hasattr(total.space, "lo") else ends
    return sum(_value(total.body, at | {total.var: point}) for point in points)


def array(name, seed):
    """An array of any shape, with unremarkable entries."""

    def entry(*indices):
        phase = sum((n + 1.37) ** 2 * np.asarray(index) for n, index in enumerate(indices))
        return np.sin(zlib.crc32(f"{name} {seed}".encode()) % 97 + phase + 0.3 * phase**2) / 2

    return entry


def grid(breaks, order=12):
    """Gauss's nodes and weights on each cell between the breaks."""
    nodes, weights = np.polynomial.legendre.leggauss(order)
    lo, hi = np.asarray(breaks[:-1], float)[:, None], np.asarray(breaks[1:], float)[:, None]
    return (lo + (hi - lo) * (nodes + 1) / 2).ravel(), ((hi - lo) * weights / 2).ravel()


def kl(p, q):
    return scipy.special.rel_entr(p, q).sum()


def of_map(image, factor, p, q):
    """``image(law, data)`` is the map on vectors of masses."""
    return kl(p, q) - factor * kl(image(p, p), image(q, p))


def of_generator(rates, p, q):
    """-d/dt KL at 0, by the chain rule and the forward equation. No jump goes to a state where q is 0."""
    alive = q > 0
    p, q, rates = p[alive], q[alive], rates[np.ix_(alive, alive)]
    generator = rates - np.diag(rates.sum(1))
    return -((p @ generator) * np.log(p / q) - p / q * (q @ generator)).sum()


def merged(labels):
    """The matrix of the map that keeps only a label of each state."""
    _, cells = np.unique(np.round(1.0 * labels, 9), axis=0, return_inverse=True)
    return np.eye(cells.max() + 1)[cells.ravel()]
