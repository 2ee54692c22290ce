"""What densities and kernels share: they are read from a formula, and never change."""

from typing import Any, NoReturn

import sympy as sp

from ..errors import InputError
from ..inputs import condition, expression, one_symbol_per_name
from ..supports import Supports
from ..symbols import unknowns


class Immutable:
    """Fields are set once, through ``__dict__``."""

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"a {type(self).__name__} cannot be changed: build a new one")

    def _key(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())


def read_formula(formula: Any, supports: Supports, where: Any, what: str) -> tuple[Any, Any]:
    """The formula and the restriction on its parameters, checked against the variables."""
    if isinstance(formula, sp.MatrixBase | sp.MatrixExpr) and formula.shape == (1, 1):
        formula = formula[0, 0]
    formula = expression(formula, what)
    where = sp.And(*(condition(part, "where") for part in (where if isinstance(where, list | tuple) else [where])))
    one_symbol_per_name(formula, where, *supports, *supports.values())
    if where is sp.false:
        raise InputError("`where` is false for every value of the parameters: check the symbols' assumptions")
    if restricted := unknowns(where) & supports.keys():
        raise InputError(
            f"`where` restricts parameters, but it holds the variable {restricted.pop()}: "
            "put that in the support, or in a Piecewise"
        )
    return formula, where
