"""A concrete claim, and one case of it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import sympy as sp

from ...analysis import signs
from ...analysis.cases import Values, solutions
from ...analysis.context import Context
from ...analysis.relations import as_sign_fact, gap_of
from ...analysis.signs.points import Point
from ...analysis.signs.witness import PointSearch
from ...analysis.signs.zeros import is_admitted, zeros
from ...terms import Binder, Eq, NonNegative, NonZero, Positive, Proposition, free
from ..question import Question
from ..sides.rewriting import held_terms
from ..sides.theorems import Solutions
from ..sides.values import put_in


@dataclass(frozen=True)
class Subclaim:
    """The question, in one context.

    A symbol stands for each integral, sum, derivative or limit: ``names`` has it, and ``held`` has the term that it
    equals under the facts. Otherwise sympy would cancel two equal integrals before anyone asked whether they converge.
    """

    question: Question
    names: Mapping[Binder, sp.Dummy]
    held: Mapping[sp.Dummy, Binder]
    context: Context = field(default_factory=Context)
    supposed: Context = field(default_factory=Context)  # the same facts, before an equation among them was ``solved``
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
        facts = list(map(as_sign_fact, self.context))
        is_testable = all(isinstance(fact, signs.CHECKABLE) for fact in facts)
        return PointSearch([*terms, *self.symbols], facts).points() if is_testable else iter(())

    def given(self, *facts: Proposition) -> "Subclaim":
        claim = replace(self, context=self.context.given(*facts), supposed=self.supposed.given(*facts))
        return reduce(Subclaim._solving, (fact for fact in facts if isinstance(fact, Eq)), claim)

    def _solving(self, equation: Eq) -> "Subclaim":
        """With one symbol put out of the held terms by an equation, if nothing is lost by cancelling."""
        for values in _roots(gap_of(equation), self.context):
            held = {name: new for name, one in self.held.items() if (new := put_in(one, values, self.context))}
            if len(held) == len(self.held):
                ((symbol, value),) = values.items()
                context = Context.of([*(one for one in self.context if one != equation), Eq(symbol - value, 0)])
                return replace(self, held=held, context=context, solved=(*self.solved, (symbol, value)))
        return self


def _roots(zero: sp.Expr, context: Context) -> Iterator[Values]:
    """Each value that a symbol must have where the term is zero: it is linear, or the facts rule out other roots."""
    if zero.has(Binder) or not is_admitted(zero):
        return
    others = Context.of(fact for fact in context if not isinstance(fact, Eq))
    yield from solutions(zero, others)
    for symbol in sp.ordered(free(zero)):
        for value in zeros(zero, symbol):
            if all(
                signs.prove(NonZero(zero), others.given(Positive(gap)), 2) or signs.prove(NonNegative(-gap), others, 1)
                for gap in (symbol - value, value - symbol)
            ):
                yield {symbol: value}
