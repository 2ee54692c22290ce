"""A concrete claim, and one case of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy as sp

from ..terms import Eq, NonNegative, NonZero, Positive, free
from ..verdict import Verdict


@dataclass(frozen=True)
class Claim:
    """``lhs relation rhs`` wherever the facts hold.

    In the sides a symbol stands for each integral, sum, derivative or limit, and ``held`` says for which. Otherwise
    sympy would cancel two equal integrals before anyone asked whether they converge.
    """

    lhs: Any
    relation: str
    rhs: Any
    held: Mapping[Any, Any]
    facts: tuple[Any, ...] = ()
    values: dict[Any, Any] = field(default_factory=dict)  # of held terms under facts, shared by all the cases

    @property
    def symbols(self) -> frozenset[Any]:
        return frozenset().union(*map(free, (self.lhs, self.rhs, *self.held.values(), *self.facts))) - set(self.held)

    @property
    def sides(self) -> dict[str, Any]:
        return {"left": self.lhs, "right": self.rhs}

    def given(self, *facts: Any) -> "Claim":
        return replace(self, facts=(*self.facts, *facts))

    def goal(self, lhs: Any, rhs: Any) -> Any:
        """The relation between two terms, as a condition on their difference."""
        gap = rhs - lhs if self.relation[0] == "<" else lhs - rhs
        kinds = {">": Positive, "<": Positive, ">=": NonNegative, "<=": NonNegative, "!=": NonZero}
        return Eq(gap, 0) if self.relation == "==" else kinds[self.relation](gap)

    def holds_if(self, sign: int) -> bool:
        """Whether the relation holds when lhs - rhs has this sign."""
        return bool(sp.Rel(sign, 0, self.relation))


@dataclass(frozen=True)
class Undefined(Verdict):
    """An "unknown" that more work will not change, since a side has no value."""


def undefined(reason: str, witness: Mapping[Any, Any] | None = None) -> Undefined:
    return Undefined("unknown", reason, witness=witness or None)


def shown(value: Any) -> str:
    """A value for a message: exactly if that is short, and else by its leading digits."""
    if sp.count_ops(value) < 40 and all(max(abs(n.p), n.q) < 10**30 for n in value.atoms(sp.Rational)):
        return str(value)
    return f"about {sp.N(value, 12)}" if value.is_number else "a long expression"
