"""The only search that refutes: a witness is put into the claim and the assumptions as they were typed."""

from collections.abc import Iterator
from itertools import product

import sympy as sp
from sympy.core.relational import Relational

from ... import terms
from ...analysis import signs
from ...analysis.context import Context
from ...analysis.relations import SATISFYING, STATED
from ...analysis.signs.points import allows
from ...analysis.signs.sampling import enclosure_at
from ...errors import Inconclusive, InputError, ProofError
from ...terms import Binder, In, MeasureSpace, NonNegative, Points
from ..finding import Finding, NoValue, Witness, sides_shown, undefined
from ..question import Question, Twins
from ..ranges import lies_in
from ..sides.domain import SideReader, is_plain
from ..sides.extended import way_of
from ..translation import bound
from ..universal import supports_of, widest
from .exact_values import ExactValues
from .formulas import stretches
from .vanishing import Epsilon

_ENCLOSED = "the sides were enclosed at the witness by interval arithmetic, outside any theorem"
_FILLED = "the functions of the witness were put into the claim, and the sides worked out, outside the kernel"
_BITS = 64, 1024


def examine(question: Question, witness: Witness, digits: int = 0) -> Finding:
    """The finding on this one instance. With ``digits``, integrals that have no closed form are bounded."""
    try:
        instance = ExactValues(question, witness, digits)
        if not _is_allowed(instance) or not all(_meets(instance, one) for one in question.assumptions):
            return Finding("unknown", "the values do not meet the assumptions")
    except (Inconclusive, InputError, ProofError) as reason:
        return Finding("unknown", str(reason))
    try:
        return _compared(instance, witness)
    except (Inconclusive, InputError, ProofError) as reason:
        if _is_enclosed_apart(instance):
            return Finding("refuted", "interval arithmetic separates the sides", witness, unchecked=(_ENCLOSED,))
        return Finding("unknown", str(reason))


def _is_enclosed_apart(instance: ExactValues) -> bool:
    """For numbers too large to write down. An enclosure is found only for a term whose every part has a value."""
    question = instance.question
    for bits in () if question.unknowns else _BITS:
        try:
            enclose = enclosure_at(instance.point, bits)
            gap = enclose.add(enclose(question.lhs), -enclose(question.rhs))
        except ProofError:
            return False
        if gap.is_positive or gap.is_negative:
            return not question.holds_if(1 if gap.is_positive else -1)
    return False


def _compared(instance: ExactValues, witness: Witness) -> Finding:
    question, sides, strays, diverges = instance.question, [], {}, []
    for place, side in question.sides.items():
        try:
            sides.append(instance.side(side, instance.point))
        except NoValue as reason:
            return undefined(f"the {place} side is undefined: {reason}", witness)
        strays |= {place: (instance.complex[0], sides[-1])} if instance.complex else {}
        diverges.append(instance.diverges)
    left, right = sides
    for place, (part, value) in strays.items():
        # A real number is not equal to a complex one.
        if question.relation != "==" or len(strays) == 2 or value.has(Binder) or not instance.sign(sp.im(value)):
            return undefined(f"the {place} side is undefined: {part} is not real", witness)
    if way_of(left) and left == right and all(diverges):
        return undefined(f"both sides diverge to {left}, so they cannot be compared", witness)
    gap = sp.Integer(way_of(left) - way_of(right)) if way_of(left) or way_of(right) else left - right
    if not strays and question.holds_if(instance.sign(gap)):
        return Finding("proved")
    values = sides_shown(left, right) + ", as bounds on them show" * gap.has(Binder)
    return Finding("refuted", values, witness, instance.bound, (_FILLED,) * bool(instance.formulas))


def _is_allowed(instance: ExactValues) -> bool:
    twins, unknowns = instance.question.twins, instance.question.unknowns
    return all(allows(twins[symbol], value) for symbol, value in instance.point.items()) and all(
        formula.meets(unknowns[twins[typed]]) for typed, formula in instance.formulas.items()
    )


def _meets(instance: ExactValues, assumption: sp.Basic) -> bool:
    variables = instance.question.quantified(assumption)
    try:
        if not variables:
            return _is_true(instance, assumption, instance.point)
        if instance.steps is not None:
            truths = [
                instance.value(assumption, instance.point | at) for at in _places(instance, assumption, variables)
            ]
            if not any(isinstance(truth, Epsilon) for truth in truths):
                return not instance.complex and all(truth is sp.true for truth in truths)
        return _holds_throughout(instance, assumption, variables)
    except NoValue:
        return False


def _is_true(instance: ExactValues, assumption: sp.Basic, at: Twins) -> bool:
    if isinstance(assumption, In):
        return bool(signs.prove(assumption.xreplace(at)))
    if not isinstance(assumption, terms.Proposition):
        return instance.side(assumption, at) is sp.true and not instance.complex
    if type(assumption) not in STATED:
        raise Inconclusive(f"the assumption {assumption} cannot be tested at a point")
    relation = next(name for name, allowed in SATISFYING.items() if allowed == STATED[type(assumption)])
    return _is_true(instance, sp.Rel(*(*assumption.args, sp.S.Zero)[:2], relation, evaluate=False), at)


def _range(instance: ExactValues, assumption: sp.Basic, symbol: sp.Expr) -> MeasureSpace:
    question = instance.question
    values = {question.twins[typed]: value for typed, value in instance.point.items()}
    own = widest(question.twins[symbol])
    supports = (space.xreplace(values) for space in supports_of(question, assumption, symbol))
    return next((space for space in supports if isinstance(space, Points) or lies_in(space, own)), own)


def _ends(instance: ExactValues, space: MeasureSpace, symbol: sp.Expr) -> list[sp.Expr]:
    twin = instance.question.twins[symbol]
    return [] if space != widest(twin) else [end for end in space.args if end.is_finite and allows(twin, end)]


def _places(instance: ExactValues, assumption: sp.Basic, variables: list[sp.Expr]) -> Iterator[Twins]:
    axes = []
    for symbol in variables:
        space = _range(instance, assumption, symbol)
        inner = [place for place, _ in stretches(space, instance.steps or set())]
        axes.append(inner + _ends(instance, space, symbol))
    return (dict(zip(variables, places, strict=True)) for places in product(*axes))


def _holds_throughout(instance: ExactValues, assumption: sp.Basic, variables: list[sp.Expr]) -> bool:
    """By a proof that the formulas meet it."""
    if not isinstance(assumption, Relational):
        return False
    at, context = dict(instance.point), Context()
    for symbol in variables:
        var, at = bound(symbol, at)
        space = _range(instance, assumption, symbol)
        is_closed = not space.is_counting and _ends(instance, space, symbol)
        context = context.given(NonNegative(var if space.lo == 0 else -var) if is_closed else In(var, space))
    domain = SideReader(context)
    lhs, rhs = (domain.read(side, instance.filled(side, at, context)) for side in assumption.args)
    is_met = is_plain(lhs) and is_plain(rhs) and context.signs(lhs - rhs) <= SATISFYING[assumption.rel_op]
    return is_met and domain.doubt() is None
