"""A few rows with the mean and covariance of many, on which a loss that is quadratic in the data has the same mean.

They come from a QR factorisation. The Gram matrix would serve too, but it squares the rounding of data far from 0.
"""

import math

import numpy as np
import sympy as sp

from ..terms import Int, Line, free
from .lowered.lowering import Lowering
from .lowered.nodes import Coordinate, branches
from .runtime.aliases import Array


def is_quadratic_in_data(term: sp.Expr, lowering: Lowering) -> bool:
    """Whether its code is also right for such rows, which may be off the supports."""
    variables, entries = lowering.variables.keys(), [support.entry for support in lowering.variables.values()]
    is_unsigned = all(entry.space == Line for entry in entries)  # a known sign may be used beside an exponential

    def degree(expr: sp.Basic) -> float:
        if not free(expr) & variables:
            is_plain = not expr.has(sp.Function) and all(p.exp.is_Number and abs(p.exp) < 5 for p in expr.atoms(sp.Pow))
            return 0 if is_unsigned or is_plain else math.inf
        if expr in variables or (isinstance(expr, Coordinate) and not free(expr.args[1]) & variables):
            return 1
        if expr.is_Add or expr.is_Mul:
            return (max if expr.is_Add else sum)(map(degree, expr.args))
        if expr.is_Pow and expr.exp == 2:
            return 2 * degree(expr.base)
        if isinstance(expr, Int) and expr.space.is_finite_set and not free(expr.space) & variables:
            return degree(expr.body)
        if branches(expr) and not any(free(condition) & variables for _, condition in branches(expr)):
            return max(degree(value) for value, _ in branches(expr))
        return math.inf

    states = [state for entry in entries if entry.space.is_finite_set for state in entry.space.args]
    are_kept = all(state.is_Integer for state in states) and not any(entry.period for entry in entries)  # as they are
    return are_kept and degree(term) <= 2


def with_the_same_moments(rows: Array, weights: Array) -> Array:
    """One more row than there are columns, of equal weight: the corners of a simplex around the mean."""
    count, mean = rows.shape[1] + 1, weights @ rows / weights.sum()
    root: Array = np.linalg.qr((rows - mean) * np.sqrt(weights / weights.sum())[:, None], mode="r")
    # A reflection that takes the last axis to the diagonal makes the rows of the root add up to 0.
    normal = np.full(count, count**-0.5) - np.eye(1, count, count - 1)[0]
    root = np.vstack([root, np.zeros_like(mean)])
    return mean + math.sqrt(count) * (root - np.outer(normal, normal @ root) * (2 / (normal @ normal)))
