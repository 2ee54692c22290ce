"""The search for a chain of steps from a difference to 0. Random models rule out the steps that lead to a falsehood."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain, repeat

import sympy as sp
from sympy.core.function import AppliedUndef

from .... import kernel
from ....bounded import spend
from ....errors import Inconclusive, ProofError
from ....kernel import Theorem
from ....limits import CHECK_CHAINED, CHECK_CHAINED_BLINDLY, CHECK_OPENED_GOALS
from ....terms import Ge, Gt, Integrable, NonNegative, NonZero, Positive, Proposition
from ...sides.theorems import from_sign
from ..prover import GeneralProver
from .bars import with_plain_bars
from .integrands import Integrands
from .jensen import by_jensen
from .multiples import by_assumptions, by_bounds, by_minors, by_one_integrand
from .numbers import factored, integrals_in, is_linear, looks_positive
from .rearranging import by_rearranging
from .squares import Gram, grams_of
from .steps import Reduction, Sign


def by_tangents_and_squares(prover: GeneralProver, lhs: sp.Expr, rhs: sp.Expr, is_strict: bool) -> Theorem:
    whole = with_plain_bars(prover, lhs - rhs)
    search = _Search(prover, (Positive if is_strict else NonNegative)(whole.conclusion.rhs))
    is_restricted = any(one.has(AppliedUndef) for one in prover.statement.conditions)
    if not integrals_in(search.claim) or (search.is_doubtful and not is_restricted):
        raise Inconclusive("no tangent or square applies")
    if (theorem := search.proved(search.claim, CHECK_CHAINED_BLINDLY if search.is_blind else CHECK_CHAINED)) is None:
        raise Inconclusive("no tangent or square that was tried leads to the claim")
    theorem = kernel.algebra((Gt if is_strict else Ge)(lhs, rhs), [(1, theorem), (1, whole)])
    return search.with_convergence(search.settled(theorem, CHECK_CHAINED))


class _Search:
    def __init__(self, prover: GeneralProver, claim: Sign) -> None:
        self.prover, self.claim, self.integrands = prover, claim, Integrands(prover)
        self.guesses, self.assumed = self.integrands.guesses, self.integrands.assumed
        self.is_doubtful = self.guesses.is_negative_somewhere(claim.term)  # the models do not meet every assumption
        self.is_blind = self.is_doubtful or not self.guesses.has_value(claim.term)
        self._known: dict[Sign, Theorem | None] = {}

    @cached_property
    def grams(self) -> list[Gram]:
        """With the integrals of the whole statement, since the claim may be just the sign of one of its divisors."""
        statement = self.prover.statement
        typed = integrals_in(sp.Tuple(self.claim, statement.lhs, statement.rhs))
        forms = (self.integrands.normal(one).conclusion.rhs for one in typed)
        return grams_of(self.integrands, sp.Tuple(*forms, *(one.conclusion.args[0] for one in self.assumed)))

    def proved(self, goal: Sign, depth: int, is_reduced: bool = False) -> Theorem | None:
        """A goal ``is_reduced`` once a tangent or a rearrangement has made it another problem than the claim."""
        if goal not in self._known:
            spend()
            self._known[goal] = None
            with suppress(Inconclusive, ProofError):
                self._known[goal] = self._proved(goal, depth, is_reduced)
        return self._known[goal]

    def _proved(self, goal: Sign, depth: int, is_reduced: bool) -> Theorem | None:
        conditions = self.prover.conditions
        if not integrals_in(goal):
            return conditions.shown(goal)
        if goal.term.is_Mul or goal.term.is_Pow:
            with suppress(Inconclusive, ProofError):
                return self.settled(kernel.sign(goal), depth + 1)
        form = self.integrands.normal(goal.term)
        plain = goal.func(form.conclusion.rhs)
        evident = goal.func(factored(plain.term))
        if looks_positive(evident.term) and conditions.holds(evident):
            return self.settled(kernel.algebra(goal, [(1, conditions.shown(evident)), (1, form)]), depth)
        if depth == 0 or len(self._known) > CHECK_OPENED_GOALS:
            return None
        for step, is_of_plain, reduces in self._steps(goal, plain):
            if not self.is_doubtful and any(self.guesses.is_negative_somewhere(one.term) for one in step.goals):
                continue
            if all(self.proved(one, depth - 1, is_reduced or reduces) for one in step.goals):
                with suppress(Inconclusive, ProofError):
                    return self.settled(kernel.algebra(goal, step.using() + [(1, form)] * is_of_plain), depth)
        if is_reduced and is_linear(plain.term, integrals_in(plain)) and not self.is_blind:
            other = self.prover.inequality(plain.term, sp.S.Zero, isinstance(goal, Positive))
            return self.settled(kernel.algebra(goal, [(1, other), (1, form)]), depth)
        return None

    def _steps(self, goal: Sign, plain: Sign) -> Iterator[tuple[Reduction, bool, bool]]:
        """Each with whether it starts from the canonical form, and whether it reduces the goal."""
        integrands, forms = self.integrands, list(dict.fromkeys([goal, plain]))
        squares = ((step, True, False) for step in by_minors(plain, self.grams))
        plainly = ((step, True, False) for step in by_one_integrand(integrands, plain, is_plain=True))
        typed, *canonical = (zip(by_jensen(integrands, one), repeat(one != goal), repeat(True)) for one in forms)
        later = []
        for option in chain(typed, plainly, squares, *canonical):  # first those that leave nothing over
            if self.guesses.is_constant(option[0].goals[-1].term):
                yield option
            else:
                later.append(option)
        yield from (option for option in later if not option[2])
        for one in forms:
            yield from ((step, one != goal, True) for step in by_rearranging(self.guesses, one, self.assumed))
        yield from (option for option in later if option[2])
        yield from ((step, True, False) for step in by_one_integrand(integrands, plain, is_plain=False))
        yield from ((step, True, False) for step in by_assumptions(plain, self.assumed))
        yield from ((step, True, False) for step in by_bounds(integrands, plain))

    def settled(self, theorem: Theorem, depth: int) -> Theorem:
        return kernel.discharge(theorem, *(self._shown(one, depth) for one in theorem.hypotheses))

    def _shown(self, need: Proposition, depth: int) -> Theorem:
        """The sign of a divisor or of a radicand may need a step of its own."""
        conditions = self.prover.conditions
        if known := self._known.get(need):
            return known
        if not conditions.holds(need) and isinstance(need, Positive | NonNegative | NonZero) and integrals_in(need):
            goals = [Positive(way * need.term) for way in (1, -1)] if isinstance(need, NonZero) else [need]
            for goal in goals:
                if not self.guesses.is_negative_somewhere(goal.term) and (sign := self.proved(goal, max(depth - 1, 0))):
                    return conditions.settled(from_sign(need, sign))
        return conditions.shown(need)

    def with_convergence(self, theorem: Theorem) -> Theorem:
        """Without the hypotheses that an integral converges which two others of the claim dominate."""
        typed = integrals_in(self.prover.statement.terms)
        for need in sp.ordered(one for one in theorem.hypotheses if isinstance(one, Integrable)):
            for gram in self.grams if need.term not in typed else ():
                with suppress(Inconclusive, ProofError):
                    if proof := gram.convergence(need.term):
                        theorem = kernel.discharge(theorem, self.prover.conditions.settled(proof))
        return theorem
