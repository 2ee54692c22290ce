"""The law of some of a density's variables."""

import sympy as sp

from ..analysis.integrate import integrate
from ..errors import InputError
from ..supports.tables import grouped
from .alignment import widened
from .density import Density, assemble
from .law import inherited, own_table


def marginal_of(density: Density, kept: list[sp.Expr]) -> Density:
    dropped = {variable: support for variable, support in density.supports.items() if variable not in kept}
    supports, inside = widened({variable: density.supports[variable] for variable in kept}, dropped)
    if (table := own_table(density)) is not None:
        columns = [density.variables.index(variable) for variable in kept]
        content = grouped((tuple(state[n] for n in columns), mass) for state, mass in table.items())
    else:
        body = density.expr if inside is sp.true else sp.Piecewise((density.expr, inside), (0, True))
        content = integrate(body, dropped, supports, density.where)
        if content is sp.oo:
            raise InputError(f"the marginal of {kept} is infinite, so the density cannot be normalised")
    return assemble(content, supports, density.normalized, density.where, inherited(density))
