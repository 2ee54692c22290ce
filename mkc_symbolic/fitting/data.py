"""Data and weights as users have them, turned into arrays or refused with the reason."""

from collections.abc import Iterator, Mapping, ValuesView
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np
import sympy as sp

from ..derivation.model import ModelSpec
from ..errors import InputError
from ..export.runtime.columns import Columns, Widths, find_column, match_columns, named_blocks, widths_of
from ..export.runtime.sizes import table

Array: TypeAlias = Any  # of NumPy, whose own annotations differ from version to version
_Label = str | int | sp.Symbol


@dataclass(frozen=True)
class Sample:
    rows: Array  # (n, columns)
    weights: Array  # (n,) frequencies, scaled so that no sum of them overflows
    unit: float = 1.0  # the number of rows that a weight of 1 stands for
    groups: Array | None = None  # a number for the group of each row; a thinned or tallied sample has none
    sizes: Mapping[sp.Symbol, int] = field(default_factory=dict)  # that the columns give

    @property
    def root_count(self) -> float:
        """The square root of the number of rows that it stands for, which may itself overflow. Groups count as 1."""
        return 1.0 if self.groups is not None else float(np.sqrt(self.unit) * np.sqrt(self.weights.sum()))

    @property
    def has_one_group(self) -> bool:
        return self.groups is not None and not np.ptp(self.groups[self.weights > 0])

    def far_columns(self, spreads: float) -> Array:
        """Those that vary, but whose mean is so many of their standard deviations from 0."""
        return (np.abs(self.rows.mean(0)) > spreads * self.rows.std(0)) & (np.ptp(self.rows, axis=0) > 0)

    def unevenness(self) -> float:
        """The ratio of the greatest standard deviation of a column to the least that is not 0."""
        rows = self.thinned(1000).rows
        spreads = rows.std(0)[np.ptp(rows, axis=0) > 0]
        return float(spreads.max() / spreads.min()) if spreads.size else 1.0

    def thinned(self, most: int) -> "Sample":
        if len(self.rows) <= most:
            return self
        chosen = np.random.default_rng(0).choice(len(self.rows), most, replace=False, shuffle=False)
        return Sample(self.rows[chosen], self.weights[chosen], self.unit)

    def as_points(self, model: ModelSpec) -> "Sample":
        """With each value as the point of its support that it stands for, such as an angle within one turn."""
        parts = []
        for x, place in model.places(self.rows.shape[1]):
            if stray := model.supports[x].first_stray(self.rows[:, place]):
                raise InputError(f"row {stray[0]} of the data for {x} is off {model.supports[x].typed}: {stray[1]}")
            parts.append(model.supports[x].as_points(self.rows[:, place]))
        return replace(self, rows=parts[0] if len(parts) == 1 else np.hstack(parts))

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


def read_sample(data: object, columns: Columns | None, weights: Array, model: ModelSpec) -> Sample:
    """``columns`` are those of the data, if they have names."""
    place, blocks = _weights_column(columns, weights), []
    if columns is None:
        rows = numbers(data, "the data")
        rows = rows[:, :, 0] if rows.shape[2:] == (1,) else rows
    else:
        weights = columns[place][1] if place is not None and isinstance(weights, _Label) else weights
        blocks = _without_weights(columns, model.widths, weights, place)
        rows = np.hstack([block for _, block in blocks])
    if rows.size == 0:
        raise InputError(f"the data are empty: they have shape {rows.shape}")
    sizes = _lengths_by_name(blocks, rows.shape, model)
    model = model.sized(sizes) if sizes else model
    rows = _as_table(rows, model)
    sizes |= model.lengths(rows.shape[1])
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        variable = next(x for x, place in model.places(rows.shape[1]) if column < place.stop)
        value = "NaN" if np.isnan(rows[row, column]) else rows[row, column]
        raise InputError(f"row {row} of the data has {value} for {variable}: drop that row or fill it in")
    if weights is None:
        return Sample(rows, np.ones(len(rows)), sizes=sizes)
    weights = _read_weights(weights, len(rows))
    return Sample(rows, weights / weights.max(), float(weights.max()), sizes=sizes)


def _lengths_by_name(blocks: list[tuple[str, Array]], shape: tuple[int, ...], model: ModelSpec) -> dict[sp.Symbol, int]:
    """Those that the number of columns cannot settle, or would settle even if a covariate were missing."""
    counts = widths_of(blocks, model.widths)
    has_open_length = any(sp.Tuple(*model.supports[x].shape).free_symbols for x in model.density.supports)
    if not all(counts.values()) and (not model.is_tabular or (has_open_length and model.density.given)):
        wanted = ", ".join(f"{x}: ..." for x in model.supports)
        raise InputError(f"data of shape {shape} do not say which columns are whose: pass a mapping {{{wanted}}}")
    if model.is_tabular:
        return {}
    return model.sizes_from({x: (counts[x.name],) for x, support in model.supports.items() if support.shape})


def _as_table(rows: Array, model: ModelSpec) -> Array:
    try:
        return table(rows, model.row.fixed, model.row.each)
    except InputError as error:
        if not model.density.given:
            raise
        variables, covariates = (", ".join(map(str, some)) for some in (model.density.supports, model.density.given))
        raise InputError(f"{error}, with columns for {variables} and then for the covariate {covariates}") from None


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


def _without_weights(columns: Columns, widths: Widths, weights: Array, place: int | None) -> list[tuple[str, Array]]:
    """An array of any length would take in a column that the weights were copied from, with no error."""
    blocks = named_blocks(columns, widths, numbers, weights=place)
    if place is None and weights is not None and any(width == () or (width and width[1]) for width in widths.values()):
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
