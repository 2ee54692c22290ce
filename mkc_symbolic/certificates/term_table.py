"""The table of a certificate's terms, in which each distinct node stands once, after its parts."""

from collections.abc import Hashable
from typing import TypeAlias

import sympy as sp
from sympy.core.function import AppliedUndef

from ..kernel.evident import declares, signs
from ..terms import AlmostAll, Along, Binder, ForAll, Space

Node: TypeAlias = list[str | int]
_TAGS = {sp.Add: "sum", sp.Mul: "product", sp.Pow: "power", AlmostAll: "almost_all", ForAll: "for_all"}
_CONSTANTS = {sp.S.Infinity: "oo", sp.S.NegativeInfinity: "-oo"}


def tag(kind: type) -> str:
    return _TAGS.get(kind, kind.__name__.lower())


class TermTable:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._places: dict[sp.Basic, int] = {}
        self._names: dict[Hashable, str] = {}
        self._taken: set[str] = set()

    def place(self, term: sp.Basic) -> int:
        if term not in self._places:
            self.nodes.append(self._node(term))
            self._places[term] = len(self.nodes) - 1
        return self._places[term]

    def _name(self, owner: Hashable, wanted: str) -> str:
        """sympy tells apart what shares a name, and a reader must too."""
        if owner not in self._names:
            name = "".join(letter if letter.isalnum() or letter == "'" else "_" for letter in wanted).lstrip("_'")[:40]
            name = name if name[:1].isalpha() else f"v{name}"
            while name in self._taken:
                name += "'"
            self._taken.add(name)
            self._names[owner] = name
        return self._names[owner]

    def _node(self, term: sp.Basic) -> Node:
        if term.is_Rational:
            return (
                ["number", hex(term.p), hex(term.q)] if max(abs(term.p), term.q) >> 53 else ["number", term.p, term.q]
            )
        if term in _CONSTANTS or isinstance(term, sp.NumberSymbol):
            return ["constant", _CONSTANTS.get(term, str(term))]
        if term.is_Symbol:
            allowed = "".join("-0+"[sign + 1] for sign in sorted(signs(term)))
            kind = next((fact for fact in ("even", "odd", "integer") if declares(term, fact)), "real")
            return ["symbol", self._name(term, term.name), kind, allowed]
        if isinstance(term, AppliedUndef):
            return ["apply", self._name((term.func, len(term.args)), term.name), *map(self.place, term.args)]
        if isinstance(term, Space):
            return [
                "space",
                self._name((Space, term.name, len(term.indices)), term.name),
                *map(self.place, term.indices),
            ]
        if isinstance(term, Along):
            return ["along", term.side]
        if isinstance(term, Binder):
            return [tag(type(term)), *map(self.place, (term.var, term.body, *term.outside))]
        return [tag(type(term)), *map(self.place, term.args)]
