"""The inverse and the determinant of a known matrix, as in the density of Gaussian noise."""

from collections.abc import Collection

import sympy as sp
from sympy.core.symbol import Str
from sympy.printing.printer import Printer

from ...notation import as_declared, computed_in, whole_array

_SHOWN = {"inverse": "{}⁻¹", "log_determinant": "log|det {}|", "determinant_sign": "sign(det {})"}
_SHOWN |= {"symmetric_part": "sym({})"}


class OfMatrix(sp.Expr):
    """(the name of a function of exported code, the matrix that it takes, *the indices of an entry of its value)."""

    is_commutative = is_real = True
    is_number = False

    @staticmethod
    def of(function: str, matrix: sp.Basic, *indices: sp.Expr) -> "OfMatrix":
        return OfMatrix(Str(function), matrix, *indices)

    @property
    def function(self) -> str:
        return self.args[0].name

    @property
    def is_array(self) -> bool:
        return self.function in ("inverse", "symmetric_part")

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr | None:
        return None if self.has(symbol) else sp.S.Zero

    def _sympystr(self, printer: Printer) -> str:
        indices = ", ".join(map(printer._print, self.args[2:]))
        return _SHOWN[self.function].format(printer._print(self.args[1])) + f"[{indices}]" * bool(indices)

    def _latex(self, printer: Printer) -> str:
        return rf"\text{{{self}}}"


def with_computed(term: sp.Basic, parameters: Collection[sp.Basic]) -> sp.Basic:
    """With the inverse and the determinant of each matrix that is not fitted in a form that can be exported."""
    rule = {}
    for label in computed_in(term):
        is_determinant = isinstance(as_declared(label), sp.Determinant)
        stand_in = label if is_determinant else sp.IndexedBase(label)
        if (matrix := whole_array(stand_in)) in parameters:
            continue
        if is_determinant:
            rule[label] = OfMatrix.of("determinant_sign", matrix) * sp.exp(OfMatrix.of("log_determinant", matrix))
        else:
            entries = (entry for entry in term.atoms(sp.Indexed) if entry.base == stand_in)
            rule |= {one: OfMatrix.of("inverse", matrix, *one.indices) for one in entries}
            rule[stand_in] = OfMatrix.of("inverse", matrix)
    return term.xreplace(rule) if rule else term
