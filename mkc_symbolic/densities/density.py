"""A probability density or mass function."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import sympy as sp

from ..analysis.abstract import Signature, abstract_term
from ..errors import InputError
from ..inputs import expression
from ..limits import DEFAULT_TIMEOUT
from ..numerics.wording import text
from ..printable import printable
from ..supports import Supports, read_supports
from ..supports.tables import Table, read_table, table_formula, table_supports
from ..verdict import Verdict
from . import display
from .declaration import Immutable, parameters_of, read_formula
from .rounding import rounding_of
from .validity import validate, validate_table


class Density(Immutable):
    """The density ``expr`` on ``{variable: support}``, and zero elsewhere.

    Every other symbol is a parameter, restricted by its assumptions and by ``where``. With ``normalized=False``,
    ``expr`` is known only up to its mass. A formula that is negative, complex or not of mass 1 is refused. If it
    holds floats and its mass is 1 but for their rounding, it is divided by that mass.
    """

    normalized: bool
    where: Any
    validity: Verdict
    _supports: dict[Any, Any]
    _table: Table | None
    _same_mass_as: "Density | None" = None  # the first source of an image, whose mass is an easier integral

    def __init__(
        self,
        expr: Any,
        supports: Supports,
        normalized: bool = True,
        where: Any = True,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> None:
        if normalized not in (True, False):
            raise InputError(f"normalized must be True or False, not {text(normalized)}")
        typed, supports = (expr, supports), read_supports(supports)
        expr, where = read_formula(expr, supports, where, "a density")
        expr, validity = validate(expr, supports, {}, bool(normalized), where, timeout, rounding_of(*typed))
        self.__dict__.update(vars(assemble(expr, supports, bool(normalized), where, validity)))

    @staticmethod
    def abstract(name: str, supports: Supports) -> "Density":
        """An arbitrary density on the supports."""
        supports = read_supports(supports)
        term = abstract_term(name, Signature(tuple(supports.items())))
        return assemble(term, supports, True, sp.true, Verdict("proved", f"{name} is a density by definition"))

    @staticmethod
    def from_stats(rv: Any, variable: Any = None, *, timeout: float | None = DEFAULT_TIMEOUT) -> "Density":
        """The density of a ``sympy.stats`` variable, in ``variable`` or else in a symbol of the same name."""
        from .stats import from_stats  # sympy.stats is slow to import

        return from_stats(rv, variable, timeout)

    @staticmethod
    def from_table(
        table: Mapping[Any, Any],
        variables: Any,
        normalized: bool = True,
        where: Any = True,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> "Density":
        """The law ``{state: mass}``. With several variables, a state is a tuple; a state left out has no mass."""
        variables, masses = read_table(table, variables)
        supports = read_supports(table_supports(variables, masses))
        masses, where, validity = validate_table(masses, supports, normalized, where, timeout, rounding_of(table))
        return assemble(masses, supports, normalized, where, validity)

    @cached_property
    def expr(self) -> Any:
        """The formula, which holds on the supports."""
        assert self._table is not None  # any other density has its formula from the start
        return table_formula(self.variables, self._table)

    @property
    def supports(self) -> Supports:
        return MappingProxyType(self._supports)

    @cached_property
    def variables(self) -> tuple[Any, ...]:
        return tuple(self._supports)

    @cached_property
    def parameters(self) -> tuple[Any, ...]:
        terms = [self.expr] if self._table is None else [m for m in self._table.values() if not m.is_Number]
        return parameters_of(terms, self._supports)

    def _key(self) -> tuple[Any, ...]:
        content = self.expr if self._table is None else frozenset(self._table.items())
        return content, tuple(self._supports.items()), self.normalized, self.where

    @printable
    def __repr__(self) -> str:
        options = ("" if self.normalized else ", normalized=False") + display.where_text(self.where)
        if self._table is not None:
            return f"Density.from_table({display.table_text(self._table)}, {list(self.variables)}{options})"
        return f"Density({text(self.expr)}, {text(self._supports)}{options})"

    def _repr_latex_(self) -> str:
        formula = display.latex(self.expr) if self._table is None else display.table_latex(self.variables, self._table)
        relation = "" if self.normalized else r"\propto "
        return display.declaration(relation + formula, self._supports if self._table is None else {}, self.where)


def assemble(
    content: Any, supports: Supports, normalized: bool, where: Any, validity: Verdict, source: Density | None = None
) -> Density:
    """A density from a formula or a table that needs no checking, such as an image with the mass of ``source``."""
    density = object.__new__(Density)
    density.__dict__.update(_supports=dict(supports), normalized=normalized, where=where, validity=validity)
    density.__dict__.update({"_table": content} if isinstance(content, dict) else {"_table": None, "expr": content})
    if source is not None and not normalized:
        density.__dict__["_same_mass_as"] = source._same_mass_as or source
    return density


def inherited(*sources: Any) -> Verdict:
    """The validity of what is built from these densities and kernels by a map that keeps densities valid."""
    verdicts = [source.validity for source in sources]
    weakest = max(verdicts, key=lambda verdict: ("proved", "conditional", "numeric", "unknown").index(verdict.status))
    hypotheses = tuple(dict.fromkeys(h for verdict in verdicts for h in verdict.hypotheses))
    reason = "built from valid densities" if weakest.status == "proved" else f"of its source: {weakest.reason}"
    return Verdict(weakest.status, reason, hypotheses)


def require_density(value: Any, what: str) -> Density:
    if not isinstance(value, Density):
        fix = "Density.from_stats(rv)" if hasattr(value, "pspace") else "Density(expr, {x: support})"
        raise InputError(f"{what} must be a Density, not {type(value).__name__}: build it with {fix}")
    if value._table is None and value.validity.status == "numeric" and value.expr.has(sp.Float):
        # Only a numeric maximum-entropy law is rounded. Its decimals are read as typed, and its mass is found again.
        return assemble(expression(value.expr, what), value.supports, False, value.where, value.validity)
    return value
