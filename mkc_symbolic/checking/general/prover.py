"""What every method of proving a general claim works with, and the order in which the methods are tried."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.cases import Values
from ...analysis.signs.witness import PointSearch
from ...bounded import within
from ...errors import Inconclusive, ProofError
from ...kernel import Theorem
from ...kernel.integration import binders_in
from ...limits import CHECK_SUBGOALS, SEARCH_STEPS
from ...terms import Eq, Ge, Gt, Int, NonNegative, NonZero, Positive, Proposition, free
from ..declarations import is_finiteness
from ..sides.domain import SideReader
from ..sides.theorems import from_sign
from .canonical import Canonical
from .conditions import Conditions, Unshown, atoms_in, hidden
from .counting import at_each_state
from .joint import MeanReader
from .masses import ways
from .statement import Statement, with_our_derivatives

# A theorem that the first term is at least, or strictly above, the second. Inconclusive if the method finds none.
Method = Callable[["GeneralProver", sp.Expr, sp.Expr, bool], Theorem]


class GeneralProver:
    def __init__(self, statement: Statement, methods: Sequence[Method]) -> None:
        self.statement, self.methods, self._depth = statement, methods, 0
        if not (points := statement.points(1, True)):
            raise Inconclusive("no values were found that meet the assumptions")
        self.point, self.canonical = points[0], Canonical(statement, self._is_negative)
        self.means = MeanReader(self.canonical)
        self.conditions = Conditions(statement, self.means, ways)
        self._supposed: Values = {}

    def _is_negative(self, term: sp.Expr) -> bool:
        """A guess, which only chooses between log z and log(-z)."""
        is_mixed = term.is_Add and any(part.could_extract_minus_sign() for part in term.args)
        if is_mixed and term.has(AppliedUndef) and free(term) <= set(self.statement.symbols):
            with self.conditions.in_passing():
                for way in 1, -1:
                    if self.conditions.holds(Positive(way * term)):
                        return way < 0
        return bool(self._typical(term).xreplace(self.point | self._supposed).is_negative)

    def suppose(self, facts: Sequence[Proposition]) -> None:
        """Conditions on a method's own symbols, for that guess."""
        point = next(PointSearch([], [*self.statement.context, *facts]).points(), {}) if facts else {}
        self._supposed |= {symbol: value for symbol, value in point.items() if symbol not in self.point}

    def _typical(self, term: sp.Expr) -> sp.Expr:
        return hidden(term, {atom: self._typical_sign(atom) for atom in atoms_in(term)})

    def _typical_sign(self, atom: sp.Expr) -> sp.Expr:
        if isinstance(atom, AppliedUndef):
            is_negative = self.statement.signatures[atom.func] is None and self.conditions.holds(Positive(-atom))
        else:
            is_negative = isinstance(atom, Int) and self._is_negative(atom.body)
        return sp.Integer(-1 if is_negative else 1)

    def definedness(self) -> Iterator[Theorem]:
        """Each part of the sides as they were typed has a value. That integrals converge is left as a hypothesis."""
        question, domain = self.statement.question, SideReader(self.statement.context)
        for side in question.sides.values():
            domain.read(side, question.twins)
        for need, part in domain.needs.items():
            for goal in () if is_finiteness(need) else at_each_state(with_our_derivatives(need)):
                with self.conditions.in_passing():
                    is_plain = self.conditions.holds(goal)
                if not is_plain:
                    self._show_sign(goal)
                if not self.conditions.holds(goal):
                    raise Inconclusive(f"a side may be undefined: it is not known that {part} has a value")
                yield self.conditions.shown(goal)

    def theorem(self) -> Theorem:
        lhs, relation, rhs = self.statement.lhs, self.statement.question.relation, self.statement.rhs
        if relation == "!=":
            for sides in (lhs, rhs), (rhs, lhs):
                with suppress(Inconclusive, ProofError):
                    return self.conditions.settled(from_sign(NonZero(lhs - rhs), self.inequality(*sides, True)))
            gap = self.conditions.shown(NonZero(lhs - rhs))
            if not binders_in(sp.Tuple(lhs, rhs)) <= binders_in(lhs - rhs):
                raise Inconclusive("two integrals cancel, and it is not known that they converge")
            return gap
        if relation != "==":
            return self.inequality(*((rhs, lhs) if "<" in relation else (lhs, rhs)), is_strict="=" not in relation)
        equation = self.canonical(lhs - rhs)
        with suppress(ProofError):
            return self.conditions.settled(kernel.algebra(Eq(lhs, rhs), [(1, equation)]))
        return kernel.antisymmetry(self.inequality(lhs, rhs, False), self.inequality(rhs, lhs, False))

    def inequality(self, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
        with suppress(Inconclusive, ProofError), self.conditions.in_passing():
            return self._by_signs(lhs, rhs, is_strict)
        failure: Inconclusive | None = None
        self._depth += 1
        try:
            for method in self.methods if self._depth <= CHECK_SUBGOALS else ():
                try:
                    return method(self, lhs, rhs, is_strict)
                except (Inconclusive, ProofError) as error:
                    failure = failure or (error if isinstance(error, Unshown) else None)
        finally:
            self._depth -= 1
        with suppress(Inconclusive, ProofError):
            if not self._depth:
                return within(SEARCH_STEPS, self._by_signs, lhs, rhs, is_strict)
        raise failure or Inconclusive("none of the methods for claims about arbitrary densities reaches it")

    def _by_signs(self, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
        sign = self.conditions.shown((Positive if is_strict else NonNegative)(lhs - rhs))
        return self.conditions.settled(kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), [(1, sign)]))

    def _show_sign(self, goal: Proposition) -> None:
        """A side may have a value only by an inequality of its own, as the root of a divergence does."""
        if isinstance(goal, NonZero):
            for sign in Positive(goal.term), Positive(-goal.term):
                self._show_sign(sign)
                if self.conditions.holds(sign):
                    return self.conditions.learn(self.conditions.settled(from_sign(goal, self.conditions.shown(sign))))
        elif isinstance(goal, Positive | NonNegative):
            with suppress(Inconclusive, ProofError):
                theorem = self.inequality(goal.term, sp.S.Zero, isinstance(goal, Positive))
                self.conditions.learn(self.conditions.settled(kernel.algebra(goal, [(1, theorem)])))
