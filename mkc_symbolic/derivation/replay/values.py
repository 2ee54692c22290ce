"""The equation that simplifies one guard, delta, derivative, sum or integral."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.forms.shortest import grouped, split, spread
from ...analysis.integrals import closed_form
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.concrete import ranges
from ...limits import MAX_WRITTEN_OUT
from ...supports import size
from ...terms import (
    Between,
    Binder,
    Delta,
    Deriv,
    Eq,
    Ge,
    In,
    Int,
    Line,
    NonNegative,
    NonZero,
    Points,
    Steps,
    free,
    fresh,
    variable,
)
from .translation import as_guarded

if TYPE_CHECKING:
    from .equations import Replay


class OpenSign(Exception):
    """The way on depends on the sign of a term, which the facts leave open."""

    def __init__(self, term: sp.Expr) -> None:
        self.term = term


@lru_cache(maxsize=1 << 14)
def held_in(term: sp.Basic) -> tuple[sp.Expr, ...]:
    """The outermost binders, deltas and calls, in an order that does not vary between runs."""
    if isinstance(term, Binder | Delta) or (isinstance(term, AppliedUndef) and not any(map(held_in, term.args))):
        return (term,)
    return tuple(dict.fromkeys(node for part in term.args for node in held_in(part)))


def value_of(node: sp.Expr, replay: "Replay", closes: bool) -> Theorem | None:
    """``closes``: whether to look for closed forms too."""
    if isinstance(node, Delta):
        return _of_delta(node, replay)
    if isinstance(node, AppliedUndef):
        return replay.instance(lambda body: isinstance(body, Eq), node)
    if isinstance(node, Deriv):
        return _of_derivative(node, replay)
    if not isinstance(node, Int):
        return None
    for method in _guarded, _written_out, _picked:
        if equation := method(node, replay):
            return replay.further(equation, closes)
    return _from_inside(node, replay, closes)


@cache
def _deltas() -> tuple[Theorem, Theorem]:
    """Delta(a, b) is 0 if a and b differ, as the term on the two points that is not picked; and 1 if they are equal."""
    a, b, j = map(variable, "abj")
    picked = kernel.pick(sp.S.One, j, kernel.member(b, Points(a, b)))
    total = picked.conclusion.lhs
    apart = kernel.algebra(Eq(Delta(a, b), 0), [(1, picked), (-1, kernel.write_out(total))])
    tight = kernel.antisymmetry(
        *(kernel.algebra(Ge(u, v), [(1, kernel.assume(NonNegative(u - v)))]) for u, v in ((a, b), (b, a)))
    )
    same = kernel.algebra(Eq(Delta(a, b), 1), rewrites=[tight])
    return kernel.discharge(apart, kernel.defined(picked, total)), same


def _of_delta(delta: Delta, replay: "Replay") -> Theorem:
    gap = delta.args[0] - delta.args[1]
    for theorem, needs in zip(_deltas(), ([NonZero(gap)], [NonNegative(gap), NonNegative(-gap)]), strict=True):
        if all(map(replay.prove, needs)):
            return replay.settled(kernel.instantiate(theorem, dict(zip(map(variable, "ab"), delta.args, strict=True))))
    raise OpenSign(gap)


def _of_derivative(derivative: Deriv, replay: "Replay") -> Theorem:
    """Inner derivatives are taken first, on the whole range of the point."""
    point, direction = derivative.point, derivative.direction
    ranged = (fact for fact in replay.facts if isinstance(fact, In) and isinstance(fact.space, Between))
    around = next((fact for fact in ranged if fact.term == point), In(point, Line))
    var, inside = replay.inside(around.space)
    try:
        inner = inside.simplified(derivative.at(var))
    except OpenSign:
        raise ProofError("a derivative across a break") from None
    if inner is None:
        return kernel.instantiate(kernel.differentiate(derivative.at(var), var, direction), {var: point})
    simpler = Deriv(inner.conclusion.rhs, var, direction, point)
    everywhere = kernel.generalize(inside.settled(inner), var, around.space)
    return replay.further(kernel.locally(everywhere, simpler, kernel.assume(around)), closes=False)


def _guarded(total: Int, replay: "Replay") -> Theorem | None:
    if (guarded := as_guarded(total)) is None:
        return None
    if not replay.holds(guarded[0]):
        return ranges.empty(total)
    return kernel.pick(guarded[1], total.var, kernel.member(sp.S.Zero, total.space))


def _integers(replay: "Replay", term: sp.Expr) -> list[Theorem]:
    whole = (fact for fact in replay.facts if isinstance(fact, In) and isinstance(fact.space, Steps))
    return [kernel.assume(fact) for fact in whole if fact.term in free(term)]


def _written_out(total: Int, replay: "Replay") -> Theorem | None:
    count, body = 1, total
    while isinstance(body, Int) and not as_guarded(body):
        count, body = count * (size(body.space) or MAX_WRITTEN_OUT + 1), body.body
    return kernel.write_out(total) if count <= MAX_WRITTEN_OUT and not free(total.space) else None


def _root(gap: sp.Expr, var: sp.Symbol) -> tuple[sp.Expr, sp.Expr] | None:
    """Where a term that is linear in the variable is 0, and its slope."""
    slope = sp.expand(gap).coeff(var) if gap.is_polynomial(var) else sp.S.Zero
    is_linear = slope.is_Rational and slope != 0 and var not in free(root := sp.expand(var - gap / slope))
    return (root, slope) if is_linear else None


def is_picked(total: Int) -> bool:
    deltas = (node for node in held_in(total.body) if isinstance(node, Delta))
    return isinstance(total.space, Steps) and any(total.var in free(delta) for delta in deltas)


def _picked(total: Int, replay: "Replay") -> Theorem | None:
    """A sum in which each term holds a delta has one term left for each."""
    var, space = total.var, total.space

    def is_picker(factor: sp.Expr) -> bool:
        return isinstance(factor, Delta) and var in free(factor)

    if not is_picked(total):
        return None
    terms = spread(total.body, lambda part, _: any(map(is_picker, held_in(part))))
    by_point: dict[sp.Expr, sp.Expr] = {}
    for delta, weight in grouped(terms, is_picker).items():
        if not isinstance(delta, Delta) or (found := _root(delta.args[0] - delta.args[1], var)) is None:
            return None
        by_point[found[0]] = by_point.get(found[0], 0) + weight
    pieces = [Int(Delta(var, point) * weight, var, space) for point, weight in by_point.items()]
    if pieces != [total]:
        return replay.linear(total, [(sp.S.One, piece) for piece in pieces])
    ((point, weight),) = by_point.items()
    if not all(replay.holds(gap) for gap in (point - space.lo, space.hi - point) if not gap.is_infinite):
        return replay.linear(total, [])
    return kernel.pick(weight, var, kernel.assume(In(point, space)))


def _from_inside(integral: Int, replay: "Replay", closes: bool) -> Theorem | None:
    """The integrand is simplified, on each part of the range in turn if that is needed. Constants come out."""
    space = integral.space
    var, inside = replay.inside(space)
    try:
        inner = inside.simplified(integral.at(var), closes)
    except OpenSign as question:
        if var not in free(question.term):
            raise
        return replay.further(_cut(integral, _root(question.term, var), replay), closes)
    body = inner.conclusion.rhs if inner else integral.at(var)
    varying, constant = split(body, lambda factor: var in free(factor))
    name = fresh(integral.var.name, free(varying) - {var})
    if (simpler := Int(varying.xreplace({var: name}), name, space)) == integral:
        form = closed_form(integral, replay.facts) if closes else None
        return form.theorem if form else None
    pointwise = kernel.generalize(inside.settled(inner or kernel.algebra(Eq(body, body))), var, space)
    return replay.further(kernel.linear(pointwise, [(constant, simpler)] if body != 0 else []), closes)


def _cut(integral: Int, line: tuple[sp.Expr, sp.Expr] | None, replay: "Replay") -> Theorem:
    space, step = integral.space, int(integral.space.is_counting)
    if line is not None and isinstance(space, Between | Steps):
        root = sp.ceiling(line[0]) if step and line[0].is_number else line[0]
        for point in (root, root + step)[:: 1 if line[1] > 0 else -1]:
            gaps = [gap for gap in (point - space.lo, space.hi + step - point) if not gap.is_infinite]
            if not any(replay.prove(NonNegative(-gap)) for gap in gaps) and all(map(replay.holds, gaps)):
                return ranges.cut(integral, point, False, *_integers(replay, point))
    raise ProofError("the range cannot be cut where its cases change")
