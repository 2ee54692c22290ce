"""A concrete claim, and one case of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import sympy as sp

from ...analysis import signs
from ...analysis.signs.points import Point
from ...analysis.signs.witness import PointSearch
from ...terms import Binder, Proposition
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

    def points(self, *terms: sp.Expr) -> Iterator[Point]:
        """Values of the symbols that meet the facts, the likeliest to break a claim about these terms first."""
        facts = list(map(signs.as_condition, self.facts))
        is_testable = all(isinstance(fact, signs.CHECKABLE) for fact in facts)
        return PointSearch([*terms, *self.symbols], facts).points() if is_testable else iter(())

    def given(self, *facts: Proposition) -> "Subclaim":
        return replace(self, facts=(*self.facts, *facts), supposed=(*self.supposed, *facts))
