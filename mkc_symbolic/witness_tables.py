"""A witness as lines of text: its numbers one by one, and its finite laws, kernels and functions as tables."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import sympy as sp

from .limits import PRINTED_ROWS
from .printable import printable

Place = tuple[sp.Expr, ...]  # a point, or the two ends of a cell
Values = dict[tuple[Place, ...], sp.Expr]
_LONG = 10**24


@dataclass
class _Column:
    name: str
    variables: tuple[sp.Expr, ...]
    values: Values
    rest: sp.Expr  # at every other place
    is_function: bool

    def joins(self, others: Sequence["_Column"]) -> bool:
        """Whether its places are rows of their table."""
        first, places = others[0], {at for one in others for at in one.values}
        if self.is_function:
            return len(self.variables) == len(first.variables) and places <= self.values.keys() and self._fits(places)
        return self.variables == first.variables and self._fits(places)

    def _fits(self, places: set[tuple[Place, ...]]) -> bool:
        axes = [set(axis) for axis in zip(*places, *self.values, strict=True)]
        cells = (sorted(axis) for axis in axes if any(len(place) > 1 for place in axis))
        return all(len(a) == len(b) and a[-1] <= b[0] for axis in cells for a, b in pairwise(axis))


def witness_lines(witness: Mapping[Any, Any]) -> Iterator[str]:
    columns, blocks = [], []
    for name, value in witness.items():
        if column := _column(str(name), value):
            columns.append(column)
        elif rows := _matrix(str(name), value):
            blocks.append(rows)
        else:
            yield f"  at {name} = {_short(value)}"
    tables: list[list[_Column]] = []
    for column in sorted(columns, key=lambda one: one.is_function):
        if (table := next(filter(column.joins, tables), None)) is None:
            tables.append(table := [])
        table.append(column)
    for rows in (*map(_side_by_side, tables), *blocks):
        yield from _aligned(rows)


def _column(name: str, value: object) -> _Column | None:
    if not isinstance(value, sp.Lambda) and getattr(value, "given", True):
        return None
    chosen: Any = value  # a function or a density
    if (table := getattr(chosen, "_table", None)) is not None:
        values = {tuple((one,) for one in state): mass for state, mass in table.items() if mass != 0}
        return _Column(name, chosen.variables, values, sp.S.Zero, False)
    steps, is_function = _steps(chosen.expr, chosen.variables), isinstance(value, sp.Lambda)
    if steps is None or not all(one.is_number for one in (*steps[0].values(), steps[1])):
        return None
    return _Column(name, chosen.variables, *steps, is_function) if is_function or steps[1] == 0 else None


def _steps(formula: sp.Expr, variables: Sequence[sp.Expr]) -> tuple[Values, sp.Expr] | None:
    """The branches of a formula that has one for each point or box, and its last."""
    if not isinstance(formula, sp.Piecewise) or formula.args[-1].cond is not sp.true:
        return None
    values: Values = {}
    for branch, condition in formula.args[:-1]:
        tests = sp.And.make_args(condition)
        ends = {(test.lhs, type(test)): test.rhs for test in tests if isinstance(test, sp.Rel)}
        kinds = ((sp.Eq,) if (var, sp.Eq) in ends else (sp.Ge, sp.Lt) for var in variables)
        at = tuple(
            tuple(ends.get((var, kind), sp.nan) for kind in own) for var, own in zip(variables, kinds, strict=True)
        )
        if sum(map(len, at)) != len(tests) or not all(end.is_comparable for place in at for end in place):
            return None
        values.setdefault(at, branch)
    return values, formula.args[-1].expr


def _side_by_side(columns: list[_Column]) -> list[list[str]]:
    """Of a function's rows, the first that holds a point counts, so they keep their order."""
    places = list(dict.fromkeys(at for one in columns for at in one.values))
    if not columns[0].is_function and len(places) <= PRINTED_ROWS:
        places.sort()
    variables = list(map(str, columns[0].variables))
    rows = [[*variables, *(f"{one.name}({', '.join(variables)})" for one in columns)]]
    for at in places[:PRINTED_ROWS]:
        rows.append([*map(_place, at), *(_short(one.values.get(at, one.rest)) for one in columns)])
    if len(places) > PRINTED_ROWS:
        return [*rows, [f"and {len(places) - PRINTED_ROWS:,} more rows, in .witness"]]
    return [*rows, ["elsewhere", *[""] * (len(variables) - 1), *(_short(one.rest) for one in columns)]]


def _matrix(name: str, kernel: Any) -> list[list[str]] | None:
    """A row for each input of a kernel, and a column for each output."""
    inputs, outputs = tuple(getattr(kernel, "given", ())), getattr(kernel, "variables", ())
    if not inputs or (by_input := _steps(kernel.expr, inputs)) is None:
        return None
    labels = [*(_where(inputs, at) for at in by_input[0]), f"any other {', '.join(map(str, inputs))}"]
    laws = [one[0] for row in (*by_input[0].values(), by_input[1]) if (one := _steps(row, outputs)) and one[1] == 0]
    places = sorted({at for law in laws for at in law})
    if len(laws) < len(labels) or max(len(places), len(labels)) > PRINTED_ROWS:
        return None
    head = f"{name}({', '.join(map(str, outputs))} | {', '.join(map(str, inputs))})"
    rows = ([label, *(_short(law.get(at, 0)) for at in places), "0"] for label, law in zip(labels, laws, strict=True))
    return [[head, *(_where(outputs, at) for at in places), "elsewhere"], *rows]


def _where(variables: Sequence[sp.Expr], at: Sequence[Place]) -> str:
    pairs = zip(variables, at, strict=True)
    return ", ".join(f"{var} {'=' if len(place) == 1 else '∈'} {_place(place)}" for var, place in pairs)


def _place(place: Place) -> str:
    ends = ", ".join(map(_short, place))
    return ends if len(place) == 1 else f"[{ends})"


@printable
def _short(value: object) -> str:
    if isinstance(value, sp.Basic):
        long = (one for one in value.atoms(sp.Rational) if max(abs(one.p), one.q) >= _LONG)
        if digits := {one: sp.Symbol(f"≈{one.evalf(12)}") for one in long}:
            return str(value.xreplace(digits))
    return str(value)


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    """What a terminal cannot show is spelled out first, since that changes its width."""
    rows = [list(map(_short, row)) for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*(row for row in rows if len(row) > 1), strict=True)]
    for n, row in enumerate(rows):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=False))
        yield ("     " if n else "  at ") + "  ".join(cells).rstrip()
