"""Whether the hypotheses of an operator's theorem hold on a model: signs, and where the model has mass."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis import signs
from ...analysis.context import Context
from ...analysis.pieces.cutting import is_smooth
from ...analysis.pieces.nonzero import point_text
from ...analysis.pieces.zeros import vanishes
from ...analysis.positivity import negative_at, opaque_parts, proved_nonnegative
from ...analysis.setting import Setting
from ...analysis.signs.outline import evidently_nonnegative
from ...bounded import within
from ...densities import Density, Kernel
from ...densities.expectations import normalised
from ...densities.law import standing
from ...densities.trials import from_formula
from ...errors import Inconclusive, MkcError
from ...limits import TRIAL_STEPS
from ...supports import Supports, is_discrete, periods_of, space_of, vector_lengths
from ...symbols import unknowns
from ...terms import In, MeasureSpace, NonNegative, Points, free

ON_THE_MODEL = "p and q are 0 where the model is"


class Unproved(Inconclusive):
    """A hypothesis fails on this model, or no theorem applies."""


def one_range(spaces: Mapping[sp.Symbol, MeasureSpace]) -> tuple[sp.Symbol, MeasureSpace]:
    if len(spaces) > 1:
        raise Unproved("a point is read as coordinates")
    return next(iter(spaces.items()))


def is_valid(law: Density | Kernel) -> bool:
    """On the restrictions that it states as its own."""
    return standing(law).status in ("proved", "conditional")


def is_positive(term: sp.Expr, supports: Supports, where: sp.Basic, *more: sp.Expr) -> bool:
    """Whether a term that is not negative is positive off a null set. ``more`` are further terms that are not."""
    setting = Setting([term], supports, where)
    context = setting.context_on(supports).given(*(NonNegative(setting.inward(one)) for one in more))
    term = setting.inward(sp.S(term))
    return context.sign(term) == "positive" or all(_never_zero(one, context) for one in sp.Mul.make_args(term))


def _never_zero(term: sp.Expr, context: Context) -> bool:
    """An analytic function is 0 only on a null set, unless some parameters or counts make it 0 everywhere."""
    if isinstance(term, sp.exp) or context.sign(term) in ("positive", "negative"):
        return True
    if isinstance(term, sp.Abs) or (term.is_Pow and _never_zero(term.base, context) and term.exp.is_Number):
        return _never_zero(term.args[0], context)
    if not is_smooth(term) or term.has(AppliedUndef) or vanishes(term, context) is not sp.false:
        return False
    moving = context.continuous
    if free(term).isdisjoint(moving) or not term.has(sp.Add):
        return True
    others = Context.of(fact for fact in context if not (isinstance(fact, In) and fact.term in moving))
    for share in sp.Rational(3, 7), sp.S.Half:
        value = term
        for fact in reversed(tuple(context)):
            if fact not in others:
                value = value.subs(fact.term, _inner_point(fact.space.lo, fact.space.hi, share))
        if vanishes(value, others) is sp.false:
            return True
    return False


def _inner_point(low: sp.Expr, high: sp.Expr, share: sp.Expr) -> sp.Expr:
    if low is -sp.oo:
        return 2 * share - 1 if high is sp.oo else high - 2 * share
    return low + 2 * share if high is sp.oo else low + share * (high - low)


def is_positive_inside(term: sp.Expr, supports: Supports, where: sp.Basic) -> bool:
    """At every inner point."""
    setting = Setting([term], supports, where)
    return setting.context_on(supports).sign(setting.inward(term)) == "positive"


def _is_nonnegative(term: sp.Expr, supports: Supports, where: sp.Basic) -> bool:
    if evidently_nonnegative(term, supports):
        return True
    hidden, facts = opaque_parts(term, supports) if vector_lengths(supports) else (term, ())
    setting = Setting([hidden], supports, where)
    hidden, more = opaque_parts(setting.inward(hidden), {})
    return proved_nonnegative(hidden, setting.context_on(supports).given(*facts, *more))


def needs_for_sign(term: sp.Expr, what: str, model: Density, ranges: Supports) -> list[sp.Basic | str]:
    """What must be assumed for a term not to be negative. ``ranges`` are those of its indices."""
    supports = {**ranges, **model.supports}
    if _is_nonnegative(term, supports, model.where):
        return []
    if not fills_support(model) and _is_nonnegative(term * model.expr, supports, model.where):
        return [ON_THE_MODEL]
    if unknowns(term) <= supports.keys() and not term.has(sp.Indexed):
        setting = Setting([term], supports, model.where)
        if (point := negative_at(setting.inward(term), setting.context_on(supports))) is not None:
            raise Unproved(f"{what} is negative at {point_text(point)}, so the operator's theorem does not apply")
    return [sp.Ge(term, 0, evaluate=False)]


def fills_support(model: Density) -> bool:
    """Whether the model is 0 only on a null set, or for special values of its parameters."""
    factors = (factor for factor in sp.Mul.make_args(model.expr) if not _is_evidently_positive(factor, model))
    return all(_zeros(factor, model) is sp.false for factor in factors)


def _is_evidently_positive(term: sp.Expr, model: Density) -> bool:
    if isinstance(term, sp.exp | sp.cosh | AppliedUndef) or not term.has(*model.variables):
        return True
    if term.is_Pow or isinstance(term, sp.Product):
        return _is_evidently_positive(term.args[0], model)
    return term.is_Mul and all(_is_evidently_positive(factor, model) for factor in term.args)


def _zeros(term: sp.Expr, model: Density) -> sp.Basic | None:
    """The condition on the variables, in the symbols of ``Setting``, for a factor to be 0. None if it has branches."""
    if vector_lengths(model.supports):
        term, facts = opaque_parts(term.function if isinstance(term, sp.Product) else term, model.supports)
        setting = Setting([term], {}, model.where)
        context = setting.context.given(*facts)
    else:
        setting = Setting([term], model.supports, model.where)
        context = setting.context_on(model.supports)
    term = setting.inward(term)
    if context.sign(term) == "positive":
        return sp.false
    term = term.args[0] if term.is_Pow and isinstance(term.base, sp.Abs) else term
    if not is_smooth(term := term.args[0] if isinstance(term, sp.Abs) else term):
        return None
    variables, condition = {fact.term for fact in context if isinstance(fact, In)}, vanishes(term, context)
    # An equation that ties a count to a parameter holds only for special values of the parameter.
    special = [one for one in condition.atoms(sp.Eq) if not one.free_symbols <= variables]
    return condition.xreplace(dict.fromkeys(special, sp.false)) if condition.has(*variables) else sp.false


def stretches(model: Density) -> list[tuple[sp.Expr, sp.Expr]] | None:
    """The ends of each run on which a model of one variable is positive, if they are found."""
    (variable, support), *others = model.supports.items()
    if others or vector_lengths(model.supports) or isinstance(space := space_of(support), Points):
        return None
    setting, marks = Setting([model.expr], model.supports, model.where), []
    for factor in sp.Mul.make_args(model.expr):
        if not _is_evidently_positive(factor, model):
            zeros = _zeros(factor, model)
            marks.append(setting.inward(factor) if zeros is None else sp.Piecewise((0, zeros), (1, True)))
    var, runs, is_running = setting.inward(variable), [], False
    for part, formula in signs.pieces(sp.Mul(*marks), var, setting.inward(space), setting.context) or []:
        if isinstance(part, Points) and not is_discrete(support):
            continue
        if formula != 0:
            if vanishes(formula, setting.context.given(In(var, part))).has(var):
                return None
            low, high = (setting.outward(end) for end in (part.args[0], part.args[-1]))
            runs.append((runs.pop()[0] if is_running else low, high))
        is_running = formula != 0
    turn = periods_of(model.supports).get(variable)
    if turn and len(runs) > 1 and (runs[0][0], runs[-1][1]) == (turn.lo, turn.hi):
        runs = [*runs[1:-1], (runs[-1][0], runs[0][1] + turn.length)]
    return runs or None


def needs_of_law(law: Density | Kernel, noun: str) -> list[sp.Basic | str]:
    if not is_valid(law):
        raise Unproved(f"the {noun} is not known to be a probability law: {standing(law).reason}")
    return [one for one in standing(law).hypotheses if one not in sp.And.make_args(law.where)]


def reweighted(q: Density, ratios: Iterable[sp.Expr]) -> Iterator[tuple[Density, Density]]:
    """The pairs (p, q) in which p/q is proportional to one of the ratios."""
    for ratio in dict.fromkeys(ratios):
        with suppress(MkcError):
            yield within(TRIAL_STEPS, normalised, from_formula(q.expr * ratio, q.supports, False)), q
