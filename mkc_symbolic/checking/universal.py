"""The ranges of the symbols in an assumption that holds "for all x"."""

from typing import Any

import sympy as sp

from ..densities.supports import space_of
from ..errors import Inconclusive
from ..terms import Between, Line, Steps
from .question import Question, arguments, head
from .ranges import lies_in


def universal_ranges(question: Question, assumption: sp.Basic) -> dict[sp.Expr, Any]:
    """Each ranges over what its declaration allows, within the support of any density that takes it.

    The ends of an interval are left out, and so is whatever else is not exactly a space: a proof may use less than was
    assumed. A witness is tested on ``widest``.
    """
    ranges = {}
    for symbol in question.quantified(assumption):
        spaces = [_declared(question.twins[symbol]), *supports_of(question, assumption, symbol)]
        least = next((one for one in spaces if all(lies_in(one, other) for other in spaces)), None)
        if least is None:
            raise Inconclusive(f"the range of {symbol} in the assumption {assumption} is not one interval")
        ranges[symbol] = least
    return ranges


def supports_of(question: Question, assumption: sp.Basic, symbol: sp.Expr) -> list[Any]:
    found = []
    for call in question.calls(assumption):
        if signature := question.unknowns[question.twins[head(call)]].signature:
            pairs = zip(arguments(call), signature.outputs + signature.given, strict=True)
            found += [space_of(support).xreplace(question.twins) for one, (_, support) in pairs if one == symbol]
    return found


def widest(symbol: sp.Symbol) -> Any:
    """A space that holds every value that the symbol allows, but perhaps for its ends."""
    lo = int(bool(symbol.is_integer and symbol.is_positive)) if symbol.is_nonnegative else -sp.oo
    hi = -int(bool(symbol.is_integer and symbol.is_negative)) if symbol.is_nonpositive else sp.oo
    return (Steps if symbol.is_integer else Between)(lo, hi)


def _declared(symbol: sp.Symbol) -> Any:
    signs = [
        fact
        for fact in ("integer", "positive", "negative", "nonnegative", "nonpositive")
        if getattr(symbol, f"is_{fact}")
    ]
    if symbol.assumptions0 != sp.Dummy(real=True, **dict.fromkeys(signs, True)).assumptions0:
        raise Inconclusive(f"an assumption for all {symbol} needs it to be real or an integer, with at most a sign")
    return widest(symbol) if signs else Line
