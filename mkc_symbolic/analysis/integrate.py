"""Integrals and sums over supports: cut at the branches, then closed, found infinite, or held."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..bounded import paced, within
from ..errors import Inconclusive, TimeLimit
from ..limits import SEARCH_STEPS, SYMPY_SECONDS
from ..notation import matrix_of
from ..numerics.wording import text
from ..supports import Supports, points, size, vector_lengths
from ..supports.tables import refuse_past_limit, value_at
from ..terms import Coord, Euclidean, In, Int, MeasureSpace, Points, Positive, free
from . import integrals, signs
from .abstract import has_undefined, is_whole_mass
from .cases import Undecided, by_cases, whether, whether_zero
from .context import Context, Frame, held
from .forms.compaction import compact
from .forms.shortest import spread
from .integrals import ClosedForm
from .integrals.gaussians import gaussian_integral, is_candidate
from .integrals.statable import with_named_exponents
from .pieces.cutting import cut, first_switch, is_smooth, resolved
from .pieces.point_masses import sifted
from .setting import Setting

_FEW_POINTS = 8  # summed one by one without looking for a closed form
_MANY_POINTS = 20_000  # summed one by one if there is no closed form


@dataclass(frozen=True)
class Integrand:
    """A function of the values of some densities.

    ``smooth`` gives it, as a formula that may have branches, from values that have none. ``anywhere`` gives it from
    any values. If ``bounded_below``, its negative part is known to be integrable, so that it can diverge only to oo.
    """

    smooth: Callable[[sp.Tuple, Context], sp.Expr]
    anywhere: Callable[[sp.Tuple], sp.Expr]
    bounded_below: bool = False

    def at(self, values: sp.Tuple, context: Context) -> sp.Expr:
        """Its value at one state."""
        if first_switch(values) is None:
            return self.smooth(values, context)
        try:
            return by_cases(lambda values, context: self.smooth(resolved(values, context), context), values, context)
        except Undecided:
            return self.anywhere(values)


def integral(body: sp.Expr, supports: Supports) -> sp.Expr:
    """The held integral or sum of ``body`` over the supports."""
    for base in vector_lengths(supports):
        point, step = sp.Symbol(base.name, real=True), int(matrix_of(base) is not None)  # a Coord counts from 1
        entries = {e: Coord(point, e.indices[0] + step) for e in body.atoms(sp.Indexed) if e.base == base}
        body = body.xreplace(entries).xreplace({base: point})
        supports = {point if var == base else var: support for var, support in supports.items()}
    setting = Setting([], dict(supports))
    return setting.outward(held(setting.inward(body), setting.frames(supports)))


def integrate(body: sp.Expr, supports: Supports, outer: Supports, where: Boolean, nonnegative: bool = True) -> sp.Expr:
    """The integral of ``body`` over ``supports``, at a point of ``outer``."""
    if vector_lengths(supports):
        return integral(body, supports)
    setting = Setting([body], {**outer, **supports}, where)
    everything = setting.frames({**outer, **supports})
    bound = {setting.inward(variable) for variable in supports}
    frames = [frame for frame in everything if frame[0] in bound]
    context = setting.context.inside(*(frame for frame in everything if frame[0] not in bound))
    return setting.outward(compact(total(setting.inward(body), frames, context, nonnegative), context))


def total(body: sp.Expr, frames: list[Frame], context: Context, nonnegative: bool) -> sp.Expr:
    """The integral over nested frames, as a product over the groups of variables that no factor links."""
    constant, groups = independent_groups([body], frames)
    values = [_in_some_order(factor, group, context, nonnegative) for (factor,), group in groups]
    return _product([constant[0], *values], nonnegative) if len(groups) > 1 or values else body


def _in_some_order(body: sp.Expr, frames: list[Frame], context: Context, nonnegative: bool) -> sp.Expr:
    check_size(frames)
    found = gaussian_integral(body, [var for var, _ in frames]) if is_candidate(frames) else None
    if found and all(context.sign(minor) == "positive" for minor in found[1]):
        return found[0]
    value = _iterated(body, frames, context, nonnegative)
    if nonnegative and may_reverse(value, frames):
        other = _iterated(body, frames[::-1], context, nonnegative)
        return other if other.count(Int) < value.count(Int) else value
    return value


def may_reverse(value: sp.Expr, frames: list[Frame]) -> bool:
    """Whether an integral that was left held is worth trying in the other order."""
    variables = {var for var, _ in frames}
    apart = all(variables.isdisjoint(free(space)) for _, space in frames)
    return len(frames) > 1 and apart and value.has(Int) and not has_undefined(value)


def check_size(frames: list[Frame]) -> None:
    """Refuse linked variables with few values each, but too many states together."""
    states = 1
    for _, space in frames:
        states *= size(space) or 1 if isinstance(space, Points) or (size(space) or 0) <= _FEW_POINTS else 1
    refuse_past_limit(states)


def independent_groups(
    terms: list[sp.Expr], frames: list[Frame]
) -> tuple[list[sp.Expr], list[tuple[list[sp.Expr], list[Frame]]]]:
    """Each term as a constant times one factor for each group of variables: the constants, and the groups."""
    variables = {var for var, _ in frames}
    factored = [list(_factors(term, variables, len(frames) > 1)) for term in terms]
    group = {var: frozenset({var}) for var in variables}
    links = [free(factor) for factors in factored for factor in factors] + [free(s) | {v} for v, s in frames]
    for link in links:
        joined = frozenset().union(*(group[var] for var in link & variables))
        group.update(dict.fromkeys(joined, joined))
    groups = []
    for members in dict.fromkeys(group[var] for var, _ in frames):
        parts = [_joined(f for f in factors if not members.isdisjoint(free(f))) for factors in factored]
        groups.append((parts, [frame for frame in frames if frame[0] in members]))
    return [_joined(f for f in factors if variables.isdisjoint(free(f))) for factors in factored], groups


def _factors(term: sp.Expr, variables: set[sp.Symbol], expand: bool) -> Iterable[sp.Expr]:
    def is_shared(total: sp.Expr, scale: sp.Expr) -> bool:
        """Whether a constant is to be multiplied into a bracket, which may hold the terms of several groups."""
        return variables.isdisjoint(free(scale)) and len(free(total) & variables) > (len(free(total)) <= 2)

    for factor in sp.Mul.make_args(term):
        if isinstance(factor, sp.exp) and not variables.isdisjoint(free(factor)):
            exponent = factor.args[0]
            if expand or exponent.is_Add or len(free(exponent)) > _FEW_POINTS:
                yield from (sp.exp(part, evaluate=False) for part in spread(exponent, is_shared))
                continue
        yield factor


def _joined(factors: Iterable[sp.Expr]) -> sp.Expr:
    listed = list(factors)
    exponent = sp.Add(*(factor.args[0] for factor in listed if isinstance(factor, sp.exp)))
    return sp.Mul(*(factor for factor in listed if not isinstance(factor, sp.exp))) * sp.exp(exponent)


def _product(factors: list[sp.Expr], nonnegative: bool) -> sp.Expr:
    if 0 in factors:
        return sp.S.Zero
    if nonnegative and any(factor in (sp.oo, -sp.oo) for factor in factors) and all(map(is_smooth, factors)):
        return sp.oo
    branching = [factor for factor in factors if isinstance(factor, sp.Piecewise) and factor.has(sp.oo, -sp.oo)]
    if len(branching) == 1:
        rest = [factor for factor in factors if factor is not branching[0]]
        return sp.Piecewise(*((_product([value, *rest], nonnegative), test) for value, test in branching[0].args))
    return sp.Mul(*factors)


def added(values: Iterable[sp.Expr]) -> sp.Expr:
    """A sum in which an infinite term absorbs the others."""
    listed = [term for value in values for term in sp.Add.make_args(value)]
    if sp.oo in listed and -sp.oo in listed:
        raise Inconclusive("the integral is undefined: one part of it is oo and another is -oo")
    return sp.oo if sp.oo in listed else -sp.oo if -sp.oo in listed else sp.Add(*listed)


def _iterated(body: sp.Expr, frames: list[Frame], context: Context, bounded_below: bool) -> sp.Expr:
    for depth in reversed(range(len(frames))):
        body = along(body, frames[depth], context.inside(*frames[:depth]), bounded_below)
    return body


def functional(integrand: Integrand, values: sp.Tuple, frames: list[Frame], context: Context) -> sp.Expr:
    """The integral of a function of some densities' ``values``, a Tuple. Zeros are settled before it is formed."""
    check_size(frames)
    *outer, (var, space) = frames
    below = integrand.bounded_below

    def innermost(subject: sp.Tuple, context: Context) -> sp.Expr:
        pieces = cut(subject[0], var, subject[1], context)
        bodies = ((integrand.smooth(values, context.given(In(var, part))), part) for part, values in pieces)
        return added(along(body, (var, part), context, below) for body, part in bodies)

    inside = context.inside(*outer)
    if isinstance(space, Points):
        value = added(integrand.at(value_at(values, {var: point}), inside) for point in space.args)
    else:
        try:
            value = by_cases(innermost, sp.Tuple(values, space), inside)
        except Undecided:
            if (size(space) or _MANY_POINTS) >= _MANY_POINTS:
                return held(integrand.anywhere(values), frames)
            value = added(integrand.at(value_at(values, {var: point}), inside) for point in points(space))
    return _iterated(value, outer, context, below)


