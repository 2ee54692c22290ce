"""Shapes and block sizes. The package itself needs these, so they import no SciPy, which is slow to load."""

from ...errors import InputError
from .aliases import Array

SHORT_SUM = 2**14
CACHED = 2**15  # entries of an array that stays in the cache
FEWEST_ROWS = 8  # the innermost loop runs over them
LARGEST = 2**22  # and of one that is still cheap to hold


def rows_at_once(widths: list[int], shared: list[int]) -> int:
    """For arrays of so many entries a row. A block must be worth a pass over the arrays that all rows share."""
    return max(1, min(max(CACHED, 4 * max(shared), FEWEST_ROWS * max(widths)), LARGEST) // max(widths))


def table(data: Array, fixed: int, each: int, names: list[str] | None = None) -> Array:
    """The data as rows of ``fixed + each * d`` columns, for some d >= 1."""
    data = data[:, :, 0] if data.ndim == 3 and data.shape[2] == 1 else data
    shape = tuple(data.shape)
    width = shape[1] if len(shape) == 2 else 1
    if len(shape) not in (1, 2) or ((width <= fixed or (width - fixed) % each) if each else width != fixed):
        wanted = "(n, d)" if each else "(n,) or (n, 1)" if fixed == 1 else f"(n, {fixed})"
        layout = "one row for each sample" + (f", with the columns of {names} in that order" if names else "")
        raise InputError(f"the data have shape {shape}, but the model needs shape {wanted}: {layout}")
    return data.reshape(shape[0], width)
