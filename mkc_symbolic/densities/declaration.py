"""What a user declares of a density or a kernel. It never changes."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, NoReturn

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..bounded.budget import has_deadline, seconds_left
from ..errors import InputError
from ..inputs import formula, one_symbol_per_name, restriction
from ..limits import DEFAULT_TIMEOUT, MAX_SPELLED_TERMS
from ..notation import computed_in, matrix_of, require_in_range
from ..notation.structure import read_structure
from ..notation.sums import body_and_limit
from ..numerics.wording import text
from ..supports import Supports, as_support, vector_lengths
from ..supports.queries import whole_ends
from ..supports.tables import State, Table, list_states
from ..symbols import unknowns, unrolled
from .content import ByFormula, ByTable, Content

_BY_ENTRIES = "write that in the entries of the matrix, or pass normalized=False"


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


class Hidden(NamedTuple):
    """What a marginal keeps of the joint from which its hidden variables were summed out."""

    joint: sp.Expr
    supports: Supports
    factorised: tuple[sp.IndexedBase, ...]  # the vectors that were summed one unit at a time


@dataclass(frozen=True)
class Declaration:
    """A law of the variables of ``supports``, at each value of those ``given``: inputs, or covariates."""

    content: Content  # a state of a table lists the outputs, and then the inputs
    supports: Supports
    given: Supports
    normalized: bool
    where: Boolean
    is_kernel: bool = False
    hidden: Hidden | None = field(default=None, compare=False)

    @property
    def noun(self) -> str:
        return "kernel" if self.is_kernel else "density"

    @property
    def everything(self) -> Supports:
        return {**self.given, **self.supports}

    @property
    def claims(self) -> tuple[str, str]:
        """What it takes to be valid, in words."""
        if self.is_kernel:
            return "it is not negative", "each row has mass 1"
        each = f" at each value of {', '.join(map(str, self.given))}" if self.given else ""
        return "it is not negative", f"its mass is {'1' if self.normalized else 'finite'}{each}"

    def rows(self, table: Table) -> dict[State, Table]:
        """The masses by the state of the inputs, and then by that of the outputs."""
        if not self.given:
            return {(): table}
        rows: dict[State, Table] = {state: {} for state in list_states(self.given) or []}
        for state, mass in table.items():
            rows.setdefault(state[len(self.supports) :], {})[state[: len(self.supports)]] = mass
        return rows

    def spelled_out(self) -> "Declaration":
        """With each vector of known length replaced by its coordinates, unless it is a covariate.

        They are numbered from 1, or from 0 if the vector is a matrix or the formula reads coordinate 0.
        """
        expr = self.content.formula([*self.supports, *self.given])
        if (count := written_size(expr)) > allowed(MAX_SPELLED_TERMS):
            raise too_large(self.noun, count)
        expr, supports = _in_coordinates(unrolled(expr), self.supports)
        expr, given = _in_coordinates(expr, self.given) if self.is_kernel else (expr, self.given)
        return replace(self, content=ByFormula(expr), supports=supports, given=given)


class TooLarge(InputError):
    """Written out, a law would be too long to work with."""


def allowed(limit: int) -> float:
    """A limit that spares a long wait grows with the time limit of the call, if it has one."""
    return limit * max(1.0, seconds_left() / DEFAULT_TIMEOUT) if has_deadline() else limit


def too_large(noun: str, count: int) -> TooLarge:
    return TooLarge(
        f"this needs the {noun} in its coordinates, where it has about {count:,} terms: that is past the limit. "
        "At any size, derive takes Diffusion, Jumps(..., over=(i, 1, d)) and "
        "Average([Marginalization(drop=[x[i]])], over=(i, 1, d))"
    )


def written_size(term: sp.Basic) -> int:
    """About how many terms the sums over entries would be written out in. An inner range is taken at its middle."""
    if not term.has(sp.Sum, sp.Product):
        return 0
    if not isinstance(term, sp.Sum | sp.Product):
        return sum(map(written_size, term.args))
    body, (index, first, last) = body_and_limit(term)
    if not (last - first).is_Integer or not body.has(sp.Indexed):
        return written_size(body)
    return int(last - first + 1) * max(1, written_size(body.xreplace({index: first + (last - first) // 2})))


def _in_coordinates(expr: sp.Expr, whole: Supports) -> tuple[sp.Expr, Supports]:
    lengths, supports = vector_lengths(whole), {}
    for variable, support in whole.items():
        if variable not in lengths:
            supports[variable] = support
            continue
        first = 0 if matrix_of(variable) is not None or expr.has(variable[0]) else 1
        entries = [variable[first + n] for n in range(lengths[variable])]
        if strays := {entry for entry in expr.atoms(sp.Indexed) if entry.base == variable} - set(entries):
            raise InputError(f"{strays.pop()} is not among the coordinates {entries[0]} to {entries[-1]}")
        calls = [call for call in expr.atoms(sp.Function) if variable in call.args]
        rule = {f: f.func(*(c for a in f.args for c in (entries if a == variable else [a]))) for f in calls}
        chart = as_support(support).chart(entries)
        expr = expr.xreplace(rule).xreplace(chart.dependent) * chart.weight
        supports.update(chart.coordinates)
    return expr, supports


def read_formula(
    typed: object, supports: Supports, given: Supports, normalized: bool, where: object, is_kernel: bool = False
) -> Declaration:
    expr = formula(typed, "a kernel" if is_kernel else "a density")
    law = _declared(Declaration(ByFormula(expr), supports, given, normalized, sp.true, is_kernel), where)
    if expr.has(sp.DiracDelta) and not is_kernel:
        raise InputError("a point mass has no density: declare a discrete support, such as a FiniteSet")
    if expr == 0:
        raise InputError("the density is zero everywhere, so its mass is 0")
    if expr.has(sp.Indexed):
        require_in_range([(expr, whole_ends(law.everything)), (law.where, {})], vector_lengths(law.everything))
    if not vector_lengths(supports) and normalized and (computed := computed_in(expr)):
        raise InputError(f"the mass of this {law.noun} cannot be found, since it holds {computed[0]}: {_BY_ENTRIES}")
    return law


def read_masses(table: Table, supports: Supports, given: Supports, normalized: bool, where: object) -> Declaration:
    law = _declared(Declaration(ByTable(table), supports, given, normalized, sp.true, bool(given)), where)
    if clash := unknowns(*law.content.terms()) & law.everything.keys():
        raise InputError(f"the entries of a table cannot hold its own variable {clash.pop()}")
    return law


def _declared(law: Declaration, typed_where: object) -> Declaration:
    """With the restriction on its parameters checked against the variables."""
    if law.normalized not in (True, False):
        raise InputError(f"normalized must be True or False, not {text(law.normalized)}")
    where, terms = restriction(typed_where, "where"), law.content.terms()
    one_symbol_per_name(terms, where, law.everything)
    if (where := read_structure(where, terms, law.everything)) is sp.false:
        raise InputError("`where` is false for every value of the parameters: check the symbols' assumptions")
    if restricted := [one for one in unknowns(where) if {one, getattr(one, "base", one)} & law.everything.keys()]:
        raise InputError(
            f"`where` restricts parameters, but it holds the variable {min(restricted, key=str)}: "
            "put that in the support, or in a Piecewise"
        )
    return replace(law, normalized=bool(law.normalized), where=where)