def along(body: sp.Expr, frame: Frame, context: Context, bounded_below: bool) -> sp.Expr:
    """The integral over one variable."""
    var, space = frame
    if body in (sp.S.Zero, sp.oo, -sp.oo):
        return body
    if isinstance(space, Euclidean):
        return _held(body, var, space)
    if body.has(sp.DiracDelta) and not space.is_counting and (parts := sifted(body, var, space, context)) is not None:
        return parts[0] + along(parts[1], frame, context, bounded_below)
    if has_undefined(body) and is_smooth(body) and size(space) != 1:
        return _held(body, var, space)
    if isinstance(space, Points) or (size(space) or _MANY_POINTS) <= _FEW_POINTS:
        return _point_by_point(body, var, space)

    def work(subject: sp.Tuple, context: Context) -> sp.Expr:
        body, space = subject
        if _only_kinks(body, var) and (found := _closed_form(body, var, space, context)) and not found.conditions:
            return found.value
        return added(
            _on_piece(formula, var, part, context, bounded_below) for part, formula in cut(body, var, space, context)
        )

    try:
        return by_cases(work, sp.Tuple(body, space), context)
    except Undecided:
        if (size(space) or _MANY_POINTS) < _MANY_POINTS:
            return _point_by_point(body, var, space)
        return _infinite(body, var, space, context, bounded_below) or Int(body, var, space)


