"""What ``where`` says of a whole matrix: ``Q.symmetric(K)`` or ``Q.positive_definite(K)``."""

from collections.abc import Callable, Collection, Iterator
from enum import IntEnum
from itertools import combinations

import sympy as sp
from sympy.assumptions import AppliedPredicate
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..limits import MAX_MINOR_ROWS
from .entries import as_declared, computed_in, entries_of, matrix_of, shape_text
from .reach import entries_in


class Structure(IntEnum):
    """Each implies those before it."""

    NONE = 0
    SYMMETRIC = 1
    DEFINITE = 2


_PREDICATES = {sp.Q.symmetric: Structure.SYMMETRIC, sp.Q.positive_definite: Structure.DEFINITE}

_AS_RELATIONS: dict[sp.Basic, Callable[..., Boolean]] = {
    **{sp.Q.gt: sp.Gt, sp.Q.ge: sp.Ge, sp.Q.lt: sp.Lt, sp.Q.le: sp.Le, sp.Q.eq: sp.Eq, sp.Q.ne: sp.Ne},
    sp.Q.positive: lambda a: a > 0,
    sp.Q.negative: lambda a: a < 0,
    sp.Q.nonnegative: lambda a: a >= 0,
    sp.Q.nonpositive: lambda a: a <= 0,
    sp.Q.zero: lambda a: sp.Eq(a, 0),
    sp.Q.nonzero: lambda a: sp.Ne(a, 0),
    sp.Q.integer: lambda a: sp.Eq(sp.Mod(a, 1), 0),
    sp.Q.even: lambda a: sp.Eq(sp.Mod(a, 2), 0),
    sp.Q.odd: lambda a: sp.Eq(sp.Mod(a, 2), 1),
    **dict.fromkeys([sp.Q.real, sp.Q.finite], lambda _: sp.true),  # as every parameter is
}


def _is_structure(condition: Boolean) -> bool:
    return isinstance(condition, AppliedPredicate) and condition.function in _PREDICATES


def structure_in(where: Boolean) -> dict[sp.Basic, Structure]:
    found: dict[sp.Basic, Structure] = {}
    for condition in filter(_is_structure, sp.And.make_args(where)):
        (array,) = condition.arguments
        found[array] = max(found.get(array, Structure.NONE), _PREDICATES[condition.function])
    return found


def without_structure(where: Boolean) -> Boolean:
    """The conditions on numbers."""
    return sp.And(*(condition for condition in sp.And.make_args(where) if not _is_structure(condition)))


def with_inverses(where: Boolean) -> dict[sp.Basic, Structure]:
    """An inverse has the structure of its matrix."""
    found = structure_in(where)
    inverses = ((matrix_of(array), structure) for array, structure in found.items())
    return found | {entries_of(sp.Inverse(matrix)): structure for matrix, structure in inverses if matrix is not None}


def on_entries(where: Boolean, *terms: sp.Basic) -> Boolean:
    """The conditions on numbers, with what the structure says of the entries that they and the terms hold."""
    if not where.has(AppliedPredicate):
        return where
    structure, plain = with_inverses(where), without_structure(where)
    entries = sp.sift(sp.Tuple(plain, *terms).atoms(sp.Indexed), lambda entry: entry.base)
    facts = [fact for array, kind in structure.items() for fact in _facts(entries[array], kind)]
    for label in computed_in(*terms):
        if isinstance(behind := as_declared(label), sp.Determinant):
            facts += [label > 0] * (structure.get(entries_of(behind.arg)) is Structure.DEFINITE)
    return sp.And(plain, *facts)


