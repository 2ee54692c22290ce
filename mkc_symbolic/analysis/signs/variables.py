"""Strategies that act on one symbol: put a value for it, move its range, cut its range, or follow a derivative."""

from typing import TYPE_CHECKING

import sympy as sp

from ... import kernel
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import order
from ...terms import (
    Between,
    Binder,
    Eq,
    FromLeft,
    FromRight,
    In,
    Lim,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    free,
    fresh,
)
from ..relations import gap_of
from .normal import Normal, functions_in
from .pointwise import Attempts
from .sampling import ordered
from .zeros import is_admitted, is_tame, linear_in, zeros

if TYPE_CHECKING:
    from .prover import Prover


def _changed(
    context: "Prover",
    goal: Proposition,
    var: sp.Symbol,
    value: sp.Expr,
    effort: int,
    without: Proposition | None = None,
) -> Theorem | None:
    """The goal, supposing that var = value."""
    facts = [theorem.conclusion for theorem in (*context.integers, *context.bounds, *context.equations)]
    facts += [fact for fact in context.facts if fact not in facts and not isinstance(fact, Positive | NonNegative | In)]
    declared = [kind(way * var) for way in (1, -1) for kind in (Positive, NonNegative) if _is_declared(kind(way * var))]
    facts = [fact for fact in (*facts, *declared[:1]) if fact != without]
    nothing, moved = context.anew(()), []
    for fact in facts:
        new = fact.xreplace({var: value})
        if is_admitted(new) and (new == fact or not nothing.holds(new, effort=0)):
            moved.append(new)
    if without is None and len(moved) >= len(facts) - len(declared[:1]):
        return None
    instance = context.anew(moved).show(goal.xreplace({var: value}), effort)
    return instance and order.change(goal, var, value, instance, facts)


def _is_declared(goal: Proposition) -> bool:
    return bool(goal.term.is_positive if isinstance(goal, Positive) else goal.term.is_nonnegative)


