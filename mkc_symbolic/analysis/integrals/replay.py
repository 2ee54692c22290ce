"""A value found for an integral, with the means to prove it. Nothing is proved until that is asked for."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp

from ... import kernel
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import defining, identities, ranges
from ...terms import Eq, In, Int, Integrable, MeasureSpace, Proposition, Steps, free
from .. import signs
from ..cases import Values
from ..context import Context
from ..signs.possible import normal
from .questions import needs


@dataclass(frozen=True)
class Answer:
    """``integral`` equals ``value`` under the context's facts and ``conditions``.

    An answer that was joined from ``cases`` holds each, with the values that were put for symbols in it.
    """

    integral: Int
    value: sp.Expr
    conditions: frozenset[Proposition]
    context: Context
    prove: Callable[["Answer"], Theorem]
    cases: tuple[tuple[Values, "Answer"], ...] = ()

    @property
    def facts(self) -> tuple[Proposition, ...]:
        return *self.context, *sorted(self.conditions, key=str)

    @cached_property
    def theorem(self) -> Theorem:
        """Raises ProofError if a step cannot be justified."""
        theorem = self.prove(self)
        if theorem.conclusion != Eq(self.integral, self.value):
            raise ProofError(f"{theorem.conclusion} is not the value of {self.integral}")
        return settled(theorem, self.facts)


def restated(answer: Answer, value: sp.Expr) -> Answer:
    """The answer with its value in an equal form, which is proved in each of its cases."""
    if not answer.cases:
        return replace(answer, value=value, prove=lambda it: concluded(it, answer.theorem))
    cases = tuple((values, restated(case, value.xreplace(values))) for values, case in answer.cases)
    return replace(answer, value=value, cases=cases)


def settled(theorem: Theorem, facts: Iterable[Proposition]) -> Theorem:
    found = signs.settle(theorem, facts)
    if found is None:
        unshown = (one for one in theorem.hypotheses if one not in facts and not signs.prove(one, facts))
        raise ProofError(f"cannot show {next(unshown, 'the hypotheses')}")
    return found


def shown(goal: Proposition, facts: Iterable[Proposition]) -> Theorem:
    theorem = signs.prove(goal, facts)
    if theorem is None:
        raise ProofError(f"cannot show {goal}")
    return theorem


def equal(left: sp.Expr, right: sp.Expr, facts: Sequence[Proposition], rewrites: Sequence[Theorem] = ()) -> Theorem:
    """An equation, by plain algebra if that is enough. Its side conditions may be left open."""
    try:
        return kernel.algebra(Eq(left, right), rewrites=rewrites)
    except ProofError:
        middle = left.xreplace(dict(rewrite.conclusion.args for rewrite in rewrites))
        if (same := signs.identity(Eq(middle, right), facts)) is None:
            raise
        return kernel.algebra(Eq(left, right), [(1, same)], rewrites)


def with_values(theorem: Theorem, known: Sequence[Theorem]) -> Theorem:
    """Discharge the convergence of each integral whose value is known."""
    proofs = [kernel.defined(one, one.conclusion.lhs) for one in known if isinstance(one.conclusion.lhs, Int)]
    return kernel.discharge(theorem, *(proof for proof in proofs if proof.conclusion in theorem.hypotheses))


def concluded(answer: Answer, step: Theorem, parts: Sequence[Theorem] = ()) -> Theorem:
    """From a step that gives the integral in terms of others, and the values of those, the integral's value."""
    goal = Eq(answer.integral, answer.value)
    if step.conclusion != goal:
        left, right = step.conclusion.args
        weight = 1 if left == goal.lhs else -1
        try:
            step = kernel.algebra(goal, [(weight, step)], parts)
        except ProofError:
            rest = equal(weight * (right - left) + goal.lhs, goal.rhs, answer.facts, parts)
            step = kernel.algebra(goal, [(weight, step), (1, rest)])
    step = with_values(step, parts)
    if Integrable(goal.lhs) in step.hypotheses and step.rule != "assume":
        step = kernel.discharge(step, *_convergence(step, goal.lhs, parts))
    return step


def _convergence(theorem: Theorem, integral: Int, parts: Sequence[Theorem]) -> list[Theorem]:
    """The earliest step of a proof that shows the integral to converge without supposing so."""
    for premise in theorem.premises:
        statement = premise.conclusion
        if isinstance(statement, Eq) and integral in kernel.integration.binders_in(statement):
            if Integrable(integral) not in premise.hypotheses:
                return [with_values(kernel.defined(premise, integral), parts)]
            if found := _convergence(premise, integral, parts):
                return found
    return []


