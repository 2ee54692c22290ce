"""The symbols of what users write in sympy, and putting values for them."""

from collections.abc import Mapping
from typing import Any

import sympy as sp
from sympy.printing.printer import Printer

from .notation.sums import unrolled as unrolled
from .terms import Binder


def unknowns(*terms: sp.Basic) -> set[sp.Expr]:
    """The free symbols, where ``J[1, 2]`` counts as one, and ``J[i]`` for a symbolic i counts as its base ``J``."""
    found: set[Any] = set()
    for term in terms:
        symbols = set(term.free_symbols)
        indexed = term.atoms(sp.Indexed)
        bases = term.atoms(sp.IndexedBase)
        found |= symbols - indexed - bases - {base.label for base in bases}
        found |= {entry if all(index.is_Integer for index in entry.indices) else entry.base for entry in indexed}
        found |= bases - {entry.base for entry in indexed}
    return found


def renamed(term: sp.Basic, rule: Mapping[sp.Expr, sp.Expr]) -> sp.Basic:
    """Replace free symbols at once, leaving alone those that an integral or a sum binds."""
    if not rule:
        return term
    if isinstance(term, Binder) or not term.has(sp.Integral, sp.Sum, sp.Product):
        return term.xreplace(rule)
    return term.subs(rule, simultaneous=True)


class Replaced(sp.Expr):
    """``Replaced(x, i, value)``: the vector x with ``value`` at index i, as the argument of an undefined energy."""

    is_commutative = True

    def __new__(cls, vector: sp.Basic, index: sp.Expr | int, value: sp.Expr | int) -> "Replaced":
        return sp.Expr.__new__(cls, vector, sp.sympify(index, strict=True), sp.sympify(value, strict=True))

    def _sympystr(self, printer: Printer) -> str:
        vector, index, value = map(printer._print, self.args)
        return f"({vector} with [{index}] = {value})"

    def _latex(self, printer: Printer) -> str:
        vector, index, value = map(printer._print, self.args)
        return rf"{{{vector}}}_{{{index} \to {value}}}"
