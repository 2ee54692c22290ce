"""Finite models of a claim. On a continuous support, a table stands for a step function."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from itertools import pairwise, product, repeat
from random import Random
from typing import NamedTuple, TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.logic.boolalg import Boolean

from ...analysis.cases import Values
from ...analysis.signs.points import allows, truth_at
from ...bounded import spend
from ...densities import Density, Kernel
from ...densities.density import assemble
from ...densities.kernel import assemble_kernel
from ...densities.trials import random_weights
from ...supports import is_discrete, points, size
from ...terms import Int, Line, MeasureSpace, Points, Quantifier, free
from ...verdict import Verdict
from ..finding import NoValue, Witness
from ..ranges import core, quantifiers
from ..translation import Node
from .conditions import atoms_in
from .statement import Statement

_VALUES = [sp.Rational(n, 2) for n in range(-4, 5)]
_RARER = [way * sp.Rational(n) for n in ("3", "4", "5", "10", "100", "1/4", "1/10", "1/100") for way in (1, -1)]
_VALUES_A_STEP = 32
_FLOATING: dict[type, Node] = {sp.log: math.log, sp.exp: math.exp, sp.Pow: pow, sp.Abs: abs}
_BUILT = Verdict("proved", "it was built with mass 1")


class Cell(NamedTuple):
    lo: sp.Expr
    hi: sp.Expr


Place: TypeAlias = sp.Expr | Cell
State = tuple[Place, ...]
Rows = dict[State, dict[State, sp.Expr]]  # for each input, the value at each output
At = dict[sp.Symbol, Place]
ELSEWHERE = Cell(None, None)  # the rest of a space, where every density is 0


class Places:
    """The points and cells at which the functions are given."""

    def __init__(self, spaces: set[MeasureSpace], states: int, width: sp.Expr) -> None:
        edges: set[sp.Expr] = set()
        self.points: set[sp.Expr] = set()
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
        self._inside: dict[MeasureSpace, list[Place]] = {}

    def inside(self, space: MeasureSpace) -> list[Place]:
        if space not in self._inside:
            if isinstance(space, Points):
                self._inside[space] = points(space)
            elif space.is_counting:
                self._inside[space] = sorted(n for n in self.points if n.is_integer and space.lo <= n <= space.hi)
            else:
                self._inside[space] = [cell for cell in self.cells if space.lo <= cell.lo and cell.hi <= space.hi]
        return self._inside[space]

    def measures(self, space: MeasureSpace) -> list[tuple[Place, sp.Expr]]:
        listed = [(one, measure(one)) for one in self.inside(space)]
        whole = len(listed) if isinstance(space, Points) else space.hi - space.lo + int(space.is_counting)
        rest = whole - sum(share for _, share in listed)
        return listed + [(ELSEWHERE, rest)] * bool(rest > 0)


def measure(place: Place) -> sp.Expr:
    return place.hi - place.lo if isinstance(place, Cell) else sp.S.One


@dataclass
class Tables:
    statement: Statement
    symbols: Values
    grid: Places
    random: Random
    pools: dict[UndefinedFunction, list[sp.Expr]] = field(default_factory=dict)  # to draw from, if it is no density
    rows: dict[UndefinedFunction, Rows] = field(default_factory=dict)

    @staticmethod
    def drawn(statement: Statement, symbols: Values, turn: int, positive: bool = False) -> "Tables":
        random = Random(turn)
        spaces = {held.space for held in statement.terms.atoms(Int)}
        spaces |= {space for function in statement.signatures for space in statement.spaces[function]}
        calls = [call for call in statement.terms.atoms(AppliedUndef) if statement.signatures[call.func] is None]
        spaces |= {
            Points(one) for call in calls for one in call.args if free(one) <= symbols.keys() and not atoms_in(one)
        }
        width = sp.Rational(random.choice(["1", "1", "1/4", "4"]))
        grid = Places({space.xreplace(symbols) for space in spaces}, 3 if positive else 2 + (turn % 3 == 2), width)
        tables, earlier = Tables(statement, symbols, grid, random), {}
        for function, signature in statement.signatures.items():
            if signature is not None:
                axes = [grid.inside(space.xreplace(symbols)) for space in statement.spaces[function]]
                outputs, inputs = (
                    list(product(*part)) for part in (axes[: len(signature.outputs)], axes[len(signature.outputs) :])
                )
                rows = {given: tables._row(outputs, turn, positive) for given in inputs}
                shape = tuple(outputs), tuple(inputs)
                is_copied = not positive and turn % 5 == 4 and shape in earlier  # equal laws are a boundary too
                tables.rows[function] = earlier[shape] = earlier[shape] if is_copied else rows
            else:
                pool = tables.pools[function] = tables._pool(function, turn, positive)
                rest = sp.S.Zero if 0 in pool and turn % 2 == 0 else random.choice(pool)
                tables.rows[function] = {(): {(ELSEWHERE,): rest}}
        return tables

    def _pool(self, function: UndefinedFunction, turn: int, positive: bool) -> list[sp.Expr]:
        """Values that its declaration allows; and on most turns, the assumptions that speak of one value alone."""
        value = self.statement.question.unknowns[function].value
        if positive:
            return [sp.Rational(-n if value.is_nonpositive else n, 300) for n in range(100, 1000, 7)]
        pool = [one for one in _VALUES + _RARER if allows(value, one)]
        for condition in self.statement.conditions:
            calls, is_everywhere = atoms_in(core(condition)), all(space == Line for _, space in quantifiers(condition))
            if isinstance(condition, Quantifier) and [call.func for call in calls] == [function]:
                tests = {one: core(condition).xreplace({calls[0]: one}).xreplace(self.symbols) for one in pool}
                if is_everywhere or turn % 3:
                    pool = [one for one, test in tests.items() if free(test) or truth_at(test, {})]
        if not pool:
            raise NoValue
        return pool if turn % 3 == 2 else pool[: len(_VALUES)]

    def _row(self, states: list[State], turn: int, positive: bool) -> dict[State, sp.Expr]:
        if positive:
            weights = {state: self.random.randint(100, 999) for state in states}
        else:
            weights = random_weights(states, self.random, zeros=turn % 4 == 3)
        mass = sum(weights.values())
        return {state: sp.Rational(weight, mass) / sp.Mul(*map(measure, state)) for state, weight in weights.items()}

    def continuous(self, function: UndefinedFunction) -> list[bool]:
        """For each argument, whether the function is given on cells alone."""
        signature = self.statement.signatures[function]
        if signature is None:
            return [False] * self.statement.question.unknowns[function].arity
        return [not is_discrete(support) for _, support in signature.outputs + signature.given]

    def at(self, function: UndefinedFunction, places: State) -> sp.Expr:
        signature = self.statement.signatures[function]
        if signature is None:
            key = (ELSEWHERE,) if ELSEWHERE in places else places
            return self.rows[function][()].setdefault(key, self.random.choice(self.pools[function]))
        rows, split = self.rows[function], len(signature.outputs)
        return rows.get(places[split:], next(iter(rows.values()))).get(places[:split], sp.S.Zero)

    def witness(self) -> Witness:
        return witness_of(self.statement, self.symbols, self.rows)


def witness_of(statement: Statement, symbols: Values, tables: dict[UndefinedFunction, Rows]) -> Witness:
    laws = {function.name: _law(statement, symbols, function, rows) for function, rows in tables.items()}
    return statement.question.as_typed(symbols) | laws


def _law(
    statement: Statement, symbols: Values, function: UndefinedFunction, rows: Rows
) -> Density | Kernel | sp.Lambda:
    if statement.signatures[function] is None:
        arguments = sp.symbols(f"x:{statement.question.unknowns[function].arity}", real=True)
        points_first = sorted(rows[()].items(), key=lambda row: sum(isinstance(one, Cell) for one in row[0]))
        return sp.Lambda(arguments, _steps(arguments, dict(points_first), rows[()][ELSEWHERE,]))
    outputs, given = statement.supports_at(function, symbols)
    laws = {
        inputs: _steps(tuple(outputs), {at: mass for at, mass in row.items() if mass}, 0)
        for inputs, row in rows.items()
    }
    if given:
        return assemble_kernel(_steps(tuple(given), laws, next(iter(laws.values()))), outputs, given, sp.true, _BUILT)
    is_table = not any(isinstance(place, Cell) for state in rows[()] for place in state)
    return assemble(dict(rows[()]) if is_table else laws[()], outputs, True, sp.true, _BUILT)


def _steps(variables: tuple[sp.Symbol, ...], values: dict[State, sp.Expr], otherwise: sp.Expr) -> sp.Expr:
    """Left unevaluated, since sympy merges the cells of equal height into a condition that nobody can read."""

    def test(var: sp.Symbol, place: Place) -> Boolean:
        return (var >= place.lo) & (var < place.hi) if isinstance(place, Cell) else sp.Eq(var, place)

    kept = ((value, places) for places, value in values.items() if ELSEWHERE not in places)
    branches = [(value, sp.And(*map(test, variables, places))) for value, places in kept]
    return sp.Piecewise(*branches, (otherwise, True), evaluate=False) if branches else otherwise


class Evaluation:
    """The value of a term in finite tables, in floats. It may be infinite."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.known: dict[Hashable, float] = {}

    def __call__(self, term: sp.Expr, places: At, in_logarithm: bool = False) -> float:
        key = term, in_logarithm, *(places.get(symbol) for symbol in free(term))
        if key not in self.known:
            spend(len(self.known) % _VALUES_A_STEP == 0)
            try:
                value = self._value(term, places, in_logarithm)
            except (ArithmeticError, ValueError, TypeError) as error:
                raise NoValue from error
            if math.isnan(value):
                raise NoValue
            self.known[key] = value
        return self.known[key]

    def _place(self, argument: sp.Expr, places: At, needs_a_cell: bool) -> Place:
        value = places.get(argument)
        if value is None:
            if any(isinstance(places.get(symbol), Cell) for symbol in free(argument)) or atoms_in(argument):
                raise NoValue
            value = argument.xreplace(self.tables.symbols | places)
        if isinstance(value, Cell) or not needs_a_cell:
            return value
        return next((cell for cell in self.tables.grid.cells if cell.lo <= value < cell.hi), ELSEWHERE)

    def _value(self, term: sp.Expr, places: At, in_logarithm: bool) -> float:
        if isinstance(term, AppliedUndef):
            kinds = self.tables.continuous(term.func)
            return float(self.tables.at(term.func, tuple(map(self._place, term.args, repeat(places), kinds))))
        if isinstance(term, Int):
            shares = self.tables.grid.measures(term.space.xreplace(self.tables.symbols))
            values = ((self(term.body, places | {term.var: place}), share) for place, share in shares)
            return sum((value * float(share) for value, share in values if value != 0), 0.0)
        if term.is_Atom:
            value = places.get(term, self.tables.symbols.get(term, term))
            if isinstance(value, Cell):
                raise NoValue
            return float(value)
        if isinstance(term, sp.Piecewise):
            taken = (branch for branch, condition in term.args if self._is_true(condition, places))
            return self(next(taken, sp.nan), places, in_logarithm)
        if term.is_Mul:
            return self._product(term, places, in_logarithm)
        parts = [self(part, places, in_logarithm or isinstance(term, sp.log)) for part in term.args]
        if term.is_Add:
            return sum(parts[1:], parts[0])
        if parts[0] == 0 and (isinstance(term, sp.log) or (term.is_Pow and parts[1] < 0)):
            return math.inf if term.is_Pow else -math.inf
        if not isinstance(term, sp.Function | sp.Min | sp.Max | sp.Pow):
            raise NoValue
        return float(_FLOATING.get(type(term), term.func)(*parts))

    def _is_true(self, condition: Boolean, places: At) -> bool:
        part = self._is_true if isinstance(condition, sp.And | sp.Or | sp.Not) else self
        return bool(condition.func(*(part(one, places) for one in condition.args)))

    def _product(self, term: sp.Expr, places: At, in_logarithm: bool) -> float:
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
