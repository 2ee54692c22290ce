"""The value of one held integral, sum, derivative or limit, in one case of its parameters."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp

from ...analysis import signs
from ...analysis.cases import Values
from ...analysis.context import Context
from ...analysis.integrals import close, closed_form
from ...analysis.signs.cutting import resolved
from ...analysis.signs.prover import context_of, within_budget
from ...analysis.signs.zeros import is_admitted
from ...analysis.switches import switch_term, switches
from ...bounded import remembered
from ...errors import ProofError
from ...kernel import Theorem
from ...kernel.definedness import obligations
from ...kernel.integration import binders_in
from ...kernel.substitution import Substitution
from ...limits import CHECK_VALUE_STEPS
from ...terms import Between, Binder, BothSides, Deriv, In, Int, Lim, Line, Positive, Proposition, SideCondition, free
from ..finding import searched
from ..ranges import opened
from .series import without_alternation

_INFINITIES = {"+oo": sp.oo, "-oo": -sp.oo, "undefined": sp.nan}


@dataclass(frozen=True)
class HeldValue:
    """``term`` is finite, oo, -oo, nan for no value, or None if not known; it may still hold a finite integral."""

    term: sp.Expr | None = None
    questions: tuple[sp.Expr, ...] = ()  # terms in the parameters whose signs would tell more
    theorem: Theorem | None = None  # that the held term equals ``term``, if the kernel has one


def value_of(held: Binder, context: Context) -> HeldValue:
    return _value_of(held, tuple(context))


@remembered
def _value_of(held: Binder, facts: tuple[Proposition, ...]) -> HeldValue:
    context = Context.of(facts)
    if isinstance(held, Int):
        return _integral(held, context)
    return _derivative(held, context) if isinstance(held, Deriv) else _limit(held, context)


def chosen(term: sp.Basic, context: Context) -> sp.Basic:
    """The term with each choice made that the context soon decides."""
    found = within_budget(lambda: resolved(term, context_of(context)))
    return term if found is None else found


def open_choices(term: sp.Basic) -> list[sp.Basic]:
    return [one for one in switches(term) if not isinstance(one, sp.Abs)]


def _integral(integral: Int, context: Context) -> HeldValue:
    if (parts := _smooth_parts(integral, context) or without_alternation(integral, context)) != [integral]:
        return _total(parts, context)
    outcome = searched(CHECK_VALUE_STEPS, signs.convergence, integral, context)
    if outcome in _INFINITIES:
        is_improper = outcome == "undefined" and _may_converge_conditionally(integral, context)
        return HeldValue(None if is_improper else _INFINITIES[outcome])
    found = closed_form(integral, context)
    if found and not found.conditions and not found.value.has(sp.Piecewise):
        return HeldValue(found.value, theorem=found.theorem)
    questions = [*(one.term for one in found.conditions), *map(switch_term, open_choices(found.value))] if found else []
    if not found and integral.body.has(Int) and (inner := searched(CHECK_VALUE_STEPS, close, integral, context)):
        is_new = isinstance(inner, Int) and inner != integral
        outcome = searched(CHECK_VALUE_STEPS, signs.convergence, inner, context) if is_new else None
        if outcome in ("+oo", "-oo"):
            return HeldValue(_INFINITIES[outcome])
    return HeldValue(integral if outcome == "finite" else None, (*questions, *_questions(integral, context, outcome)))


def _questions(integral: Int, context: Context, outcome: str | None) -> Iterator[sp.Expr]:
    """What the parameters may decide: the order of the ends, a break, whether the body has a value, or convergence."""
    terms = [*map(switch_term, open_choices(integral.body))]
    if is_admitted(integral):
        terms += [one.term for one in obligations(integral.body) if isinstance(one, SideCondition)]
    if len(integral.space.args) == 2:
        terms.append(integral.space.args[1] - integral.space.args[0])
    if outcome is None:
        terms += signs.open_questions(integral, context)
    ends = [end for end in integral.space.args if not end.is_infinite]
    for term in sp.ordered(terms):
        yield from (term.xreplace({integral.var: end}) for end in ends) if integral.var in free(term) else [term]


def _smooth_parts(integral: Int, context: Context) -> list[Int]:
    var, body = opened(integral, context)
    pieces = None if is_admitted(integral) else signs.pieces(body, var, integral.space, context)
    parts = [Int(body, var, space) for space, body in pieces or ()]
    return parts if all(map(is_admitted, parts)) else []


def _total(parts: list[sp.Expr], context: Context) -> HeldValue:
    values = [value_of(part, context) if isinstance(part, Int) else HeldValue(part) for part in parts]
    terms = [value.term for value in values]
    total = sp.nan if sp.nan in terms else None if None in terms else sp.Add(*terms)
    if total is not None and total.has(sp.oo, -sp.oo) and not total.has(Int):
        total = total.as_coeff_Add()[0]
    return HeldValue(total, tuple(question for value in values for question in value.questions))


def _may_converge_conditionally(integral: Int, context: Context) -> bool:
    """Users mean sin(x)/x as an improper integral, although it has no Lebesgue integral."""
    var, waves = integral.var, [wave for wave in integral.body.atoms(sp.sin, sp.cos) if integral.var in free(wave)]
    if integral.space.is_finite_set or not waves:
        return False
    envelope = integral.body.xreplace({wave: sp.Dummy(positive=True) for wave in waves})
    far = [signs.limit(envelope, var, end, 0, context) for end in integral.space.args if end.is_infinite]
    return bool(far) and all(value is None or value == 0 for value in far)


def _closed(body: sp.Expr, context: Context) -> HeldValue:
    """The body of a derivative or limit, with the values of its held terms put in."""
    values = {held: value_of(held, context) for held in sp.ordered(binders_in(body))}
    if any(one.term is None or not is_admitted(one.term) or one.term.has(Int) for one in values.values()):
        return HeldValue(None, tuple(question for one in values.values() for question in one.questions))
    if not values or not is_admitted(body):  # then every need of the typed body is proved apart
        return HeldValue(body.xreplace({held: one.term for held, one in values.items()}))
    names = {held: sp.Dummy(real=True) for held in values}
    new = put_in(body.xreplace(names), {names[held]: one.term for held, one in values.items()}, context)
    return HeldValue(new if new is not None and is_admitted(new) else None)


def put_in(term: sp.Basic, values: Values, context: Context) -> sp.Basic | None:
    """None if a value cancels a divisor, or the like, that may be zero."""
    try:
        new, lost = Substitution(values).apply(term, asserted=False)
    except ProofError:  # of a term that the kernel does not admit, every need is proved apart
        new = term.xreplace(values)
        return None if any(map(free, values.values())) or (is_admitted(term) and is_admitted(new)) else new
    return new if all(signs.prove(one, context) for one in lost) else None


def neighbourhoods(point: sp.Expr, side: int, context: Context) -> Iterator[Between]:
    """Open intervals, ever smaller, that hold the point or, from one side, end at it."""
    if point.is_infinite:
        yield from (Between(start, sp.oo) if point is sp.oo else Between(-sp.oo, -start) for start in (0, 1, 10**6))
        return
    own = [Between(*context_of(context).ends(point))] if point.is_Symbol else []
    for space in dict.fromkeys([*own, Between(0, sp.oo), Between(-sp.oo, 0), Line]):
        if signs.prove(In(point, space), context, 1):
            yield space
    for step in sp.S.Half, sp.Rational(1, 1000):
        yield Between(point - step * int(side <= 0), point + step * int(side >= 0))


def _near(local: Deriv | Lim, side: int, context: Context) -> tuple[sp.Symbol, HeldValue]:
    (var, body), questions = opened(local, context), []
    for space in neighbourhoods(local.point, side, context):
        if (closed := _closed(body, context.inside((var, space)))).term is not None:
            return var, closed
        questions += [term.xreplace({var: local.point}) for term in closed.questions]
        if any(map(free, questions)):
            break
    return var, HeldValue(None, tuple(questions))


def _limit(local: Lim, context: Context) -> HeldValue:
    values = []
    for side in [local.direction.side] if local.direction.side or local.point.is_infinite else [1, -1]:
        var, body = _near(local, side, context)
        if body.term is None:
            return body
        values.append(signs.limit(body.term, var, local.point, side, context))
        if values[-1] is None:
            return HeldValue(None, tuple(signs.open_questions(Lim(body.term, var, *local.outside), context)))
    first, last = values[0], values[-1]
    jump = {0} if first == last else {1} if first.is_infinite or last.is_infinite else context.signs(first - last)
    return HeldValue(first if jump == {0} else sp.nan) if len(jump) == 1 else HeldValue(None, (first - last,))


def _derivative(local: Deriv, context: Context) -> HeldValue:
    var, body = _near(local, 0, context)
    if body.term is not None and (slope := _slope(body.term, var, local.point, context)) is not None:
        return HeldValue(slope)
    breaks = () if body.term is None else (switch_term(one).xreplace({var: local.point}) for one in switches(body.term))
    questions = [term for term in (*body.questions, *breaks) if free(term)]
    # At a break, the derivative is the limit of the difference quotient.
    centre = _closed(local.at(local.point), context)
    if centre.term is None or free(local.point):
        return HeldValue(None, (*questions, *centre.questions))
    value = _limit(Lim((local.at(var) - centre.term) / (var - local.point), var, *local.outside), context)
    is_vertical = value.term is not None and value.term.is_infinite
    return HeldValue(sp.nan) if is_vertical else HeldValue(value.term, (*questions, *value.questions))


def _slope(body: sp.Expr, var: sp.Symbol, point: sp.Expr, context: Context) -> sp.Expr | None:
    """The derivative of a closed form, by the kernel's chain rule; None at or near a break."""
    for switch in list(switches(body)):
        if is_admitted(level := switch_term(switch)) and not isinstance(switch, sp.floor | sp.ceiling):
            for way in (way for way in (1, -1) if context.signs(level.xreplace({var: point})) == {way}):
                body = chosen(body, context.given(Positive(way * level)))
    slope = signs.limit_theorem(Deriv(body, var, BothSides, point), context) if is_admitted(body) else None
    return slope.conclusion.rhs if slope and not slope.conclusion.rhs.has(Deriv) else None
