"""Normalisers and expectations."""

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.abstract import has_undefined
from ..analysis.context import cases
from ..analysis.integrate import added, integrate
from ..errors import InputError
from ..numerics.wording import text
from ..supports import Supports
from ..supports.tables import Table, tabulate, value_at
from ..symbols import unknowns
from .covariates import at_each_value
from .density import Density
from .indexed import spelled_out
from .law import own_table, rebuilt, terms_in


def is_abstract(density: Density) -> bool:
    """Whether the density holds an undefined function."""
    return has_undefined(*terms_in(density))


def ready_to_integrate(density: Density) -> Density:
    """In its coordinates, at each value of its covariates, and with -1 < ρ < 1 for a restriction such as ρ² < 1."""
    law = spelled_out(at_each_value(density))
    bounds = [bound for relation in sp.And.make_args(law.where) for bound in _bounds_from(relation)]
    return rebuilt(law, where=sp.And(law.where, *bounds)) if bounds else law


def _bounds_from(relation: Boolean) -> list[Boolean]:
    """The sign of a factor, such as 1 - ρ, is found only from a fact about that factor."""
    if not isinstance(relation, sp.Rel) or len(symbols := relation.free_symbols) != 1:
        return []
    gap = (relation.lhs - relation.rhs).as_poly(*symbols)
    if gap is None or gap.degree() != 2 or not (gap.domain.is_ZZ or gap.domain.is_QQ):
        return []
    allowed = sp.Union(*sp.solve_poly_inequality(gap, relation.rel_op))
    return [allowed.as_relational(*symbols)] if isinstance(allowed, sp.Interval) and allowed.measure.is_finite else []


def table_of(density: Density) -> Table | None:
    """The mass of each state, or None if the states cannot be listed."""
    return table if (table := own_table(density)) is not None else tabulate(density.expr, density.supports)


def weighted_total(
    density: Density, weight: sp.Expr, context: Supports, where: Boolean, nonnegative: bool = True
) -> sp.Expr:
    """The integral of the density as it stands times ``weight``, which may depend on the variables of ``context``."""
    if (table := own_table(density)) is None:
        return integrate(density.expr * weight, density.supports, context, where, nonnegative)
    states = ((dict(zip(density.variables, state, strict=True)), mass) for state, mass in table.items())
    return added(mass * value_at(weight, state) for state, mass in states if mass != 0)


def normaliser(density: Density) -> sp.Expr:
    """The density's mass Z: closed or held. Raises where it is infinite."""
    if density.normalized:
        return sp.S.One
    mass = weighted_total(spelled_out(density._same_mass_as or density), sp.S.One, {}, density.where)
    if mass in (sp.oo, sp.S.Zero):
        raise InputError(f"the density has mass {mass}, so it cannot be normalised")
    for branches in mass.atoms(sp.Piecewise):
        if any(value is sp.oo for value, _ in branches.args):
            finite = sp.Or(*(when for value, when in cases(branches) if value is not sp.oo))
            raise InputError(
                f"the density has finite mass only where {text(finite)}: pass that as `where`, or declare the sign of "
                + ", ".join(sorted(map(str, unknowns(finite))))
            )
    return mass


def normalised(density: Density) -> Density:
    if density.normalized:
        return density
    mass = normaliser(density)
    return rebuilt(spelled_out(density), lambda term: term / mass, normalized=True)


def mean_under(density: Density, function: sp.Expr) -> sp.Expr:
    """The mean of an expression in the density's variables: closed, infinite or held."""
    density = spelled_out(density)
    return weighted_total(density, sp.sympify(function), {}, density.where, nonnegative=False) / normaliser(density)