def by_rule(integral: Int, value: sp.Expr, context: Context, step: Callable[[], Theorem], *parts: Answer) -> Answer:
    """A value that follows from one rule, and from the values of the integrals that the rule leaves."""
    conditions = frozenset().union(*(part.conditions for part in parts))
    return Answer(
        integral, value, conditions, context, lambda it: concluded(it, step(), [part.theorem for part in parts])
    )


def combined(integral: Int, context: Context, parts: Sequence[tuple[sp.Expr, Answer]]) -> Answer:
    """The integrand is the weighted sum of the integrands of the parts."""
    if len(parts) == 1 and parts[0][0] == 1 and parts[0][1].integral == integral:
        return parts[0][1]

    def prove(it: Answer) -> Theorem:
        x, space = integral.var, integral.space
        facts, expanded = (*it.facts, In(x, space)), sp.Add(*(weight * part.integral.at(x) for weight, part in parts))
        identity = equal(integral.body, expanded, facts, list(_without_bars(integral.body, x, facts)))
        pointwise = kernel.generalize(identity, x, space, almost=True)
        step = kernel.linear(pointwise, [(weight, part.integral) for weight, part in parts])
        return concluded(it, step, [part.theorem for _, part in parts])

    value = sp.Add(*(weight * part.value for weight, part in parts))
    return Answer(integral, value, frozenset().union(*(part.conditions for _, part in parts)), context, prove)


def _without_bars(term: sp.Expr, x: sp.Symbol, facts: Sequence[Proposition]) -> Iterator[Theorem]:
    """The equations that remove each absolute value whose argument keeps its sign."""
    for bars in term.atoms(sp.Abs):
        for negative in (False, True) if x in free(bars) else ():
            if equation := signs.settle(identities.absolute(bars, negative), facts):
                yield equation
                break


def memberships(context: Context, *terms: sp.Expr) -> list[Theorem]:
    integers = (fact for fact in context if isinstance(fact, In) and isinstance(fact.space, Steps))
    return [kernel.assume(fact) for fact in integers if any(term.has(fact.term) for term in terms)]


def by_family(name: str, var: sp.Symbol, values: Sequence[sp.Expr], orders: Sequence[int], context: Context) -> Answer:
    """An instance of a defining integral or series, under its conditions for convergence."""
    family = defining.FAMILIES[name]
    given = {parameter: normal(sp.S(value)) for parameter, value in zip(family.parameters, values, strict=True)}
    conditions = needs((term.xreplace(given) for term in family.positive), context)
    body, value = defining.moment(name, tuple(orders))
    integral = Int(body.xreplace({**given, defining.x: var}), var, family.space.xreplace(given))

    def prove(it: Answer) -> Theorem:
        integers = memberships(context, *given.values())
        return concluded(it, defining.defining(name, var, tuple(given.values()), tuple(orders), *integers))

    return Answer(integral, value.xreplace(given), conditions, context, prove)


def by_cut(integral: Int, point: sp.Expr, context: Context, solve: Callable[[Int], Answer]) -> Answer:
    """The sum of the parts before and from a point."""
    before, after = map(solve, _halves(integral, point))
    step = lambda: ranges.cut(integral, point, False, *memberships(context, point))  # noqa: E731
    return by_rule(integral, before.value + after.value, context, step, before, after)


def by_complement(integral: Int, whole_space: MeasureSpace, context: Context, solve: Callable[[Int], Answer]) -> Answer:
    """The integral over a larger range that shares one end, less that over the rest of it."""
    space, whole = integral.space, Int(integral.body, integral.var, whole_space)
    shares_start = space.lo == whole_space.lo
    point = space.hi + int(space.is_counting) if shares_start else space.lo
    total, rest = solve(whole), solve(_halves(whole, point)[shares_start])
    step = lambda: ranges.cut(whole, point, True, *memberships(context, point))  # noqa: E731
    return by_rule(integral, total.value - rest.value, context, step, total, rest)


def _halves(integral: Int, point: sp.Expr) -> list[Int]:
    space = integral.space
    halves = type(space)(space.lo, point - int(space.is_counting)), type(space)(point, space.hi)
    return [Int(integral.body, integral.var, half) for half in halves]
