"""A probability density or mass function."""

from collections.abc import Mapping, Sequence
from typing import Any

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.abstract import Signature, abstract_term
from ..errors import InputError
from ..inputs import ConditionLike, ExprLike, expression
from ..limits import DEFAULT_TIMEOUT
from ..numerics.wording import text
from ..printable import printable
from ..supports import Supports, read_supports
from ..supports.tables import Table, read_table, table_supports
from ..verdict import Verdict
from . import display
from .content import ByTable, as_content
from .declaration import Declaration, read_formula, read_masses
from .law import Law, own_table, rebuilt, standing, terms_in
from .law import inherited as inherited
from .validity.checks import validated
from .validity.rounding import rounding_of


class Density(Law):
    """The density ``expr`` on ``{variable: support}``, and zero elsewhere.

    Every other symbol is a parameter, restricted by its assumptions and by ``where``. With ``normalized=False``,
    ``expr`` is known only up to its mass. A formula that is negative, complex or not of mass 1 is refused. If it
    holds floats and its mass is 1 but for their rounding, it is divided by that mass.
    """

    _same_mass_as: "Density | None" = None  # the first source of an image, whose mass is an easier integral

    def __init__(
        self,
        expr: ExprLike,
        supports: Supports,
        normalized: bool = True,
        where: ConditionLike = True,
        *,
        given: Supports | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> None:
        covariates = read_supports(given, "given") if given else {}
        declared = read_formula(expr, read_supports(supports), covariates, normalized, where)
        self._set(*validated(declared, rounding_of(expr, supports), timeout))

    @staticmethod
    def abstract(name: str, supports: Supports) -> "Density":
        """An arbitrary density on the supports."""
        supports = read_supports(supports)
        term = abstract_term(name, Signature(tuple(supports.items())))
        return assemble(term, supports, True, sp.true, Verdict("proved", f"{name} is a density by definition"))

    @staticmethod
    def from_stats(
        rv: sp.Expr, variable: sp.Expr | Sequence[sp.Expr] | None = None, *, timeout: float | None = DEFAULT_TIMEOUT
    ) -> "Density":
        """The density of a ``sympy.stats`` variable, in ``variable`` or else in a symbol of the same name."""
        from .sympy_stats import read_random_variable  # sympy.stats is slow to import

        law, supports, where = read_random_variable(rv, variable, timeout)
        if isinstance(law, dict):
            return Density.from_table(law, list(supports), timeout=timeout)
        return Density(law, supports, where=where, timeout=timeout)

    @staticmethod
    def from_table(
        table: Mapping[Any, ExprLike],
        variables: sp.Expr | Sequence[sp.Expr],
        normalized: bool = True,
        where: ConditionLike = True,
        *,
        timeout: float | None = DEFAULT_TIMEOUT,
    ) -> "Density":
        """The law ``{state: mass}``. With several variables, a state is a tuple; a state left out has no mass."""
        variables, masses = read_table(table, variables)
        declared = read_masses(masses, read_supports(table_supports(variables, masses)), {}, normalized, where)
        return object.__new__(Density)._set(*validated(declared, rounding_of(table), timeout))

    @property
    def normalized(self) -> bool:
        return self._declared.normalized

    @printable
    def __repr__(self) -> str:
        options = ("" if self.normalized else ", normalized=False") + display.where_text(self.where)
        if isinstance(content := self._declared.content, ByTable):
            return f"Density.from_table({content.text()}, {list(self.variables)}{options})"
        return f"Density({content.text()}, {text(self._declared.supports)}{options})"

    def _repr_latex_(self) -> str:
        formula = ("" if self.normalized else r"\propto ") + self._declared.content.latex(self.variables)
        return display.declaration(formula, self.supports if own_table(self) is None else {}, self.where)


def assemble(
    content: sp.Expr | Table,
    supports: Supports,
    normalized: bool,
    where: Boolean,
    validity: Verdict,
    source: Density | None = None,
) -> Density:
    """A density from a formula or a table that needs no checking, such as an image with the mass of ``source``."""
    declared = Declaration(as_content(content), dict(supports), {}, normalized, where)
    density = object.__new__(Density)._set(declared, validity)
    if source is not None and not normalized:
        density.__dict__["_same_mass_as"] = source._same_mass_as or source
    return density


def require_density(value: object, what: str) -> Density:
    if not isinstance(value, Density):
        fix = "Density.from_stats(rv)" if hasattr(value, "pspace") else "Density(expr, {x: support})"
        raise InputError(f"{what} must be a Density, not {type(value).__name__}: build it with {fix}")
    if standing(value).status == "numeric" and any(term.has(sp.Float) for term in terms_in(value)):
        # Only a numeric maximum-entropy law is rounded. Its decimals are read as typed, and its mass is found again.
        return rebuilt(value, lambda term: expression(term, what), normalized=False)
    return value
