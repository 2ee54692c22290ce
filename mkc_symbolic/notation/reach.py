"""How far the indices of each array run, as far as the ends of the sums show it for certain."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

import sympy as sp

from ..errors import InputError
from .entries import matrix_of, shape_text

Ends: TypeAlias = Mapping[sp.Expr, tuple[sp.Expr, sp.Expr]]  # the first and last value of an index or a variable


def entries_in(term: sp.Basic, ends: Ends) -> Iterator[tuple[sp.Indexed, Ends]]:
    """Each entry that no case guards, with the ranges around it."""
    if isinstance(term, sp.Indexed):
        yield term, ends
    if isinstance(term, sp.Sum | sp.Product):
        ends = {**ends, **{index: (first, last) for index, first, last in term.limits}}
    if not isinstance(term, sp.Piecewise) and not (term.is_Mul and any(_is_a_guard(one, ends) for one in term.args)):
        for part in term.args:
            yield from entries_in(part, ends)


def _is_a_guard(factor: sp.Expr, ends: Ends) -> bool:
    """Whether it may be 0 at an end of a range, as i - 1 is beside x[i - 1]."""
    if factor.has(sp.Indexed) or not (indices := factor.free_symbols & ends.keys()):
        return False
    is_switch = factor.has(sp.Piecewise, sp.KroneckerDelta, sp.Heaviside)
    return is_switch or any(factor.xreplace({index: end}) == 0 for index in indices for end in ends[index])


def reached(index: sp.Expr, ends: Ends) -> list[sp.Expr]:
    """Values that an index takes, among them its least and its greatest if it is linear in fixed ranges."""
    moving = index.base if isinstance(index, sp.Indexed) else next(iter(index.free_symbols & ends.keys()), None)
    if moving is None:
        return [index]
    is_bare = index == moving or isinstance(index, sp.Indexed)
    tied = {one for one, pair in ends.items() if sp.Tuple(*pair).has(*ends)}
    # Around a range that may be empty, an index need not take its own ends.
    if moving not in ends or (tied and not (is_bare and moving in tied)):
        return []
    values = (end if is_bare else index.xreplace({moving: end}) for end in ends[moving] if not end.is_infinite)
    others = {one: pair for one, pair in ends.items() if one != moving}
    corners = (found for value in values for found in ([value] if is_bare else reached(value, others)))
    return [value for value in corners if not value.has(*ends)]


def is_never_negative(term: sp.Expr, ends: Ends) -> bool:
    """Whether that is evident. An index may be in the ends of those after it."""
    for index, (first, last) in reversed(list(ends.items())):
        if not (slope := sp.expand(term).diff(index)).is_Integer:
            return False
        term = term.xreplace({index: first if slope > 0 else last})
    return bool(sp.expand(term).is_nonnegative)


def require_in_range(terms: list[tuple[sp.Basic, Ends]], lengths: Mapping[sp.IndexedBase, sp.Expr]) -> None:
    """Refuse an index past an end of a matrix, or of one of these vectors, which may count from 0 or from 1."""
    seen: dict[sp.IndexedBase, list[sp.Expr]] = {}
    for entry in (one for term, _ in terms for one in term.atoms(sp.Indexed) if one.base in lengths and one.rank > 1):
        raise InputError(
            f"{entry} has {entry.rank} indices, but {entry.base} is a vector, with one. Read a grid of width w in "
            f"rows, as {entry.base}[w*i + j], with i and j counted from 0"
        )
    for entry, ends in (found for term, outer in terms if term.has(sp.Indexed) for found in entries_in(term, outer)):
        if (matrix := matrix_of(entry.base)) is not None:
            for index, size in zip(entry.indices, matrix.shape, strict=False):
                if (value := _outside(reached(index, ends), sp.S.Zero, size)) is not None:
                    raise InputError(
                        f"an index of {matrix} reaches {value}, but its shape is {shape_text(matrix)}, "
                        "and the entries of a MatrixSymbol count from 0"
                    )
        elif entry.base in lengths:
            seen.setdefault(entry.base, []).extend(reached(entry.indices[0], ends))
    for vector, values in seen.items():
        first, length = sp.Integer(0 not in values), lengths[vector]
        if (value := _outside(values, first, length)) is not None:
            raise InputError(
                f"{vector[value]} is not among the coordinates {vector[first]} to {vector[first + length - 1]}: "
                f"the vector has length {length}, so that is not a coordinate"
            )


def _outside(values: list[sp.Expr], first: sp.Expr, length: sp.Expr) -> sp.Expr | None:
    gaps = ((value, gap) for value in values for gap in (value - first, first + length - 1 - value))
    return next((value for value, gap in gaps if sp.expand(gap).is_negative), None)