def by_equation(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    for equation in context.equations:
        difference = gap_of(equation.conclusion)
        for var in ordered(free(difference) & free(goal)):
            line = linear_in(difference, var)
            if line and context.anew(()).holds(NonZero(line[0]), effort=0):
                value = -line[1] / line[0]
                known = context.settle(kernel.algebra(Eq(var, value), [(1 / line[0], equation)]), 0)
                if known is None:
                    continue
                if theorem := _changed(context, goal, var, value, effort, equation.conclusion):
                    yield kernel.discharge(theorem, known)
                elif isinstance(goal, Eq | NonNegative):  # sympy's 0 * log(0) is nan, but the kernel's is 0
                    yield kernel.algebra(goal, rewrites=[known])
                return
        if not isinstance(goal, NonZero) and free(difference) & free(goal):
            yield from _less_equation(context, goal, equation, effort)


def _less_equation(context: "Prover", goal: Proposition, equation: Theorem, effort: int) -> Attempts:
    term, difference = gap_of(goal), gap_of(equation.conclusion)
    target, known = term.as_coefficients_dict(), difference.as_coefficients_dict()
    for ratio in {target[part] / known[part] for part in known.keys() & target.keys() if part != 1}:
        if len(free(rest := term - ratio * difference)) < len(free(term)):
            remainder = context.show(Eq(rest, 0) if isinstance(goal, Eq) else type(goal)(rest), effort)
            yield remainder and kernel.algebra(goal, [(1, remainder), (ratio, equation)])


def by_shift(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Map a symbol's range to the positive numbers, where signs can often be read off the coefficients."""
    if any(map(free, functions_in(goal))):
        return
    for var in ordered(frozenset().union(*(free(bound.conclusion) for bound in context.bounds_on(goal)))):
        lo, hi = context.ends(var)
        gaps = [gap for gap in (var - lo, hi - var) if not gap.has(sp.oo, -sp.oo)]
        is_strict = context.holds(*map(Positive, gaps), effort=0)
        if (
            not gaps
            or (gaps in ([var], [-var]) and _is_declared(NonNegative(gaps[0])))
            or (len(gaps) == 2 and not is_strict)
        ):
            continue
        t = sp.Dummy("t", positive=True) if is_strict else sp.Dummy("t", nonnegative=True)
        value = (lo + hi * t) / (1 + t) if len(gaps) == 2 else hi - t if lo.is_infinite else lo + t
        if theorem := _changed(context, goal, var, value, 1):
            yield kernel.instantiate(theorem, {t: gaps[0] / gaps[1] if len(gaps) == 2 else gaps[0]})
        if theorem or var in free(goal):
            return


def _cases(context: "Prover", goal: Proposition, term: sp.Expr, effort: int) -> Theorem | None:
    """The goal, case by case on the sign of a term; None too if that sign is already known."""
    if context.sign(term, 0) is not None:
        return None
    one_sided = next((way * term for way in (1, -1) if context.holds(NonNegative(way * term), effort=1)), None)
    term = term if one_sided is None else one_sided
    proofs = []
    for case in [Eq(term, 0), Positive(term), Positive(-term)][: 3 if one_sided is None else 2]:
        if (proof := context.given(case).show(goal, effort)) is None:
            return None
        proofs.append(proof)
    zero, positive, *negative = proofs
    return order.trichotomy(term, positive, zero, *negative) if negative else kernel.cases(term, positive, zero)


def by_absolute_values(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    for function in functions_in(goal):
        term = function.args[0]
        if type(function) is sp.Abs and not any(context.holds(NonNegative(way * term), effort=0) for way in (1, -1)):
            yield _cases(context, goal, term, effort)
            return


def _slope(term: sp.Expr, var: sp.Symbol) -> sp.Expr:
    x = fresh("x", free(term))
    slope = kernel.differentiate(term.xreplace({var: x}), x).conclusion.rhs
    if slope.has(Binder) and any(x in free(binder) for binder in slope.atoms(Binder)):
        raise ProofError("the derivative is not concrete")
    return slope.xreplace({x: var})


def _variables(goal: Proposition) -> list[sp.Symbol]:
    """The symbols that occur least come first: their derivatives are simplest."""
    return sorted(ordered(free(goal)), key=goal.count)[:3] if is_tame(goal) else []


def by_cuts(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Cut a symbol's range at a closed end, a zero or a turning point."""
    term = gap_of(goal)
    for var in _variables(goal):
        lo, hi = context.ends(var)
        points = [end for end in (lo, hi) if not end.is_infinite and context.sign(var - end, 0) is None]
        is_end = bool(points)
        points = points or [*zeros(term, var)[:6], *zeros(_slope(term, var), var)[:6]]
        for point in points:
            point = sp.floor(point) if context.is_integer(var) and point.is_number else point
            if is_admitted(point) and context.sign(var - point, 1) is None:
                yield _cases(context, goal, var - point, effort - (not is_end))
                break


def by_derivative(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """The term starts nonnegative at one end of a symbol's range, and rises."""
    if not isinstance(goal, Positive | NonNegative):
        return
    kind = type(goal)
    for var in _variables(goal):
        space, x = Between(*context.ends(var)), fresh("x", free(goal).union(*map(free, context.facts)))
        member = context.show(In(var, space), 1)
        if member is None:
            continue
        outside = context.anew(one.conclusion for one in context.bounds if var not in free(one.conclusion))
        inside = outside.given(In(x, space))
        slope = kernel.differentiate(goal.term.xreplace({var: x}), x)
        for way in 1, -1:
            rising = kind(way * slope.conclusion.rhs)
            if inside.samples.refute(rising) or not (derivative := inside.settle(slope, 2)):
                continue
            theorem = order.mean_value(kind, kernel.generalize(derivative, x, space), way > 0)
            end = (FromRight, space.lo) if way > 0 else (FromLeft, space.hi)
            start = NonNegative(Lim(slope.conclusion.lhs.body, x, *end))
            starts = context.show(start, effort - 1)
            if starts and (rises := inside.show(rising, effort - 1)):
                theorem = kernel.discharge(theorem, starts, kernel.generalize(rises, x, space))
                yield kernel.specialize(theorem, member)


def by_division(context: "Prover", goal: Proposition, effort: int) -> Attempts:
    """Divide by the cofactor of a transcendental function, so that one derivative removes that function."""
    if not isinstance(goal, Positive | NonNegative):
        return
    parts = sp.Add.make_args(Normal(context, goal.term).expanded())
    for function in dict.fromkeys(f for part in parts for f in sp.Mul.make_args(part) if f.is_Function and free(f)):
        cofactor = sp.Add(*(part / function for part in parts if function in sp.Mul.make_args(part)))
        if type(function) in (sp.log, sp.atan, sp.erf) and free(cofactor) and not cofactor.has(function):
            if way := context.sign(cofactor, 1):
                rest = sp.Add(*(part for part in parts if function not in sp.Mul.make_args(part)))
                quotient = context.show(type(goal)(way * (function + rest / cofactor)), effort - 1)
                yield quotient and Normal(context, goal.term).conclude(goal, (way * cofactor, quotient))
            return
