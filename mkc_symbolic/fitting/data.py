"""Data, weights and values of parameters as users have them, turned into arrays or refused with the reason."""

from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from ..derivation.model import ModelSpec, Role
from ..errors import InputError
from ..export.lowered.lowering import name_of
from ..export.runtime.arrays import table
from ..export.runtime.columns import Columns, Widths, columns_of, find_column, match_columns, read_columns

Array: TypeAlias = Any  # of NumPy, whose own annotations differ from version to version
_Label = str | int | sp.Symbol


@dataclass(frozen=True)
class Sample:
    rows: Array  # (n, columns)
    weights: Array  # (n,) frequencies, scaled so that no sum of them overflows
    unit: float = 1.0  # the number of rows that a weight of 1 stands for

    def thinned(self, most: int) -> "Sample":
        if len(self.rows) <= most:
            return self
        chosen = np.random.default_rng(0).choice(len(self.rows), most, replace=False, shuffle=False)
        return Sample(self.rows[chosen], self.weights[chosen], self.unit)

    def as_points(self, model: ModelSpec) -> "Sample":
        """With each value as the point of its support that it stands for, such as an angle within one turn."""
        parts = [model.supports[x].as_points(self.rows[:, place]) for x, place in model.places(self.rows.shape[1])]
        return Sample(np.hstack(parts), self.weights, self.unit)

    def tallied(self) -> "Sample":
        """Rows without weight are dropped, and equal rows of small whole numbers are merged."""
        used = self.weights > 0
        rows, weights = (self.rows, self.weights) if used.all() else (self.rows[used], self.weights[used])
        if (rows[:100] % 1).any():
            return Sample(rows, weights, self.unit)
        low = rows.min(0)
        spans = rows.max(0) - low + 1
        if np.log2(spans).sum() > 22 or (np.floor(rows) != rows).any():
            return Sample(rows, weights, self.unit)
        shape = tuple(spans.astype(int))
        totals = np.bincount(np.ravel_multi_index((rows - low).astype(int).T, shape), weights)
        present = np.flatnonzero(totals)
        return Sample(np.column_stack(np.unravel_index(present, shape)) + low, totals[present], self.unit)


def read_sample(data: object, weights: Array, model: ModelSpec) -> Sample:
    columns = columns_of(data)
    place = _weights_column(columns, weights)
    if columns is None:
        rows = numbers(data, "the data")
    else:
        weights = columns[place][1] if place is not None and isinstance(weights, _Label) else weights
        rows = np.hstack(_without_weights(columns, model.widths, weights, place))
    if rows.size == 0:
        raise InputError(f"the data are empty: they have shape {rows.shape}")
    rows = table(rows, model.row.fixed, model.row.each)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        variable = next(x for x, place in model.places(rows.shape[1]) if column < place.stop)
        value = "NaN" if np.isnan(rows[row, column]) else rows[row, column]
        raise InputError(f"row {row} of the data has {value} for {variable}: drop that row or fill it in")
    if weights is None:
        return Sample(rows, np.ones(len(rows)))
    weights = _read_weights(weights, len(rows))
    return Sample(rows, weights / weights.max(), float(weights.max()))


def _weights_column(columns: Columns | None, weights: Array) -> int | None:
    """The weights may be the name of a column, or that column itself."""
    if isinstance(weights, _Label) and not (columns is None and isinstance(weights, int)):
        if columns is None:
            raise InputError(f"weights names the column {str(weights)!r}, but the data have no names: pass the values")
        return find_column(columns, str(weights))
    for k, (label, values) in enumerate(columns or ()):
        if values is weights or _is_made_from(weights, label, values):
            return k
    return None


def _is_made_from(weights: Array, label: object, values: Array) -> bool:
    """As ``frame["n"]``, ``frame["n"] / 2`` and ``frame["n"].to_numpy()`` are."""
    if isinstance(weights, np.ndarray):
        return weights.ndim == 1 and np.shares_memory(weights, np.asarray(values))
    if str(label) != str(getattr(weights, "name", None)) or not hasattr(weights, "equals"):
        return False
    return bool(weights.equals(values)) or _are_proportional(values, numbers(weights, "the weights"))


