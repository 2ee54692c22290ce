"""What all rules share. A rule is a method, whose annotations say what it takes.

It returns what it gives, then its conditions: propositions, and terms or spaces that must have values. If the
conditions hold, what it gives is true just as it is written here, with no evaluation.
"""

from itertools import filterfalse
from typing import Annotated

from .facts import CONDITIONS, KnownFacts, alike
from .limits import Rejected, require
from .printing import brief
from .reading import Entails
from .terms import Term, make

Real = Annotated[Term, "r"]
End = Annotated[Term, "r<>"]
Where = Annotated[Term, "s"]
Way = Annotated[Term, "d"]
Statement = Annotated[Term, "p"]
Variable = Annotated[Term, "variable"]
Premise = Annotated[Term, "premise"]  # the conclusion of a step whose hypotheses are all kept
Also = list[Premise] | None
Gives = tuple[Term, ...]
ALL = ("for_all", "almost_all")


class Inference:
    trusted = False

    def __init__(self, stated: Entails) -> None:
        self.stated, self.goal, self.facts = stated, stated.conclusion, KnownFacts(stated.hypotheses)

    def need(self, *conditions: Term, facts: KnownFacts | None = None) -> None:
        for unmet in filterfalse((facts := facts or self.facts).propositions.__contains__, conditions):
            restated = (facts.restates(fact, unmet) for fact in facts.propositions if unmet.kind in CONDITIONS)
            if not (facts.holds(unmet) or facts.harder.holds(unmet) or any(restated)):  # the last, in an absurd case
                unmet = unmet if unmet.kind in CONDITIONS else make("valued", unmet)
                raise Rejected(f"its hypotheses do not give that {brief(unmet)}")

    def conclude(self, truth: Term, goal: Term, facts: KnownFacts | None = None) -> None:
        if not (facts := facts or self.facts).restates(truth, goal) and not facts.harder.restates(truth, goal):
            raise Rejected(f"from {brief(truth)} it does not follow, with a value, that {brief(goal)}")

    def agree(self, left: Term, right: Term, facts: KnownFacts | None = None) -> None:
        """Two things that have values must be the same. With facts, they are real terms."""
        if not (facts.same(left, right) if facts else alike(left, right)):
            raise Rejected(f"{brief(left)} is not {brief(right)}")

    def apart(self, variable: Term, *terms: Term) -> None:
        require(not any(term.holds(variable) for term in terms), "the variable occurs where it may not")

    def everywhere(self, fact: Term) -> Term:
        """The space at every point of which a proposition is said to hold."""
        require(fact.of(*ALL)[1].counts or fact.kind == "for_all", "'for almost all' is not enough")
        return fact.parts[1]

    def use(self, premise: Entails) -> Term:
        self.need(*premise.hypotheses)
        self.facts = self.facts.plus(premise.conclusion)
        return premise.conclusion
