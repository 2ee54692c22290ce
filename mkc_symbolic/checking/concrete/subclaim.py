"""A concrete claim, and one case of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from ...terms import Binder, Eq, NonNegative, NonZero, Positive
from ...verdict import Verdict
from ..question import Question
from ..translation import held_terms


@dataclass(frozen=True)
class Subclaim:
    """The question, wherever the facts hold.

    A symbol stands for each integral, sum, derivative or limit: ``names`` has it, and ``held`` has the term that it
    equals under the facts. Otherwise sympy would cancel two equal integrals before anyone asked whether they converge.
    """

    question: Question
    names: Mapping[Binder, sp.Dummy]
    held: Mapping[sp.Dummy, Binder]
    facts: tuple[Any, ...] = ()

    @staticmethod
    def of(question: Question) -> "Subclaim":
        binders = (held for side in question.sides.values() for held in held_terms(side, question.twins))
        names = {held: sp.Dummy("held", real=True) for held in binders}
        return Subclaim(question, names, {name: held for held, name in names.items()})

    @property
    def symbols(self) -> frozenset[sp.Symbol]:
        return frozenset(twin for twin in self.question.twins.values() if isinstance(twin, sp.Symbol))

    def given(self, *facts: Any) -> "Subclaim":
        return replace(self, facts=(*self.facts, *facts))


def as_goal(lhs: sp.Expr, relation: str, rhs: sp.Expr) -> Any:
    """The relation between two terms, as a condition on their difference."""
    gap = rhs - lhs if relation[0] == "<" else lhs - rhs
    kinds = {">": Positive, "<": Positive, ">=": NonNegative, "<=": NonNegative, "!=": NonZero}
    return Eq(gap, 0) if relation == "==" else kinds[relation](gap)


@dataclass(frozen=True)
class UndefinedSide(Verdict):
    """An "unknown" that more work will not change, since a side has no value."""


def undefined(reason: str, witness: Mapping[Any, Any] | None = None) -> UndefinedSide:
    return UndefinedSide("unknown", reason, witness=witness or None)


def shown(value: Any) -> str:
    """A value for a message: exactly if that is short, and else by its leading digits."""
    if sp.count_ops(value) < 40 and all(max(abs(n.p), n.q) < 10**30 for n in value.atoms(sp.Rational)):
        return str(value)
    return f"about {sp.N(value, 12)}" if value.is_number else "a long expression"
