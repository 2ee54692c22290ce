"""The kernel takes no Piecewise, delta or derivative of sympy's: to it, each is an arbitrary function."""

from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import ProofError
from ..kernel.definedness import admit
from ..kernel.functions import DOMAINS
from ..terms import Deriv, Int, free

_OPEN = sp.Add, sp.Mul, sp.Pow, sp.log, AppliedUndef, *DOMAINS


class Masks:
    def __init__(self) -> None:
        self._calls: dict[Any, Any] = {}
        self._meanings: dict[Any, tuple[tuple[Any, ...], Any]] = {}

    def on(self, term: Any) -> Any:
        """The term, with each part that the kernel refuses as a function of that part's symbols."""
        if _is_admitted(term):
            return term
        if isinstance(term, _OPEN):
            return term.func(*map(self.on, term.args))
        is_open = isinstance(term, Int | Deriv) and all(map(_is_admitted, term.outside))
        if is_open and _is_admitted(inside := term._bind(self.on(term.body), term.var, *term.outside)):
            return inside
        if term not in self._calls:
            symbols = tuple(symbol for symbol in sp.ordered(free(term)) if _is_admitted(symbol))
            function = sp.Function(f"F_{len(self._calls) + 1}", real=True, _twin=sp.Dummy())
            self._calls[term], self._meanings[function] = function(*symbols or [0]), (symbols, term)
        return self._calls[term]

    def off(self, term: Any) -> Any:
        if not self._meanings or not any(call.func in self._meanings for call in term.atoms(AppliedUndef)):
            return term
        parts = [self.off(part) for part in term.args]
        if term.func not in self._meanings:
            return term.func(*parts)
        symbols, meaning = self._meanings[term.func]
        return meaning.xreplace(dict(zip(symbols, parts, strict=False)))

    def hides(self, term: Any) -> bool:
        return any(call.func in self._meanings for call in term.atoms(AppliedUndef))


def _is_admitted(term: Any) -> bool:
    try:
        admit(term)
    except ProofError:
        return False
    return True