def _without_weights(columns: Columns, widths: Widths, weights: Array, place: int | None) -> list[Array]:
    """An array of any length would take in a column that the weights were copied from, with no error."""
    blocks = read_columns(columns, widths, numbers, weights=place)
    if place is None and weights is not None and any(width and width[1] for width in widths.values()):
        shares = numbers(weights, "the weights").ravel()
        named = match_columns(columns, list(widths)).values()
        for k, (label, values) in enumerate(columns):
            if k not in named and _are_proportional(values, shares):
                raise InputError(
                    f"the weights follow the column {label!r}: pass weights={label!r} if it holds them, or the data "
                    "as an array if it is a coordinate"
                )
    return blocks


def _are_proportional(values: Array, weights: Array) -> bool:
    """Weights that are all alike, or that only select rows, may match a coordinate by chance."""
    column = np.asarray(values)
    if column.dtype.kind not in "iuf" or column.shape != weights.shape or len(np.unique(weights[weights > 0])) < 2:
        return False
    return bool(column.max() > 0 and np.allclose(column / column.max(), weights / weights.max(), rtol=1e-6, atol=0))


def numbers(values: Array, what: str) -> Array:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    if hasattr(values, "detach"):
        values = values.detach().cpu().double() if values.is_floating_point() else values.detach().cpu()
    values = list(values) if isinstance(values, Iterator | ValuesView) else values
    try:
        array = np.asarray(values)
    except ValueError:
        sizes = [np.size(np.array(row, dtype=object)) for row in values]
        row = next((k for k, size in enumerate(sizes) if size != sizes[0]), 0)
        raise InputError(
            f"{what} have no one shape: row {row} has {sizes[row]} entries, and row 0 has {sizes[0]}"
        ) from None
    if array.dtype.kind in "biuf":
        return array.astype(float, copy=False)
    if array.dtype.kind in "mM":
        raise InputError(f"{what} must be real numbers, but are dates or durations: convert them, in a unit you choose")
    array = np.array(values, dtype=object)
    faults = [(place, entry) for place, entry in np.ndenumerate(array) if not _is_real_number(entry)]
    if faults:
        # One stray word makes a reader of files keep a whole column as text.
        place, entry = next((fault for fault in faults if not _is_numeral(fault[1])), faults[0])
        position = f"row {place[0]} holds" if place else "got"
        raise InputError(f"{what} must be real numbers, but {position} {_described(entry)}")
    return array.astype(float)


def _is_real_number(entry: object) -> bool:
    return not isinstance(entry, str | bytes | complex | np.complexfloating) and _is_numeral(entry)


def _is_numeral(entry: Any) -> bool:
    try:
        return float(entry) is not None
    except (TypeError, ValueError, OverflowError):
        return False


def _described(entry: object) -> str:
    if isinstance(entry, str):
        remedy = "convert the column, as pandas.to_numeric does" if _is_numeral(entry) else "correct it or drop the row"
        return f"the text {str(entry)!r:.60}: {remedy}"
    if entry is None or str(entry) in ("<NA>", "NaT"):
        return f"the missing value {entry}: drop that row or fill it in"
    return f"{entry!r:.60}"


def _read_weights(weights: Array, count: int) -> Array:
    weights = numbers(weights, "the weights")
    if weights.shape not in ((count,), (count, 1)):
        raise InputError(f"the weights have shape {weights.shape}, but the data have {count} rows")
    weights = weights.reshape(count)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"the weight of row {bad[0]} is {weights[bad[0]]}: weights are frequencies, finite and >= 0")
    if not weights.any():
        raise InputError("every weight is 0, so the data are empty")
    return weights


def read_values(given: object, known: list[sp.Basic], model: ModelSpec, what: str) -> dict[sp.Basic, Array]:
    """``{symbol or name: value}``, keyed by our symbols. A value is a float, an array, or for an energy a callable."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{what} must be a dict such as {{symbol: value}}, not a {type(given).__name__}")
    by_name, values = {name_of(thing): thing for thing in known}, {}
    for key, value in given.items():
        name = name_of(key) if hasattr(key, "name") else key
        if name not in by_name:
            raise InputError(f"{what} has a value for {name!r}, but it can only have those of {list(by_name)}")
        role, shape, *_ = model.quantities[by_name[name]]
        if role is not Role.ENERGY:
            value = numbers(value, f"the values of {name} in {what}")
            if not np.isfinite(value).all() or (value.size != 1 and not shape):
                raise InputError(f"{what} must give {name} one finite number, not {value}")
        values[by_name[name]] = value if shape or role is Role.ENERGY else value.item()
    return values
