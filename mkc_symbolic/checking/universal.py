"""The ranges of the symbols in an assumption that holds "for all x". Trusted."""

import sympy as sp
from sympy.core.relational import Relational

from ..analysis.signs.zeros import linear_in
from ..errors import Inconclusive
from ..supports import space_of
from ..terms import Between, In, Line, MeasureSpace, Steps, free
from .question import Question, Twins, arguments, head
from .ranges import lies_in
from .translation import bound, literal


def universally(question: Question, assumption: sp.Basic) -> tuple[Twins, list[sp.Basic]]:
    """The twins under its quantifiers, and their variables and spaces in turn.

    Each ranges over what its declaration allows, within the support of any density that takes it.

    The ends of an interval are left out, and so is whatever else is not exactly a space: a proof may use less than was
    assumed. A witness is tested on ``widest``.
    """
    twins, binders = question.twins, []
    for symbol in question.quantified(assumption):
        spaces = [_declared(question.twins[symbol]), *supports_of(question, assumption, symbol)]
        spaces += _restricted(question, symbol)
        least = next((one for one in spaces if all(lies_in(one, other) for other in spaces)), None)
        if least is None:
            raise Inconclusive(f"the range of {symbol} in the assumption {assumption} is not one interval")
        var, twins = bound(symbol, twins)
        binders += [var, least]
    return twins, binders


def _restricted(question: Question, symbol: sp.Expr) -> list[MeasureSpace]:
    """Beside x > 0, the assumption f(x) > 0 may be meant for those x alone, so a proof takes it for no others."""
    tests = [one for one in question.assumptions if symbol in free(one) - {*question.quantified(one)}]
    if not tests:
        return []
    if len(tests) == 1 and isinstance(tests[0], In) and tests[0].term == symbol:
        return [literal(tests[0].space, question.twins)]
    twin, plain = question.twins[symbol], sp.Dummy(real=True)
    gaps = [(one.lhs - one.rhs).xreplace({symbol: plain}) for one in tests if isinstance(one, Relational)]
    if len(gaps) == len(tests) and all(free(gap) == {plain} and linear_in(gap, plain) for gap in gaps):
        allowed = sp.Intersection(*(one.func(gap, 0).as_set() for one, gap in zip(tests, gaps, strict=True)))
        allowed &= sp.Interval(*widest(twin).args)
        allowed &= sp.Integers if twin.is_integer else sp.Reals
        if isinstance(allowed, sp.Interval | sp.Range):
            return [space_of(allowed)]
    raise Inconclusive(f"the assumptions on {symbol} do not give one interval")


def supports_of(question: Question, assumption: sp.Basic, symbol: sp.Expr) -> list[MeasureSpace]:
    found = []
    for call in question.calls(assumption):
        if signature := question.unknowns[question.twins[head(call)]].signature:
            pairs = zip(arguments(call), signature.outputs + signature.given, strict=True)
            found += [space_of(support).xreplace(question.twins) for one, (_, support) in pairs if one == symbol]
    return found


def widest(symbol: sp.Symbol) -> MeasureSpace:
    """A space that holds every value that the symbol allows, but perhaps for its ends."""
    lo = int(bool(symbol.is_integer and symbol.is_positive)) if symbol.is_nonnegative else -sp.oo
    hi = -int(bool(symbol.is_integer and symbol.is_negative)) if symbol.is_nonpositive else sp.oo
    return (Steps if symbol.is_integer else Between)(lo, hi)


def _declared(symbol: sp.Symbol) -> MeasureSpace:
    signs = [
        fact
        for fact in ("integer", "positive", "negative", "nonnegative", "nonpositive")
        if getattr(symbol, f"is_{fact}")
    ]
    if symbol.assumptions0 != sp.Dummy(real=True, **dict.fromkeys(signs, True)).assumptions0:
        raise Inconclusive(f"an assumption for all {symbol} needs it to be real or an integer, with at most a sign")
    return widest(symbol) if signs else Line
