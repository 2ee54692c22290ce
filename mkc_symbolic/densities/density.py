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
from .law import Law, by_entries, by_matrices, own_table, rebuilt, standing, terms_in
from .law import inherited as inherited
from .validity.checks import validated
from .validity.rounding import rounding_of


class Density(Law):
    """The density ``expr`` on ``{variable: support}``, and zero elsewhere.

    Every other symbol is a parameter, restricted by its assumptions and by ``where``. With ``normalized=False``,
    ``expr`` is known only up to its mass. A formula that is negative, complex or not of mass 1 is refused. If it
    holds floats and its mass is 1 but for their rounding, it is divided by that mass.

    With ``given={z: support}`` it is the law of the variables at each value of the covariate z.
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
        declared = read_formula(expr, *_read_sides(supports, given), normalized, where)
        self._set(*validated(declared, rounding_of(expr, supports), timeout))
        self._as_typed(declared, expr, supports, given, where)

    @staticmethod
    def abstract(name: str, supports: Supports) -> "Density":
        """An arbitrary density on the supports."""
        read = read_supports(supports)
        term = abstract_term(name, Signature(tuple(read.items())))
        density = assemble(term, read, True, sp.true, Verdict("proved", f"{name} is a density by definition"))
        return density._as_typed(density._declared, None, supports)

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
        return by_matrices(object.__new__(Density)._set(*validated(declared, rounding_of(table), timeout)))

    @property
    def normalized(self) -> bool:
        return self._declared.normalized

    @printable
    def __repr__(self) -> str:
        shown = by_matrices(self)
        options = ("" if self.normalized else ", normalized=False") + display.where_text(shown.where)
        options += f", given={text(shown.given)}" * bool(self.given)
        if isinstance(content := self._declared.content, ByTable):
            return f"Density.from_table({content.text()}, {list(shown.variables)}{options})"
        return f"Density({text(shown.expr)}, {text(shown.supports)}{options})"

    def _repr_latex_(self) -> str:
        shown, is_table = by_matrices(self), own_table(self) is not None
        formula = self._declared.content.latex(shown.variables) if is_table else display.latex(shown.expr)
        head = "" if self.normalized else r"\propto "
        if self.given:
            head = f"{display.conditional('q', shown.supports, shown.given)} {head or '= '}"
        return display.declaration(head + formula, {**({} if is_table else shown.supports), **shown.given}, shown.where)


def _read_sides(typed: object, typed_given: object) -> tuple[Supports, Supports]:
    supports = read_supports(typed)
    if typed_given is None or (isinstance(typed_given, Mapping) and not typed_given):
        return supports, {}
    given = read_supports(typed_given, "given")
    if shared := [z for z in given if {z, getattr(z, "base", z)} & supports.keys()]:
        raise InputError(f"{shared[0]} is both a variable and a covariate of the density: list it in one place")
    if any(support.has(*supports) for support in given.values()):
        raise InputError("the support of a covariate cannot depend on a variable of the density")
    return supports, given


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
    value = by_entries(value)
    if standing(value).status == "numeric" and any(term.has(sp.Float) for term in terms_in(value)):
        # Only a numeric maximum-entropy law is rounded. Its decimals are read as typed, and its mass is found again.
        return rebuilt(value, lambda term: expression(term, what), normalized=False)
    return value
