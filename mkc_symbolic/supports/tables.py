"""Finite laws held as ``{state: mass}``, so that the work on them is exact and linear in their size."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import sympy as sp
from sympy.functions.elementary.piecewise import ExprCondPair

from ..errors import InputError
from ..inputs import expression
from ..limits import MAX_STATES
from ..numerics.wording import text
from ..symbols import renamed
from .queries import space_of
from .reading import outermost_first
from .spaces import points, size
from .support import Supports

State: TypeAlias = tuple[sp.Expr, ...]
Table: TypeAlias = dict[State, sp.Expr]


def refuse_past_limit(states: int) -> None:
    if states > MAX_STATES:
        raise InputError(f"this needs more than the limit of {MAX_STATES:,} enumerated states: use a smaller model")


def read_table(table: Any, variables: Any) -> tuple[tuple[sp.Expr, ...], Table]:
    variables = tuple(variables) if isinstance(variables, list | tuple | sp.Tuple) else (variables,)
    if not all(isinstance(variable, sp.Symbol | sp.Indexed) for variable in variables):
        raise InputError(f"the variables of a table must be a sympy Symbol or a list of them, not {text(variables)}")
    if len(set(variables)) != len(variables):
        raise InputError(f"the variables {variables} must all differ")
    if not hasattr(table, "items") or len(table) == 0:
        raise InputError("a table must be a dict {state: mass} with at least one state")
    refuse_past_limit(len(table))
    masses: Table = {}
    for key, mass in table.items():
        parts = tuple(key) if isinstance(key, tuple | sp.Tuple) else (key,)
        if len(parts) != len(variables):
            raise InputError(f"the state {text(key)} needs one value for each of the variables {variables}")
        state = tuple(map(_read_state, parts))
        if state in masses:
            raise InputError(f"the state {text(key)} is listed twice")
        masses[state] = expression(mass, "a mass")
    return variables, masses


def _read_state(value: object) -> sp.Expr:
    if isinstance(value, int):
        return sp.Integer(int(value))
    number = None if isinstance(value, str) else expression(value, "a state")
    if number is None or not (number.is_number and number.is_real):
        raise InputError(f"a state must be a real number, not {text(value)}: number the states 0, 1, ...")
    return number


def read_matrix(rows: Any) -> list[list[sp.Expr]]:
    rows = rows.to_numpy() if hasattr(rows, "to_numpy") else rows
    rows = rows.tolist() if hasattr(rows, "tolist") else rows
    rows = [row.tolist() if hasattr(row, "tolist") else row for row in rows] if isinstance(rows, list | tuple) else []
    if not rows or not all(isinstance(row, list | tuple) and row and len(row) == len(rows[0]) for row in rows):
        raise InputError("a matrix must be a list of rows, all of one length")
    refuse_past_limit(len(rows) * len(rows[0]))
    return [[expression(entry, "an entry of the matrix") for entry in row] for row in rows]


def table_supports(variables: tuple[sp.Expr, ...], table: Table) -> dict[sp.Expr, sp.Set]:
    return {variable: finite_support({state[n] for state in table}) for n, variable in enumerate(variables)}


def finite_support(values: set[sp.Expr]) -> sp.Set:
    """A ``Range`` where a long run of integers allows it, since sympy sorts a ``FiniteSet`` slowly."""
    if len(values) > 16 and all(value.is_Integer for value in values):
        lo, hi = min(value.p for value in values), max(value.p for value in values)
        if hi - lo + 1 == len(values):
            return sp.Range(lo, hi + 1)
    return sp.FiniteSet(*values)


def table_formula(variables: tuple[sp.Expr, ...], table: Table) -> sp.Expr:
    """The table as a Piecewise, left unevaluated because sympy compares every pair of branches."""
    branches = [
        ExprCondPair(mass, sp.And(*(sp.Eq(v, s, evaluate=False) for v, s in zip(variables, state, strict=True))))
        for state, mass in table.items()
    ]
    return sp.Piecewise(*branches, (0, True), evaluate=False) if branches else sp.S.Zero


def state_count(supports: Supports) -> int | None:
    """How many states there are, if no support is infinite or symbolic."""
    count = 1
    for support in supports.values():
        length = size(space_of(support)) if isinstance(support, sp.FiniteSet | sp.Range) else None
        if length is None or support.free_symbols:
            return None
        count *= length
    return count


def tabulate(formula: sp.Expr, supports: Supports) -> Table | None:
    """The formula at every state, or None if the states cannot be listed."""
    states = list_states(supports)
    return None if states is None else {s: value_at(formula, dict(zip(supports, s, strict=True))) for s in states}


def list_states(supports: Supports) -> list[State] | None:
    """Every state, where a support may depend on other variables; None if one is infinite or symbolic."""
    if not all(isinstance(s, sp.FiniteSet | sp.Range) and s.free_symbols <= supports.keys() for s in supports.values()):
        return None
    refuse_past_limit(state_count(supports) or 0)
    states: list[dict[sp.Expr, sp.Expr]] = [{}]
    for variable in outermost_first(supports):
        space, longer = space_of(supports[variable]), []
        for state in states:
            here = space.xreplace(state) if space.free_symbols else space
            if (length := size(here)) is None:
                return None
            refuse_past_limit(len(longer) + length)
            longer += [{**state, variable: point} for point in dict.fromkeys(points(here))]
        states = longer
    return [tuple(state[variable] for variable in supports) for state in states]


def value_at(formula: sp.Expr, state: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """The formula at a state. Only the branch that applies is evaluated."""
    if isinstance(formula, sp.Piecewise):
        for branch, test in formula.args:
            holds = sp.sympify(test.xreplace(state))
            if holds is sp.true:
                return value_at(branch, state)
            if holds is not sp.false:
                break
    value = renamed(formula, dict(state))
    return value.doit() if value.has(sp.Sum, sp.Product) and _has_finite_ranges(value) else value


def _has_finite_ranges(term: sp.Expr) -> bool:
    ranges = [limit for held in term.atoms(sp.Sum, sp.Product) for limit in held.limits]
    return not term.has(sp.Integral) and all((hi - lo).is_Integer for _, lo, hi in ranges)


def grouped(entries: Iterable[tuple[State, sp.Expr]]) -> Table:
    """The sum of the masses listed for each state."""
    groups: dict[State, list[sp.Expr]] = {}
    for state, mass in entries:
        groups.setdefault(state, []).append(mass)
    return {state: sp.Add(*masses) for state, masses in groups.items()}
