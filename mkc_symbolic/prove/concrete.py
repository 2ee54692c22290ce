"""A step about concrete terms, which the searches of ``analysis`` find and the kernel checks."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef

from .. import kernel
from ..errors import ProofError
from ..kernel import Theorem
from ..kernel.arithmetic import COMPARISONS
from ..tactics.scope import Scope
from ..tactics.statements import as_statement
from ..terms import Between, Binder, Eq, ForAll, In, Int, Lim, NonZero, Proposition, Steps, free, unfold


def by_calculus(scope: Scope, statement: Proposition, why: str = "") -> Theorem:
    """Prove a sign, an inequality, or the value of an integral or limit, where each function is given by a formula.

    It uses the ranges and signs that are known here. With a reason, it is a step of the proof.
    """
    statement = as_statement(statement)
    goal = unfold(statement)
    if isinstance(goal, ForAll):
        inside = scope.under(goal.space, almost=False)
        return scope.accept(inside.close(by_calculus(inside, goal.at(inside.var))), why, statement)
    from ..analysis import signs  # slow to import, and most proofs need none of it

    facts, outermost = _ranges(scope, goal), dict.fromkeys(_held(goal) if isinstance(goal, COMPARISONS) else ())
    values = [found for held in outermost if (found := _value(held, facts))]
    closed = goal.xreplace({one.conclusion.lhs: one.conclusion.rhs for one in values})
    # A search for a proof of what is false is the slowest of all.
    point = None if isinstance(closed, Eq) else signs.counterexample(closed, facts)
    if point is not None or not (theorem := signs.prove(closed, facts)):
        raise ProofError(f"cannot show {statement} by calculus{_obstacle(closed, values, facts)}")
    if values:
        theorem = kernel.algebra(goal, [(1, theorem)], values)
        theorem = kernel.discharge(theorem, *(kernel.defined(one, one.conclusion.lhs) for one in values))
    return scope.accept(signs.settle(theorem, facts) or theorem, why, statement)


def _ranges(scope: Scope, goal: Proposition) -> list[Proposition]:
    """The known signs and ranges that hold no binder, and are linked to the goal by their symbols."""
    known = dict.fromkeys(fact.theorem.conclusion for fact in scope.facts())
    plain = [
        one
        for one in known
        if _is_range(one) and not one.has(Binder) and one.atoms(AppliedUndef) <= goal.atoms(AppliedUndef)
    ]
    reached = set(free(goal))
    while new := {symbol for one in plain if reached & free(one) for symbol in free(one)} - reached:
        reached |= new
    return sorted((one for one in plain if reached & free(one)), key=str)


def _is_range(statement: Proposition) -> bool:
    if isinstance(statement, In):
        return isinstance(statement.space, Between | Steps)
    return isinstance(statement, (*COMPARISONS, NonZero))


def _held(term: sp.Basic) -> Iterator[Int | Lim]:
    if isinstance(term, Int | Lim):
        yield term
    elif not isinstance(term, Binder):
        for part in term.args:
            yield from _held(part)


def _value(held: Int | Lim, facts: list[Proposition]) -> Theorem | None:
    from ..analysis.integrals import closed_form
    from ..analysis.signs import limit_theorem

    if isinstance(held, Lim):
        return limit_theorem(held, facts)
    found = closed_form(held, facts)
    return found.theorem if found else None


def _obstacle(closed: Proposition, values: list[Theorem], facts: list[Proposition]) -> str:
    from ..analysis.signs import counterexample

    if arbitrary := sorted({call.name for call in closed.atoms(AppliedUndef)}):
        return f": {arbitrary[0]} is an arbitrary function. State a lemma about numbers, and put it in with s.use"
    if held := next(_held(closed), None):
        return f": no finite value is found for {held}"
    found = [f"it finds {one.conclusion}" for one in values]
    if point := counterexample(closed, facts):
        found.append(f"it is false at {', '.join(sorted(f'{name} = {value}' for name, value in point.items()))}")
    return f": {', and '.join(found)}" if found else ""
