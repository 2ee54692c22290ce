"""The order of the steps, and the proofs of their side conditions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

import sympy as sp

from .... import kernel
from ....bounded import remembered, spend, within
from ....errors import ProofError, TimeLimit
from ....kernel import Theorem
from ....limits import CALCULUS_DEPTH, CALCULUS_LENGTH, CALCULUS_ORDER, CALCULUS_STEPS, CHECK_STEP_SECONDS
from ....terms import Between, Eq, In, NonNegative, NonZero, Positive, Proposition, free, fresh
from ...forms.shortest import length
from ...relations import gaps
from ..prover import Prover, within_budget
from ..sampling import ordered
from ..zeros import is_tame
from . import forms, line
from .floats import is_elementary, signs_at
from .region import Region


class GuidedSearch:
    """Each theorem that it returns has its hypotheses among the facts of the region. Failure is a ProofError."""

    def __init__(self, guesses: Sequence[sp.Expr]) -> None:
        self.guesses = guesses  # at where a term may turn
        self._proved: dict[Proposition, list[Theorem]] = defaultdict(list)
        self._tried: set[tuple[Region, Proposition]] = set()
        self._depth = self._order = 0

    def show(self, region: Region, goal: Proposition) -> Theorem:
        if goal in region.facts:
            return kernel.assume(goal)
        for known in goal, *[Positive(goal.args[0])] * isinstance(goal, NonNegative):
            for theorem in self._proved[known]:
                if theorem.hypotheses.issubset(region.facts):
                    return theorem if known == goal else self.settled(region, kernel.algebra(goal, [(1, theorem)]))
        if (region, goal) in self._tried or self._depth >= CALCULUS_DEPTH or length(goal) > CALCULUS_LENGTH:
            raise ProofError(f"cannot show {goal}")
        self._tried.add((region, goal))
        spend(2 + length(goal) // 4)
        self._depth += 1
        try:
            for step in self._steps(region, goal):
                with suppress(ProofError):
                    if (found := step()) is not None:
                        self._proved[goal].append(found := self.settled(region, found))
                        return found
        finally:
            self._depth -= 1
        raise ProofError(f"cannot show {goal}")

    def show_slope(self, region: Region, goal: Proposition) -> Theorem:
        """Derivatives that never grow simpler are given up."""
        if self._order >= CALCULUS_ORDER:
            raise ProofError("too many derivatives are needed")
        self._order += 1
        try:
            return self.show(region, goal)
        finally:
            self._order -= 1

    def settled(self, region: Region, theorem: Theorem, *kept: Proposition) -> Theorem:
        needed = sorted(theorem.hypotheses.difference(region.facts, kept), key=lambda one: (length(one), str(one)))
        return kernel.discharge(theorem, *(self.show(region, one) for one in needed)) if needed else theorem

    def _steps(self, region: Region, goal: Proposition) -> Iterator[Callable[[], Theorem | None]]:
        if not isinstance(goal, Positive | NonNegative | NonZero) or not free(goal):
            yield partial(_directly, region, goal, 1)
            return
        if any(isinstance(fact, Eq) for fact in region.facts):
            yield partial(forms.by_equation, self, region, goal)
            return
        found = signs_at(goal.term, region.points)
        if isinstance(goal, NonZero):
            yield from [partial(kernel.nonzero, goal.term, -1 in found)] * (len(found - {0}) == 1)
            yield partial(_directly, region, goal, 0)
            return
        if -1 in found or not found or (found == {0} and isinstance(goal, Positive)):
            return
        if any(map(free, goal.atoms(sp.Abs))):
            yield partial(forms.by_absolute_values, self, region, goal)
            return
        is_rational = bool(goal.term.is_rational_function())
        yield partial(forms.by_outline, region, goal)
        yield from [partial(_directly, region, goal, 0)] * is_rational
        if forms.is_product(region, goal.term):
            yield partial(forms.by_factors, self, region, goal)
            return
        yield from (partial(step, self, region, goal) for step in forms.REDUCTIONS)
        yield from [partial(_directly, region, goal, 1)] * is_rational
        yield from (partial(line.along, self, region, goal, var) for var in line.variables(region, goal.term))


def _directly(region: Region, goal: Proposition, effort: int) -> Theorem | None:
    return within_budget(lambda: region.prover.show(goal, effort))


@remembered
def by_calculus(context: Prover, goal: Proposition, guesses: tuple[sp.Expr, ...] = ()) -> Theorem | None:
    """A theorem whose hypotheses are among the facts of the context."""
    if not _is_suitable(goal):
        return None
    facts = [one.conclusion for one in (*context.equations, *context.bounds)]
    facts += [one for one in context.facts if isinstance(one, NonZero)]
    region, plain = _region(goal, _linked(goal, [one for one in facts if all(map(is_elementary, one.args))]))
    try:
        search = GuidedSearch([one.xreplace(plain) for one in guesses])
        theorem = within(CALCULUS_STEPS, search.show, region, goal.xreplace(plain), seconds=CHECK_STEP_SECONDS)
        theorem = kernel.instantiate(theorem, {var: symbol for symbol, var in plain.items()})
        theorem = theorem if theorem.conclusion == goal else kernel.algebra(goal, [(1, theorem)])
    except (TimeLimit, ProofError, RecursionError):
        return None
    return within_budget(lambda: context.settle(theorem, 2))


def seems_false(context: Prover, goal: Proposition) -> bool:
    """Whether floats find a point that meets every fact, at which the term is negative."""
    if not (isinstance(goal, Positive | NonNegative) and _is_suitable(goal)):
        return False
    facts = _linked(goal, list(context.facts))
    stated = [part for fact in facts for part in (gaps(fact) if _is_in_an_interval(fact) else [fact])]
    is_plain = all(isinstance(one, Positive | NonNegative | NonZero) and is_elementary(one.term) for one in stated)
    if not is_plain or any(symbol.is_integer for symbol in free(goal).union(*map(free, facts))):
        return False
    region, plain = _region(goal, stated)
    return -1 in signs_at(goal.term.xreplace(plain), region.points)


def _is_in_an_interval(fact: Proposition) -> bool:
    return isinstance(fact, In) and isinstance(fact.space, Between)


def _is_suitable(goal: Proposition) -> bool:
    is_sign = isinstance(goal, Positive | NonNegative | NonZero)
    return bool(is_sign and free(goal) and is_elementary(goal.term) and is_tame(goal))


def _region(goal: Proposition, facts: list[Proposition]) -> tuple[Region, dict[sp.Symbol, sp.Symbol]]:
    """With a variable for each symbol. That of a derivative is plainly real, so declarations become facts."""
    symbols = ordered(free(goal).union(*map(free, facts)))
    plain = {symbol: fresh(f"v{n}", symbols) for n, symbol in enumerate(symbols)}
    known = [*_declared(plain), *(fact.xreplace(plain) for fact in facts)]
    return Region(tuple(plain.values()), ()).given(*known), plain


def _linked(goal: Proposition, facts: list[Proposition]) -> list[Proposition]:
    symbols = free(goal)
    for _ in facts:
        symbols = symbols.union(*(free(fact) for fact in facts if free(fact) & symbols))
    return [fact for fact in facts if free(fact) & symbols]


def _declared(plain: dict[sp.Symbol, sp.Symbol]) -> Iterator[Proposition]:
    for symbol, var in plain.items():
        for way in 1, -1:
            if (way * symbol).is_nonnegative:
                yield (Positive if symbol.is_nonzero else NonNegative)(way * var)
