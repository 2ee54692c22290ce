"""Finite models of a claim. On a continuous support, a table stands for a step function."""

import math
from dataclasses import dataclass, field
from itertools import pairwise, product
from random import Random
from typing import Any, NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef

from ...densities import Density, Kernel
from ...densities.density import assemble
from ...densities.kernel import assemble_kernel
from ...densities.supports import points, size
from ...densities.trials import random_weights
from ...terms import Int, Points, free
from ...verdict import Verdict
from .statement import Statement

_BUILT = Verdict("proved", "it was built with mass 1")


class NoValue(Exception):
    """A term has no value in this model, or none that a table can give."""


class Cell(NamedTuple):
    lo: Any
    hi: Any


ELSEWHERE = Cell(None, None)  # the rest of a space, where every density is 0


class Grid:
    """The points and cells at which the functions are given."""

    def __init__(self, spaces: set[Any], states: int, width: Any) -> None:
        edges: set[Any] = set()
        self.points: set[Any] = set()
        for space in spaces:
            if isinstance(space, Points):
                self.points |= set(space.args)
                continue
            ends = [end for end in space.args if end.is_finite] or [sp.S.Zero]
            start, way = (space.hi, -1) if space.lo is -sp.oo and space.hi.is_finite else (ends[0], 1)
            if space.is_counting:
                self.points |= {start + way * n for n in range(min(size(space) or states, states))}
            else:
                step = min(width, (ends[-1] - ends[0]) / states) if len(ends) == 2 else width
                edges |= {*ends, *(start + way * n * step for n in range(states + 1))}
        self.cells = [Cell(*pair) for pair in pairwise(sorted(edges))]
        self._inside: dict[Any, list[Any]] = {}

    def inside(self, space: Any) -> list[Any]:
        if space not in self._inside:
            if isinstance(space, Points):
                self._inside[space] = points(space)
            elif space.is_counting:
                self._inside[space] = sorted(n for n in self.points if n.is_integer and space.lo <= n <= space.hi)
            else:
                self._inside[space] = [cell for cell in self.cells if space.lo <= cell.lo and cell.hi <= space.hi]
        return self._inside[space]

    def measures(self, space: Any) -> list[tuple[Any, Any]]:
        listed = [(one, measure(one)) for one in self.inside(space)]
        whole = len(listed) if isinstance(space, Points) else space.hi - space.lo + int(space.is_counting)
        rest = whole - sum(share for _, share in listed)
        return listed + [(ELSEWHERE, rest)] * bool(rest > 0)


def measure(place: Any) -> Any:
    return place.hi - place.lo if isinstance(place, Cell) else sp.S.One


@dataclass
class Tables:
    statement: Statement
    symbols: dict[Any, Any]
    grid: Grid
    random: Random
    rows: dict[Any, dict[Any, dict[Any, Any]]] = field(default_factory=dict)  # function, inputs, outputs

    @staticmethod
    def drawn(statement: Statement, symbols: dict[Any, Any], turn: int, positive: bool = False) -> "Tables":
        random = Random(turn)
        spaces = {held.space for held in statement.terms.atoms(Int)}
        spaces |= {space for function in statement.signatures for space in statement.spaces(function)}
        width = sp.Rational(random.choice(["1", "1", "1/4", "4"]))
        grid = Grid({space.xreplace(symbols) for space in spaces}, 3 if positive else 2 + (turn % 3 == 2), width)
        tables, earlier = Tables(statement, symbols, grid, random), {}
        for function, signature in statement.signatures.items():
            if signature is not None:
                axes = [grid.inside(space.xreplace(symbols)) for space in statement.spaces(function)]
                outputs, inputs = (
                    list(product(*part)) for part in (axes[: len(signature.outputs)], axes[len(signature.outputs) :])
                )
                rows = {given: tables._row(outputs, turn, positive) for given in inputs}
                shape = tuple(outputs), tuple(inputs)
                is_copied = not positive and turn % 5 == 4 and shape in earlier  # equal laws are a boundary too
                tables.rows[function] = earlier[shape] = earlier[shape] if is_copied else rows
        return tables

    def _row(self, states: list[Any], turn: int, positive: bool) -> dict[Any, Any]:
        if positive:
            weights = {state: self.random.randint(100, 999) for state in states}
        else:
            weights = random_weights(states, self.random, zeros=turn % 4 == 3)
        mass = sum(weights.values())
        return {state: sp.Rational(weight, mass) / sp.Mul(*map(measure, state)) for state, weight in weights.items()}

    def at(self, function: Any, places: tuple[Any, ...]) -> Any:
        signature = self.statement.signatures[function]
        if signature is None:
            return self.rows.setdefault(function, {(): {}})[()].setdefault(
                places, sp.Rational(self.random.randint(-4, 4), 2)
            )
        rows, split = self.rows[function], len(signature.outputs)
        return rows.get(places[split:], next(iter(rows.values()))).get(places[:split], sp.S.Zero)

    def witness(self) -> dict[Any, Any]:
        originals = {twin: symbol for symbol, twin in self.statement.twins.items()}
        found = {originals.get(symbol, symbol): value for symbol, value in self.symbols.items()}
        for function, rows in self.rows.items():
            found[function.name] = self._law(function, rows)
        return found

    def _law(self, function: Any, rows: dict[Any, dict[Any, Any]]) -> Density | Kernel | sp.Lambda:
        signature = self.statement.signatures[function]
        if signature is None:
            arguments = sp.symbols(f"x:{len(next(iter(rows[()])))}", real=True)
            return sp.Lambda(arguments, _steps(arguments, rows[()], rows[()].get((ELSEWHERE,) * len(arguments), 0)))
        values = {symbol: self.symbols.get(twin, twin) for symbol, twin in self.statement.twins.items()} | self.symbols
        outputs, given = (
            {v: s.xreplace(values) if s.free_symbols else s for v, s in part}
            for part in (signature.outputs, signature.given)
        )
        laws = {inputs: _steps(tuple(outputs), row, 0) for inputs, row in rows.items()}
        if given:
            return assemble_kernel(
                _steps(tuple(given), laws, next(iter(laws.values()))), outputs, given, sp.true, _BUILT
            )
        is_table = not any(isinstance(place, Cell) for state in rows[()] for place in state)
        return assemble(dict(rows[()]) if is_table else laws[()], outputs, True, sp.true, _BUILT)


