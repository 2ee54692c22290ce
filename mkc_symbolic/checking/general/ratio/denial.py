"""A sign in real symbols, from the way in which its opposite would break an assumption."""

from collections.abc import Sequence

import sympy as sp

from .... import kernel
from ....analysis import signs
from ....analysis.relations import gap_of
from ....kernel import Theorem
from ....kernel.concrete import order
from ....terms import Eq, NonNegative, Positive, Proposition


def by_denial(goal: Proposition, assumed: Sequence[Proposition], facts: Sequence[Proposition]) -> Theorem | None:
    """The search for a sign uses a fact only if it is linear in some symbol, and the denial of the goal often is."""
    is_strict = isinstance(goal, Positive)
    denial = (NonNegative if is_strict else Positive)(-goal.term)
    for fact in assumed:
        others = [*facts, *(one for one in assumed if one != fact), denial]
        for way in (1, -1) if isinstance(fact, Eq) else (1,):
            kept, broken = (Positive, NonNegative) if isinstance(fact, Positive) else (NonNegative, Positive)
            if not (breach := signs.inequality(broken(-(gap := way * gap_of(fact))), others)):
                continue
            holding = kernel.algebra(kept(gap), [(way, kernel.assume(fact))])
            below = _from_both(goal, *((holding, breach) if kept is Positive else (breach, holding)))
            cases = Positive(goal.term), Eq(goal.term, 0), Positive(-goal.term)
            proofs = [kernel.algebra(goal, [(1, kernel.assume(one))]) for one in cases[: 2 - is_strict]]
            for case, weight in zip(cases[2 - is_strict :], (-1, 1)[1 - is_strict :], strict=True):
                denials = {denial, NonNegative(-goal.term)} - {case}
                proofs.append(
                    kernel.discharge(below, *(kernel.algebra(one, [(weight, kernel.assume(case))]) for one in denials))
                )
            return order.trichotomy(goal.term, *proofs)
    return None


def _from_both(goal: Proposition, positive: Theorem, opposite: Theorem) -> Theorem:
    """The goal, if its term is not positive, from z > 0 and −z ≥ 0."""
    y, z = (sp.Dummy(name, real=True) for name in "yz")
    known = [Positive(z), NonNegative(-z), NonNegative(-y)]
    theorem = kernel.algebra(goal.func(y), [(1, kernel.sign(Positive(1))), ((1 - y) / z, kernel.assume(known[1]))])
    needs = (signs.prove(one, known[::2]) for one in theorem.hypotheses.difference(known))
    theorem = kernel.instantiate(
        kernel.discharge(theorem, *filter(None, needs)), {y: goal.term, z: positive.conclusion.term}
    )
    return kernel.discharge(theorem, positive, opposite)
