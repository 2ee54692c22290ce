"""From what users write in sympy to the terms that the searches know, with more rewriting than the gate allows."""

from collections.abc import Iterator
from functools import partial, reduce

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import terms
from ...analysis.synonyms import SYNONYMS
from ...errors import Inconclusive
from ...kernel.functions import SMOOTH
from ...kernel.integration import binders_in
from ...limits import CHECK_SHORT_SUM, MAX_WRITTEN_OUT
from ...terms import Binder, Proposition, free
from ..question import Twins, arguments, head
from ..translation import HELD, Node, as_goal, as_steps, clauses, held, outermost, shadowed


def translated(expr: sp.Basic, twins: Twins, is_inside: bool = False) -> sp.Basic:
    """It has the typed term's value wherever that has one, but may have a value where that has none."""
    if expr in twins or not (expr.args or isinstance(expr, AppliedUndef)):
        return twins.get(expr, expr)
    if isinstance(expr, HELD):
        term = held(expr, twins, translated_inside)
        return _differentiated(term) if is_inside and isinstance(expr, sp.Derivative) else term
    if steps := as_steps(expr):
        return steps
    node, typed = parts_of(expr, twins, is_inside)
    parts = [translated(part, under, is_inside) for part, under in typed]
    term = with_bars(node, parts) if is_open_choice(expr) else SYNONYMS.get(node, node)(*parts)
    is_call = isinstance(expr, AppliedUndef | sp.Indexed)
    if not is_call and not frozenset().union(*map(binders_in, parts)) <= binders_in(term):
        raise Inconclusive("two inner integrals cancel, and it is not known that they converge")
    return term


translated_inside = partial(translated, is_inside=True)


def is_open_choice(expr: sp.Basic) -> bool:
    """Whether it is the greater or the lesser of terms in an arbitrary function. No facts choose between those."""
    return isinstance(expr, sp.Min | sp.Max) and expr.has(AppliedUndef)


def with_bars(node: Node, parts: list[sp.Expr]) -> sp.Expr:
    """The greatest or the least of the parts, by absolute values."""
    way = 1 if node is sp.Max else -1
    return reduce(lambda first, second: (first + second + way * sp.Abs(first - second)) / 2, parts)


def parts_of(expr: sp.Basic, twins: Twins, is_inside: bool = False) -> tuple[Node, list[tuple[sp.Basic, Twins]]]:
    """What a typed node applies, and to which parts, each with the twins to read it under."""
    if isinstance(expr, sp.Product):
        return sp.Mul, factors(expr, twins)
    if isinstance(expr, terms.Named):
        return sp.Add, [(expr.body, twins)]
    if isinstance(expr, sp.Subs):
        points = (translated(point, twins, is_inside) for point in expr.point)
        return sp.Add, [(expr.expr, shadowed(twins, dict(zip(expr.variables, points, strict=True))))]
    if isinstance(expr, AppliedUndef | sp.Indexed):
        return twins.get(head(expr), expr.func), [(part, twins) for part in arguments(expr)]
    return expr.func, [(part, twins) for part in expr.args]


def factors(product: sp.Product | sp.Sum, twins: Twins) -> list[tuple[sp.Expr, Twins]]:
    """Or the terms of a short sum."""
    body, var, *ends = outermost(product)
    lo, hi = (translated_inside(end, twins) for end in ends)
    if not (lo.is_Integer and hi.is_Integer and -1 <= hi - lo < MAX_WRITTEN_OUT):
        raise Inconclusive("a product is understood only over a short range of numbers: check its logarithm, a Sum")
    return [(body, shadowed(twins, {var: sp.Integer(n)})) for n in range(lo, hi + 1)]


def is_short_sum(expr: sp.Basic) -> bool:
    """Whether it has a few terms, which hold no other sum or integral."""
    if not isinstance(expr, sp.Sum) or len(expr.limits) > 1 or expr.function.has(*HELD):
        return False
    _, _, lo, hi = outermost(expr)
    return bool(lo.is_Integer and hi.is_Integer and 0 <= hi - lo < CHECK_SHORT_SUM)


def _differentiated(local: terms.Deriv) -> sp.Expr:
    body, var, _, point = local.args
    is_movable = not body.has(AppliedUndef) or (point.is_Symbol and point not in free(body))
    return body.diff(var).xreplace({var: point}) if is_movable and _is_smooth(body, var) else local


def _is_smooth(term: sp.Basic, var: sp.Symbol) -> bool:
    """Whether the chain rule gives its derivative, wherever each of its parts is strictly inside its domain."""
    if var not in free(term) or term == var or isinstance(term, sp.Derivative):
        return not term.has(Binder)
    is_known = type(term) in SMOOTH and var not in free(sp.Tuple(*term.args[:-1]))
    is_plain = term.is_Add or term.is_Mul or term.is_Pow or isinstance(term, AppliedUndef)
    return (is_known or is_plain) and all(_is_smooth(part, var) for part in term.args)


def held_terms(expr: sp.Basic, twins: Twins) -> Iterator[Binder]:
    """The integrals, sums, derivatives and limits of a typed term that no other encloses, before any cancel."""
    if isinstance(expr, HELD):
        yield from sp.ordered(binders_in(translated(expr, twins)))
        return
    points = [(point, twins) for point in expr.point] if isinstance(expr, sp.Subs) else []
    for part, under in parts_of(expr, twins)[1] + points:
        yield from held_terms(part, under)


def alternatives(assumption: sp.Basic, twins: Twins) -> list[list[Proposition]]:
    """Lists of facts, one of which holds when the assumption does. They lack what is plainly true."""
    if isinstance(assumption, Proposition):
        return [[translated(assumption, twins)]]
    cases = []
    for clause in clauses(assumption):
        relations = [one.func(*(translated(side, twins) for side in one.args)) for one in clause]
        facts = (as_goal(one.lhs, one.rel_op, one.rhs) for one in relations if one.args)
        if sp.false not in relations:
            cases.append([fact for fact in facts if fact.args[0].as_coeff_Add()[0] is not sp.oo])
    return cases
