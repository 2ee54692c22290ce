"""Matrix notation, which is read as sums over indices at the door. Nothing further in sees a ``MatrixSymbol``."""

from .entries import as_declared, entries_of, matrix_of
from .structure import Structure, structure_in, without_structure
