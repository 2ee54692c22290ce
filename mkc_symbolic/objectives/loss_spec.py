"""A per-sample loss with the little that export, fitting and asymptotics need to know about it."""

from dataclasses import dataclass
from typing import Any

from sympy import Basic, Expr, sympify, true


class Replaced(Expr):
    """``Replaced(x, i, value)``: the vector x with ``value`` at index i, as the argument of an undefined energy."""

    is_commutative = True

    def __new__(cls, vector: Basic, index: Any, value: Any) -> "Replaced":
        return Expr.__new__(cls, vector, sympify(index, strict=True), sympify(value, strict=True))

    def _sympystr(self, printer: Any) -> str:
        vector, index, value = map(printer._print, self.args)
        return f"({vector} with [{index}] = {value})"

    def _latex(self, printer: Any) -> str:
        vector, index, value = map(printer._print, self.args)
        return rf"{{{vector}}}_{{{index} \to {value}}}"


@dataclass(frozen=True)
class LossSpec:
    """Any symbol of the loss that is neither a variable of the model nor a parameter is a known constant."""

    loss: Any
    model: Any  # a Density: its variables name the data's columns, in order
    parameters: tuple[Any, ...]
    where: Any = true  # what the loss needs of the parameters, beyond their assumptions and the model's `where`
    self_normalising: bool = False  # a free scale of the model stands for 1/Z, as under Mixture
