"""Matrix notation, which is read as sums over indices at the door. Nothing further in sees a ``MatrixSymbol``."""

from .entries import as_declared, computed_in, entries_of, has_stand_in, matrix_of, shape_text, whole_array
from .reach import require_in_range
from .structure import Structure, on_entries, structure_in, without_structure
from .sums import require_no_stray_index
from .to_indices import in_indices
from .to_matrices import in_matrices
