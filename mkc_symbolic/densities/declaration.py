"""What a user declares of a density or a kernel. It never changes."""

from dataclasses import dataclass, replace
from typing import NoReturn

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..inputs import condition, expression, one_symbol_per_name
from ..numerics.wording import text
from ..supports import Supports, as_support, vector_lengths
from ..supports.tables import State, Table, list_states
from ..symbols import unknowns, unrolled
from .content import ByFormula, ByTable, Content


class Immutable:
    """Fields are set once, through ``__dict__``."""

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    __delattr__ = __setattr__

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

    @property
    def claims(self) -> tuple[str, str]:
        """What it takes to be valid, in words."""
        mass = "each row has mass 1" if self.given else "its mass is 1" if self.normalized else "its mass is finite"
        return "it is not negative", mass

    def rows(self, table: Table) -> dict[State, Table]:
        """The masses by the state of the inputs, and then by that of the outputs."""
        if not self.given:
            return {(): table}
        rows: dict[State, Table] = {state: {} for state in list_states(self.given) or []}
        for state, mass in table.items():
            rows.setdefault(state[len(self.supports) :], {})[state[: len(self.supports)]] = mass
        return rows

    def spelled_out(self) -> "Declaration":
        """With each output that is a vector of known length replaced by its coordinates.

        They are numbered from 1, or from 0 if the formula reads coordinate 0.
        """
        lengths = vector_lengths(self.supports)
        expr, supports = unrolled(self.content.formula(list(self.supports))), {}
        for variable, support in self.supports.items():
            if variable not in lengths:
                supports[variable] = support
                continue
            first = 0 if expr.has(variable[0]) else 1
            entries = [variable[first + n] for n in range(lengths[variable])]
            if strays := {entry for entry in expr.atoms(sp.Indexed) if entry.base == variable} - set(entries):
                raise InputError(f"{strays.pop()} is not among the coordinates {entries[0]} to {entries[-1]}")
            whole = [call for call in expr.atoms(sp.Function) if variable in call.args]
            rule = {f: f.func(*(c for a in f.args for c in (entries if a == variable else [a]))) for f in whole}
            chart = as_support(support).chart(entries)
            expr = expr.xreplace(rule).xreplace(chart.dependent) * chart.weight
            supports.update(chart.coordinates)
        return replace(self, content=ByFormula(expr), supports=supports)


def read_formula(formula: object, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    expr = expression(formula, "a kernel" if given else "a density")
    law = _declared(ByFormula(expr), supports, given, normalized, where)
    if expr.has(sp.DiracDelta) and not given:
        raise InputError("a point mass has no density: declare a discrete support, such as a FiniteSet")
    if expr == 0:
        raise InputError("the density is zero everywhere, so its mass is 0")
    return law


def read_masses(table: Table, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    law = _declared(ByTable(table), supports, given, normalized, where)
    if clash := unknowns(*law.content.terms()) & law.everything.keys():
        raise InputError(f"the entries of a table cannot hold its own variable {clash.pop()}")
    return law


def _declared(content: Content, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    """With the restriction on its parameters checked against the variables."""
    if normalized not in (True, False):
        raise InputError(f"normalized must be True or False, not {text(normalized)}")
    law = Declaration(content, supports, given, bool(normalized), condition(where, "where"))
    one_symbol_per_name(content.terms(), law.where, law.everything)
    if law.where is sp.false:
        raise InputError("`where` is false for every value of the parameters: check the symbols' assumptions")
    if restricted := unknowns(law.where) & law.everything.keys():
        raise InputError(
            f"`where` restricts parameters, but it holds the variable {restricted.pop()}: "
            "put that in the support, or in a Piecewise"
        )
    return law
