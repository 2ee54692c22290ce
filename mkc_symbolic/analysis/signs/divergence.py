"""Limits and integrals that may be infinite. The kernel's comparison of growth decides; its conditions are proved."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...errors import ProofError
from ...kernel.concrete.ends import Convergence, behaviour, limit_value
from ...kernel.definedness import obligations
from ...terms import (
    Along,
    Between,
    In,
    Int,
    Lim,
    MeasureSpace,
    NonNegative,
    NonZero,
    Points,
    Positive,
    Steps,
    free,
    fresh,
)
from ..switches import period_of, residue_classes, switch_term, switches
from .cutting import parts_between_zeros, resolved, smooth_pieces
from .prover import Prover
from .zeros import is_admitted

_INFINITE: dict[sp.Expr, Convergence] = {sp.oo: "+oo", -sp.oo: "-oo", sp.nan: "undefined", sp.zoo: "undefined"}


def one_sided_limit(term: sp.Expr, var: sp.Symbol, point: sp.Expr, side: int, context: Prover) -> sp.Expr | None:
    x = fresh(var.name, (free(term) - {var}).union(free(point), *map(free, context.facts)))
    term = resolved(term.xreplace({var: x}), context)
    while open_switches := [one for one in switches(term) if x in free(one) and not isinstance(one, sp.Abs)]:
        switch = open_switches[0]
        if isinstance(switch, sp.floor | sp.ceiling):
            return None
        # A term keeps one sign near the point if its ratio to its absolute value tends to that sign.
        level = switch_term(switch)
        way = one_sided_limit(level / sp.Abs(level), x, point, side, context)
        if way not in (1, -1) or (simpler := resolved(term, context.given(Positive(way * level)))) == term:
            return None
        term = simpler
    value, conditions = limit_value(Lim(term, x, Along(side), point), context.sign)
    return value if context.holds(*conditions) else None


def combined(outcomes: list[Convergence | None]) -> Convergence | None:
    infinite = set(outcomes) - {"finite", None}
    if "undefined" in infinite or len(infinite) == 2:
        return "undefined"
    return None if None in outcomes else next(iter(infinite), "finite")


def integral_behaviour(integral: Int, context: Prover) -> Convergence | None:
    var = fresh(integral.var.name, free(integral).union(*map(free, context.facts)))
    body, space = integral.at(var), integral.space
    period = period_of(body, var) if isinstance(space, Steps) else None
    if period and (classes := residue_classes(body, var, space, period)):  # such as the even and the odd terms
        return combined([integral_behaviour(Int(term, var, part), context) for part, term in classes])
    try:
        pieces = smooth_pieces(body, var, space, context)
    except ProofError:
        pieces = [(space, body)]
    outcomes = []
    for piece, term in pieces:
        if isinstance(piece, Points) or not is_admitted(term):
            outcomes.append(_constant(term, var, piece, context))
            continue
        needed = sorted((condition.term for condition in obligations(term)), key=sp.default_sort_key)
        outcomes += [_smooth(term, var, part, context) for part in parts_between_zeros(needed, var, piece, context)]
    return combined(outcomes)


def _constant(term: sp.Expr, var: sp.Symbol, space: MeasureSpace, context: Prover) -> Convergence | None:
    if term in _INFINITE and (isinstance(space, Points) or _is_inhabited(space, context)):
        return _INFINITE[term]
    return "finite" if is_admitted(term) and context.holds(*obligations(term)) else None


def _is_inhabited(space: MeasureSpace, context: Prover) -> bool:
    size = space.hi - space.lo
    return bool(size.has(sp.oo) or context.holds((NonNegative if space.is_counting else Positive)(size)))


def _smooth(term: sp.Expr, var: sp.Symbol, space: Between | Steps, context: Prover) -> Convergence | None:
    inside = context.given(In(var, space))
    if space.is_counting and space.lo == space.hi:
        value = term.xreplace({var: space.lo})
        if not (value.has(sp.nan) and term.has(sp.log)):  # 0 * log(0) is left to the kernel's convention
            return "undefined" if value.has(sp.nan, sp.zoo) else _constant(value, var, space, context)
    for condition in obligations(term):
        if isinstance(condition, Positive | NonNegative | NonZero) and not inside.holds(condition):
            return "undefined" if _leaves_the_reals(term, condition, inside) and _is_inhabited(space, context) else None
    try:
        outcome, conditions = behaviour(Int(term, var, space), context.sign)
    except ProofError:
        return None
    return outcome if context.holds(*conditions) else None


def _leaves_the_reals(term: sp.Expr, condition: Boolean, inside: Prover) -> bool:
    """Whether the condition is that of a logarithm or a root whose argument is negative throughout."""
    roots = [power for power in term.atoms(sp.Pow) if power.exp.is_Rational and not power.exp.is_Integer]
    is_argument = any(node.args[0] == condition.term for node in (*term.atoms(sp.log), *roots))
    return is_argument and inside.holds(Positive(-condition.term))
