"""Derivatives of a loss in a parameter, through held sums and integrals and the branches of a Piecewise.

The parameter may be an entry of an array, with symbols for its indices: one formula then serves all the entries.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

import sympy as sp
from sympy.logic.boolalg import Boolean

from ...derivation.model import extremes
from ...terms import Between, BothSides, Deriv, Int, Steps, free
from .landmarks import coefficients
from .lowering import derivative
from .nodes import Element, Energy, Node, Pick, Position, bound_variable, branches, call, choice

Conditions = frozenset[Boolean]  # on indices: a term of a derivative counts only where they all hold
Term = tuple[Conditions, sp.Expr]


def differentiate(expr: sp.Expr, parameter: sp.Symbol | Element) -> sp.Expr:
    terms = _terms(expr, parameter)
    if len(parameter.atoms(Position)) > 1:
        # Each term leaves log space alone, while its exponent still has fewer axes than the array.
        terms = {when: sp.Add(*(call("constant", t) for t in sp.Add.make_args(terms[when]))) for when in terms}
    return sp.Add(*(_only_where(when, value) for when, value in terms.items()))


def _only_where(conditions: Iterable[Boolean], value: sp.Expr) -> sp.Expr:
    return choice(sp.And(*conditions), value, sp.S.Zero)


@lru_cache(maxsize=1 << 14)
def _terms(expr: sp.Expr, parameter: sp.Symbol | Element) -> dict[Conditions, sp.Expr]:
    found = defaultdict(list)
    for when, value in _chain_rule(expr, parameter):
        if sp.false not in when:
            found[frozenset(one for one in when if not _always_holds(one))].append(value)
    return {when: total for when, values in found.items() if (total := sp.Add(*values)) != 0}


def _always_holds(condition: Boolean) -> bool:
    if not isinstance(condition, sp.Ge):
        return condition is sp.true
    ranges = {index: index.space for index in sp.ordered(condition.atoms(Position))}
    line = condition.lhs.is_polynomial() and not condition.has(Node)
    return bool(line and all(least.is_nonnegative for least in extremes(condition.lhs, ranges, -1)))


def _chain_rule(expr: sp.Expr, parameter: sp.Symbol | Element) -> Iterator[Term]:
    symbol = parameter.args[0] if isinstance(parameter, Element) else parameter
    if symbol not in free(expr):
        return
    if expr == symbol or (isinstance(expr, Element) and expr.args[0] == symbol):
        yield _coincide(expr, parameter), sp.S.One
    elif isinstance(expr, sp.Piecewise | Pick):
        values = expr.args[1:] if isinstance(expr, Pick) else [value for value, _ in expr.args]
        terms = [_terms(value, parameter) for value in values]
        for when in {when: None for some in terms for when in some}:
            slopes = [some.get(when, sp.S.Zero) for some in terms]
            pieces = ((slope, condition) for slope, (_, condition) in zip(slopes, branches(expr), strict=True))
            yield when, Pick(expr.args[0], *slopes) if isinstance(expr, Pick) else sp.Piecewise(*pieces)
    elif isinstance(expr, Int):
        yield from (_summed(term, expr) for term in _terms(expr.body, parameter).items())
        for side, end in zip((-1, 1), expr.space.args, strict=True) if isinstance(expr.space, Between) else ():
            yield from ((when, side * expr.at(end) * slope) for when, slope in _terms(end, parameter).items())
    elif isinstance(expr, Energy | Deriv):
        yield frozenset(), derivative(expr, symbol) if symbol == parameter else _by_one_entry(expr, parameter)
    else:
        for k, part in enumerate(expr.args):
            if terms_of_part := _terms(part, parameter):
                partial = sp.S.One if expr.is_Add else _partial(expr, k)
                yield from ((when, partial * slope) for when, slope in terms_of_part.items())


def _coincide(entry: sp.Expr, other: sp.Expr) -> Conditions:
    return frozenset(sp.Eq(a - b, 0) for a, b in zip(entry.args[1:], other.args[1:], strict=True))


def _summed(term: Term, total: Int) -> Term:
    """Where an equation settles the index of a sum, only that term is left."""
    (when, value), var, space = term, total.var, total.space
    for equation in sp.ordered(one for one in when if isinstance(one, sp.Eq) and isinstance(space, Steps)):
        if (line := coefficients(equation.lhs, var)) is not None and line[1:] in ([1], [-1]):
            at = {var: -line[0] * line[1]}
            inside = {at[var] - space.lo >= 0, space.hi - at[var] >= 0}
            return frozenset({one.xreplace(at) for one in when} | inside), value.xreplace(at)
    own = {one for one in when if var in free(one)}
    return when - own, Int(_only_where(own, value), var, space)


def _by_one_entry(expr: sp.Expr, entry: Element) -> sp.Expr:
    t = bound_variable("t")
    moved = expr.replace(
        lambda part: isinstance(part, Element) and part.args[0] == entry.args[0],
        lambda part: choice(sp.And(*_coincide(part, entry)), t, part),
    )
    return Deriv(moved, t, BothSides, entry)


def _partial(expr: sp.Expr, k: int) -> sp.Expr:
    """The derivative in argument k."""
    argument, others = expr.args[k], expr.args[:k] + expr.args[k + 1 :]
    match expr:
        case sp.Mul():
            return sp.Mul(*others)
        case sp.Pow() if k == 0:
            return expr.exp * argument ** (expr.exp - 1)
        case sp.Pow():
            return sp.Piecewise((expr * sp.log(expr.base), sp.Ne(expr.base, 0)), (0, True))
        case sp.Abs():
            return sp.Piecewise((1, argument > 0), (-1, argument < 0), (0, True))
        case sp.Max() | sp.Min():
            order = sp.Gt if isinstance(expr, sp.Max) else sp.Lt
            return sp.Piecewise((1, sp.And(*(order(argument - other, 0) for other in others))), (0, True))
        case sp.floor() | sp.ceiling() | sp.sign():
            return sp.S.Zero
        case sp.Mod():
            return -sp.floor(expr.args[0] / argument) if k else sp.S.One
        case sp.besseli() if expr.args[0] == 1:
            return sp.Piecewise((sp.besseli(0, argument) - expr / argument, sp.Ne(argument, 0)), (sp.S.Half, True))
    return expr.fdiff(k + 1)