def _only_kinks(body: sp.Expr, var: sp.Symbol) -> bool:
    """Whether absolute values are the only branches. Uncut, they give a closed form with no cases."""
    return body.has(sp.Abs) and is_smooth(body.replace(sp.Abs, sp.exp)) and not has_undefined(body)


def _point_by_point(body: sp.Expr, var: sp.Symbol, space: MeasureSpace) -> sp.Expr:
    return added(value_at(body, {var: point}) for point in points(space))


def _held(body: sp.Expr, var: sp.Symbol, space: MeasureSpace) -> sp.Expr:
    """A held integral, less the parts that are the whole mass of an abstract density."""
    parts = [term.as_independent(var, as_Add=False) for term in sp.Add.make_args(sp.expand_mul(body))]
    if all(is_whole_mass(Int(rest, var, space)) for _, rest in parts):
        return sp.Add(*(constant for constant, _ in parts))
    constant, rest = body.as_independent(var, as_Add=False)
    return constant * Int(rest, var, space)


def _on_piece(body: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context, bounded_below: bool) -> sp.Expr:
    body = added([body])
    if body.has(sp.oo, -sp.oo) and body.is_Mul and bounded_below and not body.has(Int):
        return sp.oo
    if body in (sp.S.Zero, sp.oo, -sp.oo) or isinstance(space, Points):
        return body
    if has_undefined(body):
        return _held(body, var, space)
    if (size(space) or _MANY_POINTS) <= _FEW_POINTS:
        return _point_by_point(body, var, space)
    found = _closed_form(body, var, space, context)
    broken = (
        next((condition for condition in found.conditions if not whether(condition, context)), None) if found else None
    )
    if found and broken is None:
        return found.value
    if (size(space) or _MANY_POINTS) < _MANY_POINTS:
        return _point_by_point(body, var, space)
    if infinite := _infinite(body, var, space, context, bounded_below):
        return infinite
    if isinstance(broken, Positive):
        whether_zero(broken.term, context)  # the border between the cases may need its own test
    for term in _search(signs.open_questions, body, var, space, context) or ():
        if context.sign(term) in ("nonnegative", "nonpositive"):
            whether_zero(term, context)
    return Int(body, var, space)


def _search(function: Callable[..., Any], body: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context) -> Any:
    if body.has(sp.hyper, sp.meijerg):
        return None
    try:
        return within(paced(SEARCH_STEPS), function, Int(body, var, space), context, seconds=paced(SYMPY_SECONDS))
    except TimeLimit:
        return None


def _closed_form(body: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context) -> ClosedForm | None:
    body, bounds, values = with_named_exponents(body)
    found = integrals.closed_form(Int(body, var, space), context.given(*bounds))
    return found and found.at(values)


def _infinite(
    body: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Context, bounded_below: bool
) -> sp.Expr | None:
    """oo or -oo if the integral is shown to diverge, else None."""
    if body.has(sp.oo, -sp.oo) or space.is_finite_set:
        return None
    outcome = _search(signs.convergence, body, var, space, context)
    if outcome == "undefined" and not bounded_below:
        raise Inconclusive(
            f"the integral of {text(body)} is undefined: its positive and negative parts are both infinite"
        )
    return {"+oo": sp.oo, "-oo": -sp.oo, "undefined": sp.oo}.get(outcome)
