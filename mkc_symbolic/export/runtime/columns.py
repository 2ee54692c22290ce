"""Which columns of a frame, a mapping or a record array belong to which variables."""

import math
import numbers
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from ...errors import InputError
from .aliases import Array

Columns = list[tuple[Any, Any]]  # each label with its values; labels may repeat
Widths = dict[str, tuple[int, ...] | None]  # None for a scalar; (fixed, each) for fixed + each * d entries; () for any


def columns_of(data: Any) -> Columns | None:
    """None for a plain array or list."""
    if isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        return list(data.items())
    labels = getattr(data, "column_names", None) or getattr(data, "columns", None)
    labels = getattr(getattr(data, "dtype", None), "names", None) if labels is None else labels
    return None if labels is None else [(label, data[label]) for label in labels]


def real(values: Array) -> Array:
    """A cast to floats would drop a mask or an imaginary part, and count dates in a unit of its own."""
    kind = getattr(getattr(values, "dtype", None), "kind", "f")
    if kind in "cmM":
        raise TypeError("got complex numbers" if kind == "c" else "got dates or durations")
    return values.astype(float).filled(math.nan) if hasattr(values, "filled") else values


def spellings(label: Hashable) -> list[str]:
    """As it is, then without spaces, then also without case."""
    text = str(getattr(label, "name", label))
    bare = "".join(text.replace("\ufeff", "").split())
    return [text, bare, bare.casefold()]


def match_columns(columns: Columns, names: list[Hashable]) -> dict[Hashable, int]:
    """The position of the column of each name that has one. A closer spelling wins, and a tie is an error."""
    found: dict[Hashable, int] = {}
    for level in range(3):
        labels = {k: spellings(label)[level] for k, (label, _) in enumerate(columns) if k not in found.values()}
        wanted = {name: spellings(name)[level] for name in names if name not in found}
        for name, spelling in wanted.items():
            places = [k for k, label in labels.items() if label == spelling]
            rivals = [other for other in wanted if wanted[other] == spelling]
            if places and len(places) + len(rivals) > 2:
                alike = [columns[k][0] for k in places]
                raise InputError(
                    f"it is ambiguous how the columns {alike} match {rivals}: name them exactly, once each"
                )
            if places:
                found[name] = places[0]
    return found


def no_column(columns: Columns, name: Hashable, remedy: str = "rename one") -> Exception:
    present = [spellings(label)[0] for label, _ in columns]
    more = f" and {len(present) - 50} more" if len(present) > 50 else ""
    return InputError(f"the data have no column named {name!r}, only {present[:50]}{more}: {remedy}")


def find_column(columns: Columns, name: Hashable) -> int:
    found = match_columns(columns, [name])
    if name not in found:
        raise no_column(columns, name)
    return found[name]


def read_columns(
    columns: Columns, widths: Widths, convert: Callable[[Any, str], Any], weights: int | None = None
) -> list[Array]:
    """Blocks of shape (n, width) that, side by side, are the table of the variables."""
    return [block for _, block in named_blocks(columns, widths, convert, weights)]


def widths_of(blocks: list[tuple[str, Array]], widths: Widths) -> dict[str, int]:
    """How many columns each variable has."""
    return {name: sum([block.shape[1] for owner, block in blocks if owner == name]) for name in widths}


def named_blocks(
    columns: Columns, widths: Widths, convert: Callable[[Any, str], Any], weights: int | None = None
) -> list[tuple[str, Array]]:
    """Those blocks, each with the name of its variable. If the labels are numbers, it has its label instead.

    ``convert(values, what)`` makes an array of a column. The column at ``weights`` is read only if it is named.
    """
    spare = [k for k in range(len(columns)) if k != weights]

    def read(k: int) -> Array:
        return convert(columns[k][1], f"the data for {spellings(columns[k][0])[0]}")

    if spare and all(isinstance(columns[k][0], numbers.Integral) for k in spare):  # such labels name nothing
        return side_by_side([(str(columns[k][0]), as_block(read(k), str(columns[k][0]), False)) for k in spare])
    found = match_columns(columns, list(widths))
    found = {name: k for name, k in found.items() if k != weights or spellings(columns[k][0])[0] == name}
    values = {name: read(k) for name, k in found.items()}
    arrays = [name for name, width in widths.items() if width is not None]
    lone = arrays[0] if len(arrays) == 1 else None
    rest = [k for k in spare if k == found.get(lone) or k not in found.values()]
    # Among the columns X, Y and Z, the first is a coordinate of the array x, and not all of it.
    if lone in found and values[lone].ndim == 1 and spellings(columns[found[lone]][0])[0] != lone:
        del values[lone]
    blocks = []
    for name, width in widths.items():
        if name in values and not (name == lone and values[name].ndim == 1 and len(rest) == 1):
            blocks.append((name, as_block(values[name], name, width is not None)))
        elif name == lone and rest and all(read(k).ndim == 1 for k in rest):
            check_headers([columns[k][0] for k in rest])
            blocks += [(name, read(k)[:, None]) for k in rest]
        else:
            raise no_column(columns, name, f"rename one, or pass an array with columns in the order {list(widths)}")
    check_widths(blocks, widths)
    return side_by_side(blocks)


def check_headers(labels: list[Hashable]) -> None:
    for label in labels:
        text = spellings(label)[1]
        if not text or (text.startswith("Unnamed:") and text[8:].isdigit()):
            remedy = "read the file with index_col=0, or drop or name it"
            raise InputError(f"the column {label!r} has no header and may be a saved index: {remedy}")


def as_block(values: Array, name: str, is_array: bool) -> Array:
    shape = tuple(values.shape)
    if is_array and len(shape) == 3 and shape[2] == 1:
        return values[:, :, 0]
    if len(shape) == 1 and not (is_array and shape[0]):
        return values[:, None]
    if len(shape) != 2 or not (is_array or shape[1] == 1):
        wanted = "(n, d): pass the whole array under that name, or rename the column" if is_array else "(n,)"
        raise InputError(f"the data for {name} have shape {shape}, not {wanted}")
    return values


def check_widths(blocks: list[tuple[str, Array]], widths: Widths) -> None:
    """With several variables, a wrong width would shift one's columns into the next."""
    got = widths_of(blocks, widths)
    sizes = {name: (1, 0) if width is None else width or (got[name], 0) for name, width in widths.items()}
    lengths = [(got[name] - fixed) // each for name, (fixed, each) in sizes.items() if each]
    for name, (fixed, each) in sizes.items():
        wanted = fixed + each * (lengths[0] if lengths else 0)
        if got[name] != wanted and len(blocks[0][1]):
            raise InputError(f"the data have {got[name]} columns for {name}, but the model needs {wanted}")


def side_by_side(blocks: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    if any(len(block) != len(blocks[0][1]) for _, block in blocks):
        lengths = {name: len(block) for name, block in blocks}
        raise InputError(f"the columns differ in length: their lengths are {lengths}")
    return blocks
