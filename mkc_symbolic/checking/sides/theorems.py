"""The theorem for a relation as it was typed, from closed forms of its integrals and a proof about those."""

from collections.abc import Sequence
from contextlib import suppress

import sympy as sp

from ... import kernel
from ...analysis import signs
from ...analysis.context import Context
from ...analysis.relations import as_sign_fact, gap_of
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import order
from ...kernel.integration import binders_in
from ...kernel.substitution import put
from ...limits import SEARCH_STEPS
from ...terms import Binder, Eq, Int, Integrable, NonZero, Positive, Proposition, free
from ..finding import searched
from .values import value_of

Solutions = Sequence[tuple[sp.Symbol, sp.Expr]]


def theorem_for(
    goal: Proposition, context: Context, lemma: Theorem | None = None, solved: Solutions = ()
) -> Theorem | None:
    """``lemma`` is what is already proved, with the closed forms put in.

    The facts give each ``solved`` symbol its value, which the integrals need in order to close.
    """
    try:
        return searched(SEARCH_STEPS, _derived, goal, context, lemma, solved)
    except ProofError:
        return None


def _derived(goal: Proposition, context: Context, lemma: Theorem | None, solved: Solutions) -> Theorem:
    def derived(other: Proposition, rest: Solutions = solved) -> Theorem:
        return _derived(other, context, lemma, rest)

    def settled(step: Theorem) -> Theorem:
        return kernel.discharge(step, *map(derived, sp.ordered(step.hypotheses.difference(context))))

    if solved and goal.has(Binder) and isinstance(goal, kernel.arithmetic.COMPARISONS):
        (symbol, value), *rest = solved
        return settled(order.change(goal, symbol, value, derived(put(goal, symbol, value).term, rest)))
    integrals = [one for one in sp.ordered(binders_in(goal)) if isinstance(one, Int) and not solved]
    if equations := [equation for one in integrals if (equation := value_of(one, context).theorem)]:
        (integral, value), name = equations[0].conclusion.args, sp.Dummy(real=True)
        converges = kernel.defined(equations[0], integral)
        if isinstance(goal, Integrable):
            return converges
        if isinstance(goal, NonZero):
            same = derived(Eq(goal.term, goal.term.xreplace({integral: value})))
            return settled(order.unequal(goal.term, sp.S.One, same))
        named = goal.xreplace({integral: name})
        step = order.change(named, name, value, derived(put(named, name, value).term))
        return settled(kernel.discharge(kernel.instantiate(step, {name: integral}), equations[0], converges))
    gap = Eq(goal.lhs - goal.rhs, 0) if isinstance(goal, Eq) else goal
    known = [lemma] if lemma and (goal.has(Binder) or lemma.conclusion == as_sign_fact(goal)) else []
    if (theorem := signs.prove(gap, context.given(*(one.conclusion for one in known)))) is None:
        raise ProofError(f"cannot show {goal}")
    theorem = kernel.discharge(theorem, *known)
    return theorem if gap == goal else settled(kernel.algebra(goal, [(1, theorem)]))


def from_equations(theorem: Theorem, supposed: Context) -> Theorem:
    """With each equation that was solved for a symbol put down to the one supposed, of which it is a multiple."""
    for solved in (one for one in theorem.hypotheses if isinstance(one, Eq) and one not in supposed):
        for equation in (one for one in supposed if isinstance(one, Eq) and free(one) == free(solved)):
            weight = sp.factor(gap_of(solved) / gap_of(equation))
            with suppress(ProofError):
                if proof := signs.settle(kernel.algebra(solved, [(weight, kernel.assume(equation))]), supposed):
                    theorem = kernel.discharge(theorem, proof)
    return theorem


def from_sign(goal: Proposition, sign: Theorem) -> Theorem:
    """A relation, from the theorem that the difference of its sides is positive, or for ``NonZero`` negative."""
    if not isinstance(goal, NonZero):
        return kernel.algebra(goal, [(1, sign)])
    gap = gap_of(sign.conclusion)
    step = kernel.nonzero(goal.term, negative=gap != goal.term)
    return kernel.discharge(step, kernel.algebra(Positive(goal.term if gap == goal.term else -goal.term), [(1, sign)]))


def glued(term: sp.Expr, cases: dict[Proposition, Theorem], context: Context) -> Theorem | None:
    """One theorem from those for the signs of a term. The facts must rule out each sign that has none."""
    goal = next(iter(cases.values())).conclusion
    ways = [way for way in (1, -1) if Positive(way * term) in cases]
    try:
        whole = zero = cases.get(Eq(term, 0)) or _absurd(goal, term)
        if len(ways) == 2:
            whole = order.trichotomy(term, cases[Positive(term)], zero, cases[Positive(-term)])
        elif ways:
            side = ways[0] * term
            turned = kernel.algebra(Eq(term, 0), [(ways[0], kernel.assume(Eq(side, 0)))])
            whole = kernel.cases(side, cases[Positive(side)], kernel.discharge(zero, turned))
    except ProofError:
        return None
    return signs.settle(whole, context)


def _absurd(goal: Proposition, term: sp.Expr) -> Theorem:
    """Any relation follows if a term is zero and can be divided by."""
    zero, gap = kernel.assume(Eq(term, 0)), gap_of(goal)
    if isinstance(goal, Eq):
        return kernel.algebra(goal, [(gap / term, zero)])
    return from_sign(goal, kernel.algebra(Positive(gap), [(1, kernel.sign(Positive(1))), ((gap - 1) / term, zero)]))
