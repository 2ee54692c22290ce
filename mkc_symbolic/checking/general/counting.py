"""Facts of counting measure: a term is at most its sum, and a short sum can be written out."""

from collections.abc import Iterable, Sequence
from math import prod

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.context import Frame, held
from ...analysis.signs.zeros import is_admitted
from ...bounded import spend
from ...kernel import Theorem
from ...kernel.integration import binders_in
from ...limits import CHECK_POSITIVE_TERMS, CHECK_STATES
from ...supports import points, size
from ...terms import Delta, Eq, In, Int, MeasureSpace, NonNegative, Points, Proposition, Quantifier, free, fresh
from ..declarations import outputs_of
from .statement import Statement


def below_sum(total: Int, point: sp.Expr) -> Theorem:
    """That a sum less its term f at a point is not negative, since it is the sum of (1 − δ)² f."""
    j, space = fresh("j", free(total) | free(point)), total.space
    body, delta, member = total.at(j), Delta(j, point), kernel.assume(In(point, space))
    once, twice = kernel.pick(body, j, member), kernel.pick(delta * body, j, member)
    rest = (1 - delta) ** 2 * body
    pieces = [(sp.S.One, total), (sp.Integer(-2), once.conclusion.lhs), (sp.S.One, twice.conclusion.lhs)]
    spread = kernel.algebra(Eq(rest, body - 2 * delta * body + delta**2 * body))
    split = kernel.linear(kernel.generalize(spread, j, space), pieces)
    each = kernel.algebra(NonNegative(rest), [(body, kernel.sign(NonNegative((1 - delta) ** 2)))])
    others = kernel.monotone(kernel.generalize(each, j, space))
    goal = NonNegative(total - once.conclusion.rhs)
    theorem = kernel.algebra(goal, [(1, others), (-1, split), (2, once), (-1, twice)])
    picked = [kernel.defined(one, one.conclusion.lhs) for one in (once, twice)]
    return kernel.discharge(kernel.discharge(theorem, kernel.defined(split, split.conclusion.lhs)), *picked)


def below_sums(body: sp.Expr, frames: Sequence[Frame], at: Sequence[sp.Expr]) -> Theorem:
    """Likewise for a sum over several variables."""
    steps, values = [], {}
    for n, point in enumerate(at):
        steps.append(below_sum(held(body, frames[n:]).xreplace(values), point))
        values[frames[n][0]] = point
    return kernel.algebra(NonNegative(held(body, frames) - body.xreplace(values)), [(1, one) for one in steps])


def some_points(space: MeasureSpace) -> list[sp.Expr]:
    """A few of a counting space, from its end."""
    if isinstance(space, Points):
        return points(space)[:CHECK_POSITIVE_TERMS]
    start, way = (space.lo, 1) if space.lo.is_finite else (space.hi, -1) if space.hi.is_finite else (sp.S.Zero, 1)
    return [start + way * n for n in range(min(size(space) or CHECK_POSITIVE_TERMS, CHECK_POSITIVE_TERMS))]


def is_short(spaces: Iterable[MeasureSpace]) -> bool:
    """Whether together they have few states, which are known numbers."""
    return 0 < prod(map(_count, spaces)) <= CHECK_STATES


def _count(space: MeasureSpace) -> int:
    are_known = all(end.is_Rational if isinstance(space, Points) else end.is_Integer for end in space.args)
    return (size(space) or 0) * are_known


def has_short_sums(term: sp.Basic) -> bool:
    """Whether it has no integral, derivative or limit, and no sum that is too long to write out."""

    def count(part: sp.Basic) -> int:
        inner = ((size(one.space) or 0) * count(one.body) if isinstance(one, Int) else 0 for one in binders_in(part))
        counts = list(inner)
        return 0 if 0 in counts else max(counts, default=1)

    return 0 < count(term) <= CHECK_STATES**2 and all(is_short([one.space]) for one in term.atoms(Int))


def written_out(term: sp.Basic) -> list[Theorem]:
    """Equations that, as rewrites, leave no sum in the term."""
    equations: dict[sp.Expr, Theorem] = {}
    waiting = list(binders_in(term))
    while waiting:
        if (total := waiting.pop()) not in equations:
            spend()
            equations[total] = kernel.write_out(total)
            waiting += binders_in(equations[total].conclusion.rhs)
    return list(equations.values())


def unit_masses(statement: Statement, calls: Iterable[sp.Expr]) -> list[Theorem]:
    """For each law on few states that has one of these values: its first value is 1 less the others."""
    totals = set()
    for call in (call for call in calls if isinstance(call, AppliedUndef)):
        count = len(outputs_of(statement.question, call))
        frames = [(fresh(f"j{n}", free(call)), space) for n, space in enumerate(statement.spaces[call.func][:count])]
        if frames and is_short(space for _, space in frames):
            totals.add(held(call.func(*(var for var, _ in frames), *call.args[count:]), frames))
    masses = []
    for total in sp.ordered(totals):
        equations = written_out(total)
        values = list(sp.ordered(sp.Tuple(*(one.conclusion.rhs for one in equations)).atoms(AppliedUndef)))
        first, *others = (value for value in values if free(value) <= free(total))
        masses.append(kernel.algebra(Eq(first, 1 - sp.Add(*others)), [(1, kernel.assume(Eq(total, 1)))], equations))
    return masses


def term_by_term(total: sp.Expr) -> sp.Expr:
    """A short sum and those directly inside it, written out by sympy."""
    if not (isinstance(total, Int) and is_short([total.space])):
        return total
    spend(size(total.space) or 0)
    return sp.Add(*(term_by_term(total.at(point)) for point in points(total.space)))


def state_by_state(term: sp.Basic) -> sp.Basic:
    """With each short sum that the kernel cannot state, such as one of a Piecewise, written out by sympy."""
    if is_admitted(term) or not term.has(Int):
        return term
    if isinstance(term, Int) and is_short([term.space]):
        return state_by_state(term_by_term(term))
    return term.func(*map(state_by_state, term.args))


def at_each_state(need: Proposition) -> list[Proposition]:
    """Likewise for a condition "for all"."""
    if isinstance(need, Quantifier) and not is_admitted(need) and is_short([need.space]):
        return [one for point in points(need.space) for one in at_each_state(need.at(point))]
    return [state_by_state(need)]
