"""Eq. 3: keep some of the variables."""

from typing import Any

import sympy as sp

from ..analysis.integrate import integrate
from ..densities import Density
from ..densities.alignment import chosen, widened
from ..densities.density import assemble, inherited
from ..errors import InputError
from ..supports.tables import grouped
from .likelihood import Likelihood
from .operator import BuiltIn, read_variables


class Marginalization(BuiltIn):
    """Φ{p} is the law of the variables in ``keep``, or of all but those in ``drop``."""

    keep: tuple[Any, ...] | None
    drop: tuple[Any, ...] | None

    def __init__(self, keep: Any = None, drop: Any = None) -> None:
        if (keep is None) == (drop is None):
            raise InputError("Marginalization takes either keep=[...] or drop=[...]")
        self.__dict__.update(
            keep=None if keep is None else read_variables(keep, "keep"),
            drop=None if drop is None else read_variables(drop, "drop"),
        )

    def _kept(self, density: Density) -> list[Any]:
        """The density's variables that stay, in its own order."""
        named = chosen(self.keep if self.drop is None else self.drop, density)
        return [variable for variable in density.variables if (variable in named) == (self.drop is None)]

    def apply(self, density: Density) -> Density:
        return marginal(density, self._kept(density))


def marginal(density: Density, kept: list[Any]) -> Density:
    if not kept:
        return Likelihood().apply(density)
    dropped = {variable: support for variable, support in density.supports.items() if variable not in kept}
    supports, inside = widened({variable: density.supports[variable] for variable in kept}, dropped)
    if density._table is not None:
        columns = [density.variables.index(variable) for variable in kept]
        content = grouped((tuple(state[n] for n in columns), mass) for state, mass in density._table.items())
    else:
        body = density.expr if inside is sp.true else sp.Piecewise((density.expr, inside), (0, True))
        content = integrate(body, dropped, supports, density.where)
        if content is sp.oo:
            raise InputError(f"the marginal of {kept} is infinite, so the density cannot be normalised")
    return assemble(content, supports, density.normalized, density.where, inherited(density))
