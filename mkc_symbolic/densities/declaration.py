"""What a user declares of a density or a kernel. It never changes."""

from dataclasses import dataclass
from typing import NoReturn

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..inputs import condition, expression, one_symbol_per_name
from ..supports import Supports
from ..supports.tables import State, Table, list_states
from ..symbols import unknowns
from .content import ByFormula, ByTable, Content


class Immutable:
    """Fields are set once, through ``__dict__``."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    def _key(self) -> tuple[object, ...]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


@dataclass(frozen=True)
class Declaration:
    """A law of the variables of ``supports``, at each value of those ``given``. A density is given none."""

    content: Content  # a state of a table lists the outputs, and then the inputs
    supports: Supports
    given: Supports
    normalized: bool
    where: Boolean

    @property
    def everything(self) -> Supports:
        return {**self.given, **self.supports}

    def rows(self, table: Table) -> dict[State, Table]:
        """The masses by the state of the inputs, and then by that of the outputs."""
        if not self.given:
            return {(): table}
        rows: dict[State, Table] = {state: {} for state in list_states(self.given) or []}
        for state, mass in table.items():
            rows.setdefault(state[len(self.supports) :], {})[state[: len(self.supports)]] = mass
        return rows


def read_formula(formula: object, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    """The formula and the restriction on its parameters, checked against the variables."""
    expr, everything = expression(formula, "a kernel" if given else "a density"), {**given, **supports}
    restriction = condition(where, "where")
    one_symbol_per_name(expr, restriction, everything)
    if restriction is sp.false:
        raise InputError("`where` is false for every value of the parameters: check the symbols' assumptions")
    if restricted := unknowns(restriction) & everything.keys():
        raise InputError(
            f"`where` restricts parameters, but it holds the variable {restricted.pop()}: "
            "put that in the support, or in a Piecewise"
        )
    if expr.has(sp.DiracDelta) and not given:
        raise InputError("a point mass has no density: declare a discrete support, such as a FiniteSet")
    if expr == 0:
        raise InputError("the density is zero everywhere, so its mass is 0")
    return Declaration(ByFormula(expr), supports, given, normalized, restriction)


def read_masses(table: Table, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    law = Declaration(ByTable(table), supports, given, normalized, condition(where, "where"))
    one_symbol_per_name(terms := law.content.terms(), law.where, list(law.everything))
    if clash := unknowns(*terms, law.where) & law.everything.keys():
        raise InputError(f"the entries of a table cannot hold its own variable {clash.pop()}")
    return law
