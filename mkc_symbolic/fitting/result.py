"""What a fit returns."""

from dataclasses import dataclass

import numpy as np
import sympy as sp

from ..export.lowered.lowering import name_of
from ..printable import printable
from ..terms.printing import latex, latex_words
from .data import Array


class FitWarning(UserWarning):
    """Each of a fit's ``warnings`` is also issued as one of these."""


class BySymbol(dict[sp.Basic, Array]):
    """Keyed by symbol. A symbol's name finds its value too."""

    def __missing__(self, key: str | sp.Basic) -> Array:
        for symbol, value in self.items():
            if name_of(symbol) == key:
                return value
        raise KeyError(key)


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    params: BySymbol  # a float for each symbol, an array for each IndexedBase
    stderr: BySymbol  # sandwich errors for independent rows; infinite where a parameter is not identified
    warnings: tuple[str, ...]
    covariance: Array  # of the estimates, in the order of ``params``
    loss: float  # the mean loss at the estimate

    def _cells(self) -> list[tuple[sp.Basic, str, str]]:
        def shown(value: Array, digits: int) -> str:
            return np.array2string(np.ravel(value), formatter={"all": f"{{:.{digits}g}}".format}, threshold=8)[1:-1]

        return [(symbol, shown(value, 6), shown(self.stderr[symbol], 3)) for symbol, value in self.params.items()]

    @printable
    def __repr__(self) -> str:
        lines = [f"{symbol} = {value} ± {error}" for symbol, value, error in self._cells()]
        return "\n".join([*lines, *(f"Warning: {warning}" for warning in self.warnings)])

    def _repr_latex_(self) -> str | None:
        if self.warnings:  # sentences read better as plain text
            return None
        lines = (rf"{latex(s)} &= {latex_words(v)} \pm {latex_words(e)}" for s, v, e in self._cells())
        return r"$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$"
