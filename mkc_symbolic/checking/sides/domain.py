"""What a typed term needs in order to have a value. Each node is asked before sympy, or a choice, can cancel it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias, TypeGuard

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational
from sympy.logic.boolalg import BooleanFunction

from ...analysis import signs
from ...analysis.context import Context
from ...analysis.signs.zeros import is_admitted
from ...analysis.switches import SWITCHES
from ...analysis.synonyms import SYNONYMS
from ...kernel.definedness import own_conditions, vanishing_base
from ...kernel.functions import DOMAINS
from ...kernel.integration import binders_in, has_value
from ...terms import (
    AlmostAll,
    Binder,
    Deriv,
    Int,
    Lim,
    MeasureSpace,
    Named,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    free,
)
from ..question import Twins
from ..translation import HELD, approach, bound, membership, ranges, shadowed
from .extended import way_of, with_infinities
from .rewriting import factors, is_open_choice, is_short_sum, parts_of, translated, translated_inside, with_bars
from .series import alternating_powers
from .values import chosen, neighbourhoods, open_choices

Reading: TypeAlias = sp.Basic | None  # a term of the kernel; or oo, -oo, nan, or None if that is not known
Needs = dict[Proposition, sp.Basic]  # each condition, with the typed part that asks for it
NEVER = Positive(0)
_TOTAL = sp.Add, sp.Mul, sp.re, sp.im, sp.conjugate, sp.frac, BooleanFunction, *SWITCHES


class SideReader:
    """Reads typed terms where some facts hold, and gathers their ``needs``.

    ``open`` has the choices that the facts do not make. Every branch of these is asked to have a value.
    ``outermost`` gives the value of each integral, sum, derivative or limit that no other encloses; but if it
    ``writes_out``, a short sum is read term by term.
    """

    def __init__(
        self, context: Context, outermost: Callable[[Binder], Reading] | None = None, writes_out: bool = False
    ) -> None:
        self.context, self.outermost, self.writes_out = context, outermost, writes_out
        self.needs: Needs = {}
        self.open: list[sp.Basic] = []
        self.void: sp.Basic | None = None  # a part that was found to have no value

    def read(self, expr: sp.Basic, twins: Twins, zeros: frozenset[sp.Expr] = frozenset()) -> Reading:
        """The term in the kernel's language, with its choices made.

        ``zeros`` are the factors that would absorb a logarithm of zero here.
        """
        if expr in twins or not (expr.args or isinstance(expr, AppliedUndef)):
            return self._void(expr) if expr is sp.zoo else twins.get(expr, expr)
        if self.writes_out and is_short_sum(expr):
            return self._applied(expr, sp.Add, [self.read(*term) for term in factors(expr, twins)])
        if isinstance(expr, HELD):
            return self._held(expr, twins)
        if isinstance(expr, sp.Subs) and not all(is_plain(self.read(point, twins)) for point in expr.point):
            return None
        if isinstance(expr, sp.Contains):
            return self.read(membership(*expr.args), twins)
        if isinstance(expr, sp.Piecewise):
            return self._branch(expr, twins, zeros)
        if isinstance(expr, sp.And | sp.Or) and (decided := self._decided(expr, twins)) is not None:
            return decided
        if type(expr) is sp.log and (absorbed := absorbed_factors(expr, zeros)):
            return self._absorbed_logarithm(expr, absorbed, twins)
        node, parts = parts_of(expr, twins, self.outermost is None)
        return self._applied(expr, node, [self.read(*part, cofactors(expr, zeros)) for part in parts])

    def doubt(self, effort: int = signs.FULL_EFFORT) -> sp.Basic | None:
        """A typed part that is not shown to have a value."""
        return next((part for need, part in self.needs.items() if not signs.prove(need, self.context, effort)), None)

    def sign(self, term: sp.Expr) -> int | None:
        if len(possible := self.context.signs(term)) == 1:
            return min(possible)
        self.open.append(sp.sign(term, evaluate=False))
        return None

    def _void(self, expr: sp.Basic) -> sp.Expr:
        self.void = self.needs[NEVER] = expr
        return sp.nan

    def _need(self, expr: sp.Basic, *conditions: Proposition) -> None:
        for condition in conditions:
            is_evident = condition.args[0].is_Rational and condition.args[0] > 0
            if not is_evident:
                self.needs.setdefault(condition, expr)

    def _applied(self, expr: sp.Basic, node: sp.FunctionClass, parts: list[sp.Basic]) -> Reading:
        if any(part is sp.nan for part in parts):
            return sp.nan
        if any(part is None for part in parts):
            return None
        if any(map(way_of, parts)):
            term = with_infinities(node, parts, self.sign) if isinstance(node, type) else None
            return self._void(expr) if term is sp.nan else term
        if is_open_choice(expr) and self.outermost is None:
            return with_bars(node, parts)
        if node in SYNONYMS and (found := self._synonym(expr, node, parts)) is not None:
            return found
        self._need(expr, *self._conditions(expr, node, parts))
        if node in (sp.Pow, sp.log) and parts[0] == 0 and (node is sp.log or parts[1].is_negative):
            return self._void(expr)
        try:
            term = node(*parts)
        except (TypeError, ValueError, ZeroDivisionError):  # such as a comparison with a number that is not real
            return self._void(expr)
        if term is sp.zoo or term is sp.nan or way_of(term):
            return self._void(expr)
        return self._chosen(expr, term) if isinstance(node, type) and issubclass(node, SWITCHES) else term

    def _synonym(self, expr: sp.Basic, node: sp.FunctionClass, parts: list[sp.Expr]) -> Reading:
        slots = {part if part.is_Integer else sp.Dummy(real=part.is_real): part for part in parts}
        definition = SYNONYMS[node](*(slots if len(slots) == len(parts) else parts))
        if definition.has(node):
            return None
        inner = SideReader(self.context)
        term = inner.read(definition, {slot: part for slot, part in slots.items() if slot.is_Dummy})
        self._need(expr, *inner.needs)
        self.open += inner.open
        return self._void(expr) if term is sp.nan else term

    def _conditions(self, expr: sp.Basic, node: sp.FunctionClass, parts: list[sp.Expr]) -> list[Proposition]:
        if node is sp.Pow and not parts[1].is_Rational:
            base, exponent = parts
            if self.context.is_integer(exponent):
                return [] if signs.prove(NonNegative(exponent), self.context, 0) else [NonZero(base)]
            return [(NonNegative if signs.prove(Positive(exponent), self.context, 0) else Positive)(base)]
        if node in (sp.Pow, sp.log, *DOMAINS):
            return own_conditions(sp.Basic.__new__(node, *parts))
        if node is sp.Mod:
            return [NonZero(parts[1])]
        is_total = isinstance(expr, AppliedUndef | sp.Indexed) or issubclass(node, _TOTAL)
        return [] if is_total else [NEVER]

    def _chosen(self, expr: sp.Basic, switch: sp.Basic) -> sp.Basic:
        if isinstance(expr, sp.Abs) and self.outermost is None:
            return switch
        if switch.has(Binder):  # a choice would hide that the inner integral may diverge
            self._need(expr, NEVER)
            return switch
        self.open += open_choices(term := chosen(switch, self.context))
        return term

    def _decided(self, junction: BooleanFunction, twins: Twins) -> sp.Basic | None:
        """One part that decides a junction spares the others, as in (x > 0) & (log(x) > 1)."""
        for part in junction.args:
            alone = SideReader(self.context, self.outermost, self.writes_out)
            if alone.read(part, twins) is junction.zero and alone.doubt(1) is None:
                return junction.zero
        return None

    def _branch(self, expr: sp.Piecewise, twins: Twins, zeros: frozenset[sp.Expr]) -> Reading:
        pairs = []
        for branch, condition in expr.args:
            truth = self.read(condition, twins)
            if truth is None or truth is sp.nan:
                return None if pairs else truth
            if truth is not sp.false:
                pairs.append((self.read(branch, twins, zeros), truth))
            if truth is sp.true:
                break
        else:
            pairs.append((self._void(expr), sp.true))
        if len(pairs) > 1 and not all(is_plain(term) for term, _ in pairs):
            return None
        return sp.Piecewise(*pairs) if len(pairs) > 1 else pairs[0][0]

    def _absorbed_logarithm(self, expr: sp.log, absorbed: list[sp.Expr], twins: Twins) -> Reading:
        parts = {part: self.read(part, twins) for part in sp.Mul.make_args(expr.args[0])}
        if not all(map(is_plain, parts.values())):
            return self._applied(expr, sp.log, [self._applied(expr, sp.Mul, list(parts.values()))])
        self._need(expr, *(NonNegative(parts[part]) for part in absorbed))
        self._need(expr, Positive(sp.Mul(*(term for part, term in parts.items() if part not in absorbed))))
        whole = sp.Mul(*parts.values())
        return sp.S.Zero if whole == 0 else sp.log(whole)

    def _held(self, expr: sp.Expr, twins: Twins) -> Reading:
        is_inside = self.outermost is None
        term = translated(expr, twins, is_inside)
        binders = list(sp.ordered(binders_in(term)))
        if self.outermost is None:
            self._inside(expr, twins, term)
            self._need(expr, *map(has_value, binders))
            return term
        values = {binder: self.outermost(binder) for binder in binders}
        self.needs |= lost_needs(expr, twins, binders, self.context)
        shares = (part.as_coeff_Mul() for part in sp.Add.make_args(term))
        return self._applied(expr, sp.Add, [self._applied(expr, sp.Mul, [way, values[one]]) for way, one in shares])

    def _inside(self, expr: sp.Expr, twins: Twins, term: sp.Expr) -> None:
        """Gather the needs of the parts of a held term, which translates to ``term``."""
        if isinstance(expr, sp.Integral | sp.Sum | Int):
            body, var, spaces = ranges(expr, twins, translated_inside)
            for end in expr.space.args if isinstance(expr, Int) else expr.limits[-1][1:]:
                self.read(end, twins)
            for space in spaces:
                self._over(body, var, space, twins)
            return
        body, var, _, point = approach(expr)
        self.read(point, twins)
        if not isinstance(term, Deriv | Lim):
            self.needs |= self._strictly_at(body, var, translated_inside(point, twins), twins)
        elif not self._holds_near(body, var, twins, term):
            self._need(expr, NEVER)

    def _over(self, body: sp.Expr, var: sp.Expr, space: MeasureSpace, twins: Twins, may_cut: bool = True) -> None:
        if space.is_counting and len(set(space.args)) == 1:
            self.read(body, shadowed(twins, {var: space.args[0]}))
            return
        plain, under = bound(var, twins)
        inner = SideReader(self.context.inside((plain, space)))
        if inner.read(body, under) is None and not inner.open:
            inner._need(body, NEVER)
        choices = [one for one in dict.fromkeys(inner.open) if plain in free(one)]
        self.open += [one for one in inner.open if plain not in free(one)]
        if inner.needs and choices and may_cut:
            marks = (sp.Piecewise((1, one), (0, True)) if isinstance(one, Relational) else one for one in choices)
            pieces = signs.pieces(sp.Add(*(sp.Dummy(real=True) * mark for mark in marks)), plain, space, self.context)
            for piece, _ in pieces or [(space, None)]:
                self._over(body, var, piece, twins, may_cut=bool(pieces) and piece != space)
            return
        for need, part in inner.needs.items():
            self.needs.setdefault(AlmostAll(plain, space, need), part)

    def _strictly_at(self, body: sp.Expr, var: sp.Expr, point: sp.Expr, twins: Twins) -> Needs:
        """The needs of a smooth body for a derivative at the point."""
        plain, under = bound(var, twins)
        inner = SideReader(self.context)
        inner.read(body, under)
        return {_strict(need, plain).xreplace({plain: point}): part for need, part in inner.needs.items()}

    def _holds_near(self, body: sp.Expr, var: sp.Expr, twins: Twins, local: Deriv | Lim) -> bool:
        """Whether what the kernel will not ask of the body holds near the point; for a derivative, at it too."""
        plain, under = bound(var, twins)

        def lost(context: Context, point: sp.Expr) -> Iterator[Proposition]:
            typed, kept = SideReader(context), SideReader(context)
            typed.read(body, shadowed(under, {var: point}))
            if is_admitted(local):
                kept.read(local.body, shadowed(_identity(local, *context, point), {local.var: point}))
            inner = map(has_value, binders_in(local.at(point)))  # each is given its value by itself
            return iter(typed.needs.keys() - kept.needs.keys() - set(inner))

        def holds(context: Context, point: sp.Expr) -> bool:
            return all(signs.prove(need, context) for need in lost(context, point))

        if next(lost(self.context, plain), None) is None:
            return True
        side = getattr(local.direction, "side", 0)
        around = (
            any(
                holds(self.context.inside((plain, space)), plain)
                for space in neighbourhoods(local.point, way, self.context)
            )
            for way in ([side] if side or local.point.is_infinite else [1, -1])
        )
        return all(around) and (isinstance(local, Lim) or holds(self.context, local.point))


def lost_needs(expr: sp.Expr, twins: Twins, kept_by: list[Binder], context: Context) -> Needs:
    """The needs of the parts of a typed held term, less those that the kernel will ask of what stands for it."""
    typed, kept = SideReader(context), SideReader(context)
    typed._inside(expr, twins, translated(expr, twins))
    for held in kept_by if typed.needs else ():
        if is_admitted(held) and not (isinstance(held, Int) and alternating_powers(held, context)):
            kept._inside(held, _identity(held, *context), held)
    kept.needs.pop(NEVER, None)
    return {need: part for need, part in typed.needs.items() if need not in kept.needs}


def cancelled_needs(expr: sp.Basic, twins: Twins, context: Context) -> Needs:
    """The needs of a typed term that its translation no longer has."""
    typed, kept, term = SideReader(context), SideReader(context), translated_inside(expr, twins)
    typed.read(expr, twins)
    kept.read(term, _identity(term, *context))
    return {need: part for need, part in typed.needs.items() if need not in kept.needs}


def is_plain(term: Reading) -> TypeGuard[sp.Basic]:
    """Whether what was read is known, and is neither infinite nor void."""
    return term is not None and term is not sp.nan and not way_of(term)


def _identity(*terms: sp.Basic) -> Twins:
    return {symbol: symbol for term in terms for symbol in free(term)}


def _strict(need: Proposition, var: sp.Symbol) -> Proposition:
    return Positive(need.term) if isinstance(need, NonNegative) and var in free(need) else need


def cofactors(expr: sp.Basic, zeros: frozenset[sp.Expr]) -> frozenset[sp.Expr]:
    """The factors that absorb a logarithm of zero in the parts of a node, if ``zeros`` do so at the node."""
    if expr.is_Mul:
        return zeros.union(vanishing_base(factor) for factor in expr.args if not factor.has(sp.log)) - {None}
    return (
        zeros
        if isinstance(expr, sp.Add | Named) or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0)
        else frozenset()
    )


def absorbed_factors(logarithm: sp.log, zeros: frozenset[sp.Expr]) -> list[sp.Expr]:
    return [factor for factor in sp.Mul.make_args(logarithm.args[0]) if vanishing_base(factor) in zeros]
