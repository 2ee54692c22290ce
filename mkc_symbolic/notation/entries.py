"""The ``IndexedBase`` that stands for a ``MatrixSymbol``. It counts from 0, and a column has one index.

The inverse of a ``MatrixSymbol`` and its determinant have stand-ins too. What holds for any value of those holds for
the true one, so they serve in a derivation, but not in a counterexample or in code.
"""

from typing import Self

import sympy as sp


class _MatrixLabel(sp.Symbol):
    """It carries the matrix outside its arguments, so a value for a size leaves the array the same array."""

    __slots__ = ("matrix",)

    def __new__(cls, matrix: sp.Expr) -> Self:
        label = sp.Symbol.__xnew__(cls, str(matrix), real=True)
        label.matrix = matrix
        return label

    def __getnewargs_ex__(self) -> tuple[tuple[sp.Expr], dict[str, bool]]:
        return (self.matrix,), {}

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.matrix)


def entries_of(matrix: sp.MatrixSymbol | sp.Inverse) -> sp.IndexedBase:
    return sp.IndexedBase(_MatrixLabel(matrix))


def determinant_of(matrix: sp.MatrixSymbol) -> sp.Symbol:
    return _MatrixLabel(sp.Determinant(matrix))


def matrix_of(thing: sp.Basic) -> sp.MatrixSymbol | None:
    """The matrix that an array stands for, if it stands for one."""
    return thing.label.matrix if isinstance(thing, sp.IndexedBase) and isinstance(thing.label, _MatrixLabel) else None


def as_declared(thing: sp.Basic) -> sp.Basic:
    """A variable or a parameter, as the user's own symbol."""
    label = thing.label if isinstance(thing, sp.IndexedBase) else thing
    return label.matrix if isinstance(label, _MatrixLabel) else thing


def has_stand_in(*terms: sp.Basic) -> bool:
    return any(term.has(_MatrixLabel) for term in terms)


def whole_array(unknown: sp.Basic) -> sp.Basic:
    """The stand-in of the ``MatrixSymbol`` behind an entry, an inverse or a determinant. Any other is its own."""
    behind = as_declared(unknown.base if isinstance(unknown, sp.Indexed) else unknown)
    if isinstance(behind, sp.Inverse | sp.Determinant):
        behind = behind.arg
    return entries_of(behind) if isinstance(behind, sp.MatrixSymbol) else unknown


def computed_in(*terms: sp.Basic) -> list[sp.Symbol]:
    """The labels of the inverses and the determinants."""
    labels = sp.ordered(sp.Tuple(*terms).atoms(_MatrixLabel))
    return [label for label in labels if not isinstance(label.matrix, sp.MatrixSymbol)]


def shape_text(matrix: sp.MatrixExpr) -> str:
    return f"({matrix.rows}, {matrix.cols})"
