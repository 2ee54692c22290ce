"""What densities and kernels share: reading a formula, its parameters, and showing it."""

from collections.abc import Iterable
from typing import Any, NoReturn

import sympy as sp

from ..errors import InputError
from ..inputs import condition, expression, one_symbol_per_name
from ..terms import Binder
from .supports import Supports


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


def unknowns(*terms: Any) -> set[Any]:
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


def parameters_of(terms: Iterable[Any], supports: Supports) -> tuple[Any, ...]:
    symbols = unknowns(*terms, *set(supports.values())) - supports.keys()
    return tuple(sorted((s for s in symbols if getattr(s, "base", None) not in supports), key=sp.default_sort_key))


def renamed(term: Any, rule: dict[Any, Any]) -> Any:
    """Replace free symbols at once, leaving alone those that an integral or a sum binds."""
    if not rule:
        return term
    if isinstance(term, Binder) or not term.has(sp.Integral, sp.Sum, sp.Product):
        return term.xreplace(rule)
    return term.subs(rule, simultaneous=True)
