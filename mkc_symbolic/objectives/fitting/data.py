"""Data, weights and values of parameters as users have them, turned into arrays or refused with the reason."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp

from ...densities.supports import Power
from ...errors import InputError
from ..export.layout import Layout
from ..export.lowering import name_of
from ..export.runtime.arrays import table


@dataclass(frozen=True)
class Sample:
    rows: Any  # (n, columns)
    weights: Any  # (n,) frequencies

    def thinned(self, most: int) -> "Sample":
        if len(self.rows) <= most:
            return self
        chosen = np.random.default_rng(0).choice(len(self.rows), most, replace=False, shuffle=False)
        return Sample(self.rows[chosen], self.weights[chosen])

    def tallied(self) -> "Sample":
        """Rows without weight are dropped, and equal rows of small whole numbers are merged."""
        used = self.weights > 0
        rows, weights = (self.rows, self.weights) if used.all() else (self.rows[used], self.weights[used])
        if (rows[:100] % 1).any():
            return Sample(rows, weights)
        low = rows.min(0)
        spans = rows.max(0) - low + 1
        if np.log2(spans).sum() > 22 or (np.floor(rows) != rows).any():
            return Sample(rows, weights)
        shape = tuple(spans.astype(int))
        totals = np.bincount(np.ravel_multi_index((rows - low).astype(int).T, shape), weights)
        present = np.flatnonzero(totals)
        return Sample(np.column_stack(np.unravel_index(present, shape)) + low, totals[present])


def read_sample(data: Any, weights: Any, supports: Mapping[Any, Any], layout: Layout) -> Sample:
    names = _column_names(data)
    if isinstance(weights, str):
        if weights not in (names or {}):
            raise InputError(f"weights names the column {weights!r}, which the data do not have")
        weights = data[(names or {})[weights]]
    rows = numbers(data, "the data") if names is None else _by_name(data, names, supports)
    if rows.size == 0:
        raise InputError(f"the data are empty: they have shape {rows.shape}")
    rows = table(rows, layout.fixed, layout.each)
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        variable = next(x for x, place in places(supports, rows.shape[1], layout) if column < place.stop)
        value = "NaN" if np.isnan(rows[row, column]) else rows[row, column]
        raise InputError(f"row {row} of the data has {value} for {variable}: drop that row or fill it in")
    return Sample(rows, np.ones(len(rows)) if weights is None else _read_weights(weights, len(rows)))


def places(supports: Mapping[Any, Any], width: int, layout: Layout) -> Iterator[tuple[Any, slice]]:
    """Each variable with its columns."""
    start, lengths = 0, {layout.dimension: (width - layout.fixed) // layout.each} if layout.each else {}
    for variable, support in supports.items():
        end = start + (int(support.length.subs(lengths)) if isinstance(support, Power) else 1)
        yield variable, slice(start, end)
        start = end


def numbers(values: Any, what: str) -> Any:
    if np.ma.isMaskedArray(values):
        values = np.ma.filled(values.astype(float), np.nan)
    if hasattr(values, "detach"):
        values = values.detach().cpu()
    values = list(values) if isinstance(values, Iterator) else values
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
    array = np.array(values, dtype=object)
    for place, entry in np.ndenumerate(array):
        if not _is_real_number(entry):
            position = f"row {place[0]} holds" if place else "got"
            raise InputError(f"{what} must be real numbers, but {position} {entry!r:.60}")
    return array.astype(float)


def _is_real_number(entry: Any) -> bool:
    try:
        return not isinstance(entry, str | bytes | complex) and float(entry) is not None
    except (TypeError, ValueError, OverflowError):
        return False


def _column_names(data: Any) -> dict[str, Any] | None:
    """The keys of a mapping, data frame or record array, by name; None for an array."""
    keys = data if isinstance(data, Mapping) else getattr(data, "columns", None)
    keys = getattr(getattr(data, "dtype", None), "names", None) if keys is None else keys
    if keys is None or (not isinstance(data, Mapping) and list(keys) == list(range(len(keys)))):
        return None
    return {name_of(key) if isinstance(key, sp.Symbol | sp.IndexedBase) else str(key): key for key in keys}


def _by_name(data: Any, names: dict[str, Any], supports: Mapping[Any, Any]) -> Any:
    columns = {}
    for variable, support in supports.items():
        name = name_of(variable)
        if name not in names:
            if isinstance(support, Power) and len(supports) == 1 and not isinstance(data, Mapping):
                return numbers(data, "the data")
            raise InputError(
                f"the data have no column named {name!r}, only {list(names)[:20]}: "
                f"rename one, or pass an array with columns in the order {list(supports)}"
            )
        column = numbers(data[names[name]], f"the data for {name}")
        vector = isinstance(support, Power)
        if column.size and not (column.ndim == 2 if vector else column.shape[1:] in ((), (1,)) and column.ndim):
            raise InputError(f"the data for {name} have shape {column.shape}, not {'(n, d)' if vector else '(n,)'}")
        columns[name] = column
    if len({len(column) for column in columns.values()}) > 1:
        raise InputError(
            f"the columns differ in length: their shapes are { ({n: c.shape for n, c in columns.items()}) }"
        )
    return np.column_stack(list(columns.values()))


def _read_weights(weights: Any, count: int) -> Any:
    weights = numbers(weights, "the weights")
    if weights.shape not in ((count,), (count, 1)):
        raise InputError(f"the weights have shape {weights.shape}, but the data have {count} rows")
    weights = weights.reshape(count)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise InputError(f"the weight of row {bad[0]} is {weights[bad[0]]}: weights are frequencies, finite and >= 0")
    if not weights.any():
        raise InputError("every weight is 0, so the data are empty")
    return weights


def read_values(given: Any, known: list[Any], what: str) -> dict[Any, Any]:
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
        thing = by_name[name]
        if not isinstance(thing, sp.FunctionClass):
            value = numbers(value, f"the values of {name} in {what}")
            if not np.isfinite(value).all() or (value.size != 1 and not isinstance(thing, sp.IndexedBase)):
                raise InputError(f"{what} must give {name} one finite number, not {value}")
        values[thing] = value.item() if isinstance(thing, sp.Symbol | sp.Indexed) else value
    return values
