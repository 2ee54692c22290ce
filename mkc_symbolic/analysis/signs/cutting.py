"""Cutting a range where a term changes its formula or has no value."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import sympy as sp

from ...errors import ProofError
from ...terms import Between, Binder, Eq, In, MeasureSpace, NonNegative, NonZero, Points, Positive, Steps, free, fresh
from ..relations import gaps
from ..switches import KINKS, SWITCHES, branch, switch_term, switches
from .zeros import is_admitted, zeros

if TYPE_CHECKING:
    from .prover import Prover

_MOST_PIECES = 130


def resolved(term: sp.Expr, context: "Prover") -> sp.Expr:
    """The term with each choice made that the facts decide."""
    if isinstance(term, Binder) or not term.has(*SWITCHES, sp.Piecewise, sp.Contains):
        return term
    if isinstance(term, sp.Piecewise):
        pairs = [(pair.expr, resolved(pair.cond, context)) for pair in term.args]
        pairs = [pair for pair in pairs if pair[1] is not sp.false] or [(sp.nan, sp.true)]
        return (
            resolved(pairs[0][0], context)
            if pairs[0][1] is sp.true
            else sp.Piecewise(*((resolved(e, context), c) for e, c in pairs))
        )
    if isinstance(term, sp.Contains):
        return resolved(term.args[1].as_relational(term.args[0]), context)
    parts = [resolved(part, context) for part in term.args]
    term = term if tuple(parts) == term.args else term.func(*parts)
    return _chosen(term, context) if isinstance(term, SWITCHES) else term


def _chosen(switch: sp.Basic, context: "Prover") -> sp.Basic:
    term = switch_term(switch)
    if switch.is_Relational and (shift := term.as_coeff_Add()[0]).is_infinite and not term.has(Binder):
        return switch.func(shift, 0)
    if isinstance(switch, sp.floor | sp.ceiling):
        return _whole_part(switch, context)
    if not is_admitted(term):
        return switch
    is_kink = isinstance(switch, KINKS)
    if not is_kink and (sign := context.sign(term)) is not None:
        return branch(switch, sign)
    # Without one sign, the two signs that are left may still agree.
    for way, other, goal in (1, 0, NonNegative(term)), (-1, 0, NonNegative(-term)), (1, -1, NonZero(term)):
        is_same = not other if is_kink else branch(switch, way) == branch(switch, other)
        if is_same and context.holds(goal, effort=0 if other and not context.is_integer(term) else 2):
            return resolved(branch(switch, way), context)
    return switch


def _whole_part(switch: sp.Basic, context: "Prover") -> sp.Expr:
    way = 1 if isinstance(switch, sp.floor) else -1
    term = way * switch.args[0]
    if context.is_integer(term):
        return switch.args[0]
    n = _floor_at_a_sample(term, context)
    if n is not None and context.holds(NonNegative(term - n), Positive(n + 1 - term), effort=1):
        return way * n
    return switch


def _floor_at_a_sample(term: sp.Expr, context: "Prover") -> sp.Expr | None:
    images = [image for image in context.samples.images(term) if abs(image).hi < 1e15]
    return sp.floor(sp.Rational(float(images[-1].hi))) if images else None


def cases(term: sp.Expr, context: "Prover", depth: int = 6) -> Iterator[tuple["Prover", sp.Expr]]:
    """Contexts that cover this one, in each of which the term has a formula that the kernel accepts, if it can."""
    term = resolved(term, context)
    open_terms = (switch_term(one) for one in switches(term) if not isinstance(one, sp.Abs | sp.floor | sp.ceiling))
    split = next(filter(is_admitted, open_terms), None)
    if split is None or depth == 0:
        yield context, term
        return
    opposites = {
        Positive(split): NonNegative(-split),
        Eq(split, 0): NonZero(split),
        Positive(-split): NonNegative(split),
    }
    for case, opposite in opposites.items():
        if not context.holds(opposite, effort=2):
            yield from cases(term, context.given(case), depth - 1)


def _cut(space: MeasureSpace, terms: list[sp.Expr], var: sp.Symbol, context: "Prover") -> list[MeasureSpace] | None:
    """The space in parts, cut at the first zero of one of the terms that is shown to lie inside it."""
    for point in (point for term in terms if var in free(term) for point in zeros(term, var)):
        if not space.is_counting:
            if context.holds(In(point, space), effort=2):
                return [Between(space.lo, point), Between(point, space.hi)]
            continue
        point = sp.floor(point) if point.is_number else point
        if context.is_integer(point) and context.holds(*gaps(In(point, space)), effort=2):
            parts = Steps(space.lo, point - 1), Steps(point, point), Steps(point + 1, space.hi)
            kept = [part for part in parts if not (part.lo - part.hi).is_extended_positive]
            if space not in kept:
                return kept
    return None


def parts_between_zeros(
    terms: list[sp.Expr], var: sp.Symbol, space: MeasureSpace, context: "Prover"
) -> list[MeasureSpace]:
    """The space in order, cut at such zeros of the terms as can be placed."""
    pending, parts = [space], []
    while pending:
        space = pending.pop()
        inside = context.given(In(var, space))
        terms_here = [term for term in terms if var in free(term) and not inside.holds(NonZero(term), effort=0)]
        cut = _cut(space, terms_here, var, context) if len(parts) + len(pending) < _MOST_PIECES else None
        pending += reversed(cut or [])
        parts += [] if cut else [space]
    return parts


def singular_points(terms: list[sp.Expr], var: sp.Symbol, space: MeasureSpace, context: "Prover") -> list[sp.Expr]:
    return [part.lo for part in parts_between_zeros(sorted(terms, key=sp.default_sort_key), var, space, context)[1:]]


def smooth_pieces(
    term: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: "Prover"
) -> list[tuple[MeasureSpace, sp.Expr]]:
    if isinstance(space, Points):
        return [(Points(point), resolved(term.xreplace({var: point}), context)) for point in space.args]
    if not isinstance(space, Between | Steps):
        raise ProofError("the space is not concrete")
    x = fresh(var.name, (free(term) - {var}).union(free(space), *map(free, context.facts)))
    pending, pieces = [(space, term.xreplace({var: x}))], []
    while pending:
        space, term = pending.pop()
        if space.is_counting and space.lo == space.hi:
            pieces.append((space, resolved(term.xreplace({x: space.lo}), context)))
            continue
        inside = context.given(In(x, space))
        term = resolved(term, inside)
        terms = [level for one in switches(term) if x in free(one) for level in _levels(one, inside)]
        if not terms:
            pieces.append((space, term.xreplace({x: var})))
        elif len(pieces) + len(pending) < _MOST_PIECES and (parts := _cut(space, terms, x, context)):
            pending += [(part, term) for part in reversed(parts)]
        else:
            raise ProofError("a break cannot be placed")
    return pieces


def _levels(switch: sp.Basic, context: "Prover") -> list[sp.Expr]:
    term = switch_term(switch)
    if not isinstance(switch, sp.floor | sp.ceiling):
        return [term]
    n = _floor_at_a_sample(term, context) or 0
    return [term - n, term - n - 1]
