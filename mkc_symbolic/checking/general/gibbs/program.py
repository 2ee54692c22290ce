"""The linear program that chooses the terms of a sum. It runs in floats, and its weights are then made exact."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from ....analysis.cases import Values
from ....bounded import spend
from ....limits import CHECK_GREEDY_PIVOTS
from ....terms import Int

Atom: TypeAlias = sp.Expr | frozenset[sp.Symbol]  # a product of integrals, or the entropy of those variables
Vector = dict[Atom, sp.Expr]  # the coefficient of each, and under 1 the constant
Row = dict[int, float]  # of a tableau, by column
_SIDE = -1  # the column of the right-hand side
_TINY = 1e-10
_PRICE = 1e-6  # of a term, against the constant that it uses up


def vector_of(polynomial: sp.Expr) -> Vector:
    parts = []
    for part in sp.Add.make_args(polynomial):
        weight, rest = part.as_independent(AppliedUndef, Int, as_Add=False)
        parts.append((weight, vector_of(rest) if rest.is_Add else {rest: sp.S.One}))
    return combined(parts)


def combined(parts: Sequence[tuple[sp.Expr, Vector]]) -> Vector:
    total: Vector = {}
    for weight, vector in parts:
        for atom, share in vector.items():
            total[atom] = total.get(atom, 0) + weight * share
    return {atom: weight for atom, weight in total.items() if sp.expand(weight) != 0}


def weights_for(
    target: Vector, vectors: Sequence[Vector], prices: Sequence[float], point: Values
) -> dict[int, sp.Expr] | None:
    """By its number, the weight of each vector in a sum that is the target, less the greatest possible constant."""

    def number(value: sp.Expr) -> float:
        return float(value if value.is_Rational else value.xreplace(point))

    rows: dict[Atom, Row] = {}
    for column, vector in (*enumerate(vectors), (_SIDE, target)):
        for atom, value in vector.items():
            rows.setdefault(atom, {})[column] = number(value)
    constants = rows.pop(sp.S.One, {})
    costs = {column: constants.get(column, 0.0) + _PRICE * price for column, price in enumerate(prices)}
    if (chosen := _cheapest(list(rows.values()), costs)) is None:
        return None
    unknown = {n: sp.Dummy() for n in chosen}
    gaps = (sp.Add(*(u * vectors[n].get(atom, 0) for n, u in unknown.items())) - target.get(atom, 0) for atom in rows)
    solution = next(iter(sp.linsolve(list(gaps), list(unknown.values()))), None) if unknown else ()
    return None if solution is None else dict(zip(unknown, map(sp.factor, solution), strict=True))


def _cheapest(rows: list[Row], costs: Row) -> list[int] | None:
    """The columns that a solution x ≥ 0 of least cost uses, by the simplex method in two phases."""
    rows = [{n: -value for n, value in row.items()} if row.get(_SIDE, 0) < 0 else row for row in rows]
    basis = [len(costs) + n for n in range(len(rows))]  # artificial columns, which never come back
    shortfall: Row = {}
    for row in rows:
        _subtract(shortfall, 1.0, row)

    def pivot(place: int, column: int) -> None:
        scale = rows[place][column]
        lead = rows[place] = {n: value / scale for n, value in rows[place].items()}
        others = [row for row in (*rows, shortfall, costs) if row is not lead and column in row]
        spend(1 + len(others) * len(lead) // 4000)
        for row in others:
            _subtract(row, row[column], lead)
        basis[place] = column

    def minimised(objective: Row) -> bool:
        for column in _entering(objective):
            ratios = [
                (round(row.get(_SIDE, 0) / row[column], 9), basis[place], place)
                for place, row in enumerate(rows)
                if row.get(column, 0) > 10 * _TINY
            ]
            if not ratios:
                return False
            pivot(min(ratios)[2], column)
        return True

    columns = len(costs)
    if not minimised(shortfall) or shortfall.get(_SIDE, 0) < -100 * _TINY:
        return None
    for place in range(len(rows)):
        if basis[place] >= columns and (left := rows[place].keys() - {_SIDE}):
            pivot(place, max(left, key=lambda column: abs(rows[place][column])))
    if not minimised(costs):
        return None
    return sorted(n for n, row in zip(basis, rows, strict=True) if n < columns and row.get(_SIDE, 0) > 10 * _TINY)


def _entering(objective: Row) -> Iterator[int]:
    """The steepest column; and later the first, by Bland's rule, which cannot go round in a circle."""
    for turn in count():
        falling = [column for column, cost in objective.items() if column != _SIDE and cost < -10 * _TINY]
        if not falling:
            return
        yield min(falling, key=lambda column: (objective[column] * (turn < CHECK_GREEDY_PIVOTS), column))


def _subtract(row: Row, times: float, other: Row) -> None:
    for column, value in other.items():
        if abs(left := row.get(column, 0.0) - times * value) > _TINY:
            row[column] = left
        else:
            row.pop(column, None)
