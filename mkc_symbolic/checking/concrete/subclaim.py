"""A concrete claim, and one case of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from ...terms import Binder
from ..question import Question
from ..sides.rewriting import held_terms
from ..sides.theorems import Solutions
from ..sides.values import Facts


@dataclass(frozen=True)
class Subclaim:
    """The question, wherever the facts hold.

    A symbol stands for each integral, sum, derivative or limit: ``names`` has it, and ``held`` has the term that it
    equals under the facts. Otherwise sympy would cancel two equal integrals before anyone asked whether they converge.
    """

    question: Question
    names: Mapping[Binder, sp.Dummy]
    held: Mapping[sp.Dummy, Binder]
    facts: Facts = ()
    supposed: Facts = ()  # the same facts, before an equation among them was ``solved``
    solved: Solutions = ()

    @staticmethod
    def of(question: Question) -> "Subclaim":
        binders = (held for side in question.sides.values() for held in held_terms(side, question.twins))
        names = {held: sp.Dummy("held", real=True) for held in binders}
        return Subclaim(question, names, {name: held for held, name in names.items()})

    @property
    def symbols(self) -> frozenset[sp.Symbol]:
        return frozenset(twin for twin in self.question.twins.values() if isinstance(twin, sp.Symbol))

    def given(self, *facts: Any) -> "Subclaim":
        return replace(self, facts=(*self.facts, *facts), supposed=(*self.supposed, *facts))
