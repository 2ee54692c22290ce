"""A set of facts, and the search for proofs from it."""

from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cached_property
from typing import TypeVar

import sympy as sp

from ... import kernel
from ...bounded import remembered, spend
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import order
from ...kernel.definedness import admit, finite_ends
from ...limits import PROVER_GOALS
from ...terms import Between, Eq, Ge, Gt, In, NonNegative, NonZero, Positive, Proposition, Steps, free, unfold
from ..forms.shortest import length
from ..relations import as_sign_fact
from .goals import strategies
from .sampling import Samples
from .zeros import linear_in

_Result = TypeVar("_Result")
FULL_EFFORT = 5  # how deeply case splits and derivatives may nest
_steps_left: ContextVar[list[int] | None] = ContextVar("steps_left", default=None)


class _OutOfSteps(Exception):
    pass


def within_budget(search: Callable[[], _Result]) -> _Result | None:
    """The result of a search, or None if it fails or takes too many steps."""
    token = _steps_left.set([PROVER_GOALS])
    try:
        return search()
    except (_OutOfSteps, ProofError, RecursionError):
        return None
    finally:
        _steps_left.reset(token)


class Prover:
    """Every theorem that it returns has its hypotheses among ``facts``."""

    def __init__(self, parent: "Prover | None" = None, fact: Proposition | None = None) -> None:
        self.facts: tuple[Proposition, ...] = (*parent.facts, fact) if parent and fact is not None else ()
        self.known: dict[Proposition, Theorem] = dict(parent.known) if parent else {}
        self.bounds: list[Theorem] = list(parent.bounds) if parent else []
        self.equations: list[Theorem] = list(parent.equations) if parent else []
        self.integers: list[Theorem] = list(parent.integers) if parent else []
        self._failed: dict[Proposition, int] = {}
        self._open: set[Proposition] = set()
        if fact is not None:
            self._learn(kernel.assume(fact))
            self._failed.clear()

    def _learn(self, theorem: Theorem | None) -> None:
        if theorem is None:
            return
        fact = theorem.conclusion
        self.known[fact] = theorem
        if isinstance(fact, Ge | Gt):
            self._learn(self.settle(kernel.algebra(as_sign_fact(fact), [(1, theorem)]), 0))
        elif isinstance(fact, Eq):
            self.equations.append(theorem)
        elif isinstance(fact, In) and isinstance(fact.space, Between | Steps):
            self.integers += [theorem] * fact.space.is_counting
            for end in range(len(finite_ends(fact.space))):
                self._learn(kernel.bound(theorem, end))
        elif isinstance(fact, Positive) and not fact.term.is_Number and self.is_integer(fact.term):
            self._learn(order.whole(theorem, *self.integers))
        elif isinstance(fact, Positive | NonNegative) and not fact.term.is_Number:
            self.bounds.append(theorem)
        self.__dict__.pop("samples", None)

    def is_integer(self, term: sp.Expr) -> bool:
        return bool(term.xreplace({one.conclusion.term: sp.Dummy(integer=True) for one in self.integers}).is_integer)

    def given(self, *facts: Proposition) -> "Prover":
        context = self
        for fact in facts:
            context = context if fact in context.facts else _extended(context, fact)
        return context

    def anew(self, facts: Iterable[Proposition]) -> "Prover":
        return _empty().given(*facts)

    @cached_property
    def samples(self) -> Samples:
        learnt = (theorem.conclusion for theorem in (*self.integers, *self.bounds, *self.equations))
        return Samples([*learnt, *(fact for fact in self.facts if isinstance(fact, NonZero))])

    def bounds_on(self, term: sp.Expr) -> list[Theorem]:
        """The bounds that are linked to a term through shared symbols."""
        symbols, linked = free(term), -1
        bounds: list[Theorem] = []
        while linked < len(bounds):
            linked = len(bounds)
            bounds = [one for one in self.bounds if not free(one.conclusion) or free(one.conclusion) & symbols]
            symbols = symbols.union(*(free(one.conclusion) for one in bounds))
        return bounds

    def ends(self, var: sp.Symbol, kind: type = sp.Expr) -> tuple[sp.Expr, sp.Expr]:
        """The tightest known bounds on a symbol, of that kind. Where two cannot be compared, the later is taken."""
        ends = {1: sp.S.Zero if var.is_nonnegative else -sp.oo, -1: sp.S.Zero if var.is_nonpositive else sp.oo}
        if var.is_integer and var.is_positive:
            ends[1] = sp.S.One
        for bound in self.bounds:
            line = linear_in(bound.conclusion.term, var) if var in free(bound.conclusion) else None
            way = line and self.sign(line[0], 0)
            if line and way and isinstance(end := -line[1] / line[0], kind):
                is_looser = not ends[way].is_infinite and self.holds(NonNegative(way * (ends[way] - end)), effort=0)
                ends[way] = ends[way] if is_looser else end
        return ends[1], ends[-1]

    def show(self, goal: Proposition, effort: int = FULL_EFFORT) -> Theorem | None:
        if goal in self.known:
            return self.known[goal]
        if goal in self._open or self._failed.get(goal, -1) >= effort:
            return None
        if (steps := _steps_left.get()) is not None:
            steps[0] -= 1
            if steps[0] < 0:
                raise _OutOfSteps
        spend(1 + length(goal) // 8)
        self._open.add(goal)
        try:
            found = next(filter(None, (self.settle(one, effort) for one in self._attempts(goal, effort))), None)
        finally:
            self._open.discard(goal)
        if found is None:
            self._failed[goal] = effort
        else:
            self.known[goal] = found
        return found

    def _attempts(self, goal: Proposition, effort: int) -> Iterator[Theorem]:
        for strategy in strategies(self, goal, effort):
            try:
                admit(goal)
                for theorem in strategy(self, goal, effort):
                    if theorem is not None and theorem.conclusion == goal:
                        yield theorem
            except ProofError:
                continue

    def settle(self, theorem: Theorem, effort: int = FULL_EFFORT) -> Theorem | None:
        proofs = []
        for hypothesis in sorted(theorem.hypotheses.difference(self.facts), key=length):
            if (proof := self.show(hypothesis, effort)) is None:
                return None
            proofs.append(proof)
        return kernel.discharge(theorem, *proofs) if proofs else theorem

    def holds(self, *goals: Proposition, effort: int = FULL_EFFORT) -> bool:
        return all(self.show(goal, effort) for goal in sorted(goals, key=length))

    def sign(self, term: sp.Expr, effort: int = 2) -> int | None:
        """1, 0 or -1, if the term is shown to have that sign throughout."""
        if term.is_Rational:
            return int(sp.sign(term))
        goals = {1: Positive(term), -1: Positive(-term), 0: Eq(term, 0)}
        return next((sign for level in (0, effort) for sign, goal in goals.items() if self.show(goal, level)), None)


@remembered
def _extended(parent: Prover, fact: Proposition) -> Prover:
    return Prover(parent, fact)


@remembered
def _empty() -> Prover:
    return Prover()


def context_of(facts: Iterable[Proposition]) -> Prover:
    """Facts that the kernel cannot state are left out. The simplest come first, since the others may need them."""
    context = _empty()
    for fact in sorted(map(unfold, facts), key=lambda fact: (not isinstance(fact, In), length(fact))):
        try:
            context = context.given(fact)
        except ProofError:
            continue
    return context
