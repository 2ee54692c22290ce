"""An average over the data."""

import sympy as sp
from sympy.printing.printer import Printer

from ...inputs import expression
from ...terms.printing import latex


class Mean(sp.Function):
    """``Mean(f)``: the mean of f over the rows of the data. ``.replace(Mean, function)`` puts in its value."""

    nargs = 1
    is_real = True
    is_number = False

    @classmethod
    def eval(cls, term: sp.Expr) -> sp.Expr | None:
        return term if expression(term, "the argument of Mean").is_number else None

    def _eval_is_nonnegative(self) -> bool | None:
        return self.args[0].is_nonnegative or None

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive or None

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return Mean(self.args[0].diff(symbol))

    def _latex(self, printer: Printer, exp: str | None = None) -> str:
        return rf"\left\langle {latex(self.args[0])} \right\rangle" + ("" if exp is None else f"^{{{exp}}}")