def _facts(entries: Collection[sp.Indexed], structure: Structure) -> Iterator[Boolean]:
    held = {entry.indices: entry for entry in entries}
    diagonal = list(sp.ordered(i for i, j in held if i == j))
    for (i, j), entry in held.items():
        if i.is_Integer and j.is_Integer and i > j and (j, i) in held:
            yield sp.Eq(entry, held[j, i])
    if structure is not Structure.DEFINITE:
        return
    yield from (held[i, i] > 0 for i in diagonal)
    numbered = [i for i in diagonal if i.is_Integer]
    for size in range(2, len(numbered) + 1 if len(numbered) <= MAX_MINOR_ROWS else 0):
        for rows in combinations(numbered, size):
            block = [[held.get((min(i, j), max(i, j)), held.get((max(i, j), min(i, j)))) for j in rows] for i in rows]
            if None not in sp.flatten(block, levels=1):
                yield sp.expand(sp.Matrix(block).det(method="berkowitz")) > 0


def above_the_diagonal(term: sp.Basic, where: Boolean) -> sp.Basic:
    """With each numbered entry of a symmetric array taken from its upper half."""
    if not (structure := with_inverses(where)):
        return term
    entries = (entry for entry in term.atoms(sp.Indexed) if entry.base in structure)
    return term.xreplace({e: e.base[tuple(sorted(e.indices))] for e in entries if all(n.is_Integer for n in e.indices)})


def read_structure(where: Boolean, terms: list[sp.Expr], variables: Collection[sp.Basic]) -> Boolean:
    """``where``, checked against the terms that it restricts."""
    if not where.has(AppliedPredicate):
        return where
    of_numbers = (
        one
        for one in where.atoms(AppliedPredicate)
        if one.function in _AS_RELATIONS and not any(isinstance(part, sp.IndexedBase) for part in one.arguments)
    )
    where = where.xreplace({one: _AS_RELATIONS[one.function](*one.arguments) for one in of_numbers})
    for other in sp.ordered(without_structure(where).atoms(AppliedPredicate)):
        raise InputError(
            f"`where` cannot take {other} as it stands. It takes relations such as a > 0, and Q.symmetric(K) and "
            "Q.positive_definite(K), which only & may join"
        )
    parts = []
    for part in sp.And.make_args(where):
        if _is_structure(part):
            _require_square(part, terms, variables)
            if (matrix := matrix_of(array := part.arguments[0])) is not None and matrix.shape == (1, 1):
                part = _PREDICATES[part.function] is Structure.SYMMETRIC or array[0] > 0
        parts.append(part)
    return sp.And(*parts)


def _require_square(predicate: AppliedPredicate, terms: list[sp.Expr], variables: Collection[sp.Basic]) -> None:
    (array,) = predicate.arguments
    if not isinstance(array, sp.IndexedBase):
        raise InputError(f"Q.{predicate.function.name} takes a MatrixSymbol or an IndexedBase, not {array}")
    if array in variables:
        raise InputError(f"{predicate} restricts a square matrix of parameters, but {array} is a vector of the data")
    if (matrix := matrix_of(array)) is not None:
        shape = shape_text(matrix) if matrix.rows != matrix.cols else None
    else:
        shape = _oblong_shape(array, sp.Tuple(*terms))
    if shape is not None:
        raise InputError(f"{predicate} needs a square matrix, but {array} has shape {shape}")


def _oblong_shape(array: sp.IndexedBase, terms: sp.Tuple) -> str | None:
    """In words, if its own shape or its indices show that it is not square."""
    if array.shape is not None and (len(array.shape) != 2 or array.shape[0] != array.shape[1]):
        return str(array.shape)
    for entry in sp.ordered(terms.atoms(sp.Indexed)):
        if entry.base == array and entry.rank != 2:
            return f"({', '.join('·' * entry.rank)}), as in {entry}"
    ranges = {tuple(map(ends.get, entry.indices)) for entry, ends in entries_in(terms, {}) if entry.base == array}
    if len(ranges) != 1 or len(axes := [*filter(None, ranges.pop())]) != 2:
        return None
    rows, columns = (last - first + 1 for first, last in axes)
    bound = {index for fold in terms.atoms(sp.Sum, sp.Product) for index in fold.variables}
    return None if rows == columns or sp.Tuple(rows, columns).has(*bound) else f"({rows}, {columns})"
