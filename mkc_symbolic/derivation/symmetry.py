"""Parts of a large model that differ only in the names of their symbols are derived once."""

from collections.abc import Callable

import sympy as sp

from ..terms import free
from .chain import Chain
from .factors import Factors
from .work import Work

_FEW_VARIABLES = 4  # a model this small has every part written out in its derivation
_RENAMED = "the same steps give the loss of each part that differs from an earlier one only in the names of its symbols"


def once(derive: Callable[[], Chain], local: Factors, action: sp.Basic, work: Work) -> Chain:
    """``derive()``, or an earlier result renamed. ``action`` is a term that says all that the operator does here."""
    if len(work.problem.spaces) <= _FEW_VARIABLES or work.at_data:
        return derive()
    part = sp.Tuple(local.density, action, *(sp.Tuple(*pair) for pair in local.spaces.items()))
    constants = sorted(free(part) - local.spaces.keys(), key=lambda symbol: (len(symbol.name), symbol.name))
    restricted = free(sp.Tuple(*local.where))
    symbols = [symbol for symbol in (*local.spaces, *constants) if symbol not in restricted]
    places = {symbol: sp.Symbol(f"\0{n}", **symbol.assumptions0) for n, symbol in enumerate(symbols)}
    roles = tuple((work.twins.depends(symbol), local.periods.get(symbol)) for symbol in symbols)
    key = part.xreplace(places), roles, local.where
    if key in work.derived:
        chain, earlier = work.derived[key]
        work.journal.reads(_RENAMED)
        return chain.renamed(lambda term: term.xreplace(dict(zip(earlier, symbols, strict=True))))
    chain = derive()
    needs = [*work.journal.where, *(one.statement for one in work.journal.conditions if one.statement is not None)]
    if all(free(need).isdisjoint(symbols) for need in needs):  # or each part has conditions of its own to record
        work.derived[key] = chain, symbols
    return chain
