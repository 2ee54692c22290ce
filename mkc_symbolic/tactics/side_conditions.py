"""Discharging the side conditions that kernel rules leave behind."""

from collections.abc import Iterator
from typing import Any

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..terms import (
    AlmostAll,
    Deriv,
    Dominated,
    In,
    Int,
    Integrable,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Quantifier,
    Relation,
    Smooth,
    Steps,
    free,
    fresh,
)
from .comparison import compare
from .facts import Facts
from .failures import OpenGoal
from .normaliser import Normaliser
from .positivity import sign_proofs


def leibniz_at(derivative: Deriv) -> Theorem:
    """The derivative of an integral, at its own point, as the integral of the derivative."""
    var = fresh(derivative.var.name, free(derivative))
    return kernel.instantiate(kernel.leibniz(derivative.at(var), var, derivative.direction), {var: derivative.point})


class ConditionProver(Facts):
    def __init__(self, *arguments: Any) -> None:
        self._open: set[Proposition] = set()
        self._failed: dict[Proposition, tuple[int, ProofError | None]] = {}
        self._normaliser: tuple[int, Normaliser] | None = None
        super().__init__(*arguments)

    @property
    def normaliser(self) -> Normaliser:
        if self._normaliser is None or self._normaliser[0] != self.version:
            self._normaliser = self.version, Normaliser(self, frozenset())
        return self._normaliser[1]

    def settle(self, theorem: Theorem) -> Theorem:
        """The theorem with each hypothesis proved, but for those assumed here."""
        while left := [one for one in theorem.hypotheses if not any(one in scope.assumed for scope in self.lineage)]:
            theorem = kernel.discharge(theorem, *map(self.prove, left))
        return theorem

    def holds(self, goal: Proposition) -> bool:
        try:
            self.prove(goal)
        except ProofError:
            return False
        return True

    def prove(self, goal: Proposition) -> Theorem:
        if found := self.lookup(goal):
            return found
        if (home := self.home(goal)) is not self:
            return home.prove(goal)
        if goal in self._open:
            raise OpenGoal(goal, self)
        version, cause = self._failed.get(goal, (-1, None))
        if version == self.version:
            raise OpenGoal(goal, self, cause)
        self._open.add(goal)
        cause = None
        try:
            for attempt in self._attempts(goal):
                try:
                    self.known[goal] = self.settle(attempt)
                    return self.known[goal]
                except ProofError as error:
                    cause = error if isinstance(error, OpenGoal) else cause
        except ProofError as error:
            cause = error
        finally:
            self._open.discard(goal)
        if not any(scope._open for scope in self.lineage):  # else the failure may come of a goal that is still open
            self._failed[goal] = self.version, cause
        raise OpenGoal(goal, self, cause)

    def is_within_another(self, integral: Int) -> bool:
        """Whether its convergence is asked on the way to that of an integral over the same space, further out."""
        outer = (goal for scope in self.lineage[:-1] for goal in scope._open if isinstance(goal, Integrable))
        return any(goal.term.space == integral.space for goal in outer)

    def _attempts(self, goal: Proposition) -> Iterator[Theorem]:
        if isinstance(goal, Quantifier):
            inside = self.under(goal.space, isinstance(goal, AlmostAll))
            yield inside.quantify(inside.prove(goal.at(inside.var)))
        elif isinstance(goal, Positive | NonNegative | NonZero):
            yield from sign_proofs(self, goal)
        elif isinstance(goal, Integrable) and isinstance(goal.term, Int):
            if goal.term.space.is_finite_set:
                yield kernel.finite(goal.term)
            elif equation := self.normaliser.as_known_integrals(goal.term):
                yield kernel.defined(equation, goal.term)
            elif self._learn_slopes(goal.term) and (equation := self.normaliser.as_known_integrals(goal.term)):
                yield self.lookup(goal) or kernel.defined(equation, goal.term)
        elif isinstance(goal, Smooth) and isinstance(goal.term, Deriv):
            if equation := self.normaliser.equation(goal.term):
                yield kernel.defined(equation, goal.term)
        elif isinstance(goal, In):
            yield kernel.member(goal.term, goal.space, self._integer_near(goal))
        elif isinstance(goal, Relation):
            yield compare(self, goal)

    def _learn_slopes(self, integral: Int) -> bool:
        """The slope of a convergent and dominated integral is integrable. Whether that is news here."""
        known = [fact.theorem.conclusion for fact in self.facts()]
        before = self.version
        for slope in dict.fromkeys(one.term for one in known if isinstance(one, Dominated)):
            if slope.body.space == integral.space and slope.at(slope.point) != integral:
                inside = leibniz_at(slope)
                if inside.conclusion.rhs == integral or all(map(self.holds, inside.hypotheses)):
                    self.learn(self.settle(inside))
        return self.version != before

    def _integer_near(self, goal: In) -> Theorem | None:
        for fact in self.facts():
            statement = fact.theorem.conclusion
            is_whole = isinstance(statement, In) and isinstance(statement.space, Steps)
            if is_whole and (goal.term - statement.term).is_Integer:
                return fact.theorem
        return None
