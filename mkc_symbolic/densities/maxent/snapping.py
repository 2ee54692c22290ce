"""Means that were computed in floating point, moved onto the face or the linear relation that they just miss."""

from dataclasses import replace

import sympy as sp

from ...supports.period import Numbers
from .faces import guessed_face, real_rows, unit_rows
from .moments import MomentProblem

_RANK = 1e-10  # below it, a difference of two states is taken to be a combination of the others


def snapped(problem: MomentProblem, generously: bool) -> MomentProblem:
    """Only the last bits of a mean are changed, unless ``generously``, which is for means that no law has."""
    if not problem.rounding.tolerance or problem.parameters or not problem.features:
        return problem
    import numpy as np

    rows = real_rows(problem)
    array, sizes = np.array(list(rows.values()), float), np.abs(np.array(problem.moments, float))
    if not rows or not np.isfinite(array).all() or not np.isfinite(sizes).all():
        return problem
    loose = float(problem.rounding.tolerance)
    share = loose if generously else float(problem.rounding.last_bits)
    sizes = sizes + np.median(np.abs(array), axis=0) * generously
    array[np.abs(array) <= share * sizes] = 0
    face = guessed_face(dict(zip(rows, array.tolist(), strict=True)), reach=0.1 / loose)
    if not face:
        return problem
    moments, slack = _on_their_span([rows[state] for state in face], problem.moments, sizes)
    if len(face) == len(rows):  # the features are dependent, and no law has means that miss their relation
        share = loose
    moves = [new - old for new, old in zip(moments, problem.moments, strict=True)]
    if all(move == 0 for move in moves) or any(abs(m) > share * s for m, s in zip(moves, slack, strict=True)):
        return problem
    return replace(problem, moments=moments)


def _on_their_span(
    rows: list[list[sp.Expr]], moments: tuple[sp.Expr, ...], sizes: Numbers
) -> tuple[tuple[sp.Expr, ...], list[float]]:
    """The means of some signed mixture of these states, keeping as many as can be kept; and how each inherits error."""
    from scipy.linalg import qr

    first = min(rows, key=lambda row: sum(abs(float(entry)) for entry in row))
    steps = [[entry - start for entry, start in zip(row, first, strict=True)] for row in rows]
    triangle, order = qr(unit_rows(steps).T, mode="r", pivoting=True)
    spanning = [steps[n] for n, size in zip(order, triangle.diagonal(), strict=False) if abs(size) > _RANK]
    if len(spanning) == len(moments):
        return moments, list(sizes)
    reduced, kept = sp.Matrix(spanning or [[0] * len(moments)]).rref()
    weights = [{place: reduced[n, j] for n, place in enumerate(kept)} for j in range(len(moments))]
    return (
        tuple(m + first[j] - sum(w * first[p] for p, w in weights[j].items()) for j, m in enumerate(moments)),
        [size + sum(abs(float(w)) * sizes[p] for p, w in weights[j].items()) for j, size in enumerate(sizes)],
    )
