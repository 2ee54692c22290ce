"""The labels of the groups within which rows may depend on each other."""

from collections.abc import Iterable, Mapping, Set

import numpy as np
import sympy as sp

from ...derivation.model import ModelSpec
from ...errors import InputError
from ...export.runtime.columns import Columns, find_column, match_columns
from ..data import Array


def split_off_groups(columns: Columns | None, groups: Array, model: ModelSpec) -> tuple[Columns | None, Array]:
    """The columns without that of the groups, unless it is also a variable's; and the labels."""
    if groups is None:
        return columns, None
    if isinstance(groups, str | sp.Symbol) or (columns and isinstance(groups, int)):
        if columns is None:
            raise InputError(f"groups names the column {str(groups)!r}, but the data have no names: pass the labels")
        place: int | None = find_column(columns, str(groups))
        groups = columns[place or 0][1]
    else:
        place = next((k for k, (_, values) in enumerate(columns or ()) if _is_column(groups, values)), None)
    named = match_columns(columns or [], list(model.widths))
    if columns is None or place in named.values():
        return columns, groups
    spare = [label for k, (label, _) in enumerate(columns) if k not in named.values()]
    takes_the_rest = any(width is not None and name not in named for name, width in model.widths.items())
    if place is None and takes_the_rest and (source := getattr(groups, "name", None)) in spare:
        raise InputError(
            f"the groups were made from the column {source!r}: drop that column if it is no coordinate, and else pass "
            "the groups as an array"
        )
    return [column for k, column in enumerate(columns) if k != place], groups


def _is_column(groups: Array, values: Array) -> bool:
    if hasattr(groups, "equals"):
        return bool(groups.equals(values))
    return groups is values or (isinstance(groups, np.ndarray | list) and np.array_equal(groups, values))


def read_groups(labels: Array, count: int) -> Array | None:
    """A number for the group of each row."""
    if labels is None:
        return None
    if not isinstance(labels, Iterable) or isinstance(labels, Mapping | Set):
        raise InputError(f"groups must be a label for each row, or the name of a column, not a {type(labels).__name__}")
    if hasattr(labels, "shape"):
        if tuple(labels.shape[1:]) not in ((), (1,)):
            raise InputError(f"the groups have shape {tuple(labels.shape)}, but the data have {count} rows")
        labels = np.ma.asanyarray(labels.cpu() if hasattr(labels, "cpu") else labels).ravel().tolist()
    labels, numbers = list(labels), {}
    if len(labels) != count:
        raise InputError(f"the groups have shape ({len(labels)},), but the data have {count} rows")
    try:
        found = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    except TypeError as error:
        raise InputError(f"a label in groups must be a number, a text or a tuple of them: {error}") from None
    for label, number in numbers.items():
        if _is_missing(label):
            row = np.argmax(found == number)
            raise InputError(f"row {row} has the missing value {label} for its group: drop that row or fill it in")
    return found


def _is_missing(label: object) -> bool:
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    return not isinstance(label, str) and str(label) in ("None", "nan", "NaN", "<NA>", "NaT")