def _steps(variables: tuple[Any, ...], values: dict[Any, Any], otherwise: Any) -> Any:
    def test(var: Any, place: Any) -> Any:
        return (var >= place.lo) & (var < place.hi) if isinstance(place, Cell) else sp.Eq(var, place)

    kept = ((value, places) for places, value in values.items() if ELSEWHERE not in places and value != otherwise)
    return sp.Piecewise(*((value, sp.And(*map(test, variables, places))) for value, places in kept), (otherwise, True))


class Evaluation:
    """The value of a term in finite tables, in floats or exactly. It may be infinite."""

    def __init__(self, tables: Tables, exact: bool) -> None:
        self.tables, self.exact = tables, exact
        self.known: dict[Any, Any] = {}

    def number(self, value: Any) -> Any:
        return value if self.exact else float(value)

    def __call__(self, term: Any, places: dict[Any, Any], in_logarithm: bool = False) -> Any:
        key = term, in_logarithm, *(places.get(symbol) for symbol in free(term))
        if key not in self.known:
            try:
                value = self._value(term, places, in_logarithm)
            except (ArithmeticError, ValueError, TypeError) as error:
                raise NoValue from error
            if (
                value != value
                or value is sp.nan
                or (self.exact and value.has(sp.zoo, sp.I))
                or isinstance(value, complex)
            ):
                raise NoValue
            self.known[key] = value
        return self.known[key]

    def _place(self, argument: Any, places: dict[Any, Any]) -> Any:
        if argument in places:
            return places[argument]
        if not free(argument).isdisjoint(places):
            raise NoValue
        value = argument.xreplace(self.tables.symbols)
        return (
            value
            if value in self.tables.grid.points
            else next((c for c in self.tables.grid.cells if c.lo <= value < c.hi), ELSEWHERE)
        )

    def _value(self, term: Any, places: dict[Any, Any], in_logarithm: bool) -> Any:
        if isinstance(term, AppliedUndef):
            return self.number(self.tables.at(term.func, tuple(self._place(one, places) for one in term.args)))
        if isinstance(term, Int):
            shares = self.tables.grid.measures(term.space.xreplace(self.tables.symbols))
            values = ((self(term.body, places | {term.var: place}), share) for place, share in shares)
            return sum((value * self.number(share) for value, share in values if value != 0), self.number(sp.S.Zero))
        if term.is_Atom:
            value = places.get(term, self.tables.symbols.get(term, term))
            if isinstance(value, Cell):
                raise NoValue
            return self.number(value)
        if term.is_Mul:
            return self._product(term, places, in_logarithm)
        parts: list[Any] = [self(part, places, in_logarithm or isinstance(term, sp.log)) for part in term.args]
        if term.is_Add:
            return sum(parts[1:], parts[0])
        if parts[0] == 0 and (isinstance(term, sp.log) or (term.is_Pow and parts[1] < 0)):
            return self.number(sp.oo if term.is_Pow else -sp.oo)
        if self.exact or type(term) not in _FLOATING:
            return (
                self.number(term.func(*parts))
                if isinstance(term, sp.Pow | sp.Function | sp.Min | sp.Max)
                else _no_value()
            )
        return _FLOATING[type(term)](*parts)

    def _product(self, term: Any, places: dict[Any, Any], in_logarithm: bool) -> Any:
        """Outside a logarithm, a zero absorbs logarithms, plain divisors, and whatever holds the variable itself."""
        absorbed = [
            one
            for one in term.args
            if one.has(sp.log) or (one.is_Pow and one.exp.is_negative) or not one.has(AppliedUndef)
        ]
        first = [self(one, places, in_logarithm) for one in term.args if one not in absorbed]
        if not in_logarithm and 0 in first:
            return math.prod(first)
        return math.prod([*first, *(self(one, places, in_logarithm) for one in absorbed)])


_FLOATING: dict[Any, Any] = {sp.log: math.log, sp.exp: math.exp, sp.Pow: pow, sp.Abs: abs}


def _no_value() -> Any:
    raise NoValue
