"""An average over the data."""

from typing import Any

import sympy as sp

from ...inputs import expression
from ...terms.printing import latex


class Mean(sp.Function):
    """``Mean(f)``: the mean of f over the rows of the data. ``.replace(Mean, function)`` puts in its value."""

    nargs = 1
    is_real = True
    is_number = False

    @classmethod
    def eval(cls, term: Any) -> Any:
        return term if expression(term, "the argument of Mean").is_number else None

    def _eval_is_nonnegative(self) -> bool | None:
        return self.args[0].is_nonnegative or None

    def _eval_is_positive(self) -> bool | None:
        return self.args[0].is_positive or None

    def _eval_derivative(self, symbol: Any) -> Any:
        return Mean(self.args[0].diff(symbol))

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        return rf"\left\langle {latex(self.args[0])} \right\rangle" + ("" if exp is None else f"^{{{exp}}}")
