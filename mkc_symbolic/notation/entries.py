"""The ``IndexedBase`` that stands for a ``MatrixSymbol``. It counts from 0, and a column has one index."""

from typing import Self

import sympy as sp


class _MatrixLabel(sp.Symbol):
    """It carries the matrix outside its arguments, so a value for a size leaves the array the same array."""

    __slots__ = ("matrix",)

    def __new__(cls, matrix: sp.MatrixSymbol) -> Self:
        label = sp.Symbol.__xnew__(cls, matrix.name, real=True)
        label.matrix = matrix
        return label

    def __getnewargs_ex__(self) -> tuple[tuple[sp.MatrixSymbol], dict[str, bool]]:
        return (self.matrix,), {}

    def _hashable_content(self) -> tuple[object, ...]:
        return (*super()._hashable_content(), self.matrix)


def entries_of(matrix: sp.MatrixSymbol) -> sp.IndexedBase:
    return sp.IndexedBase(_MatrixLabel(matrix))


def matrix_of(thing: sp.Basic) -> sp.MatrixSymbol | None:
    """The matrix that an array stands for, if it stands for one."""
    return thing.label.matrix if isinstance(thing, sp.IndexedBase) and isinstance(thing.label, _MatrixLabel) else None


def as_declared(thing: sp.Basic) -> sp.Basic:
    """A variable or a parameter, as the user's own symbol."""
    matrix = matrix_of(thing)
    return thing if matrix is None else matrix
