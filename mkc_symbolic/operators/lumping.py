"""Eq. 6: keep only the cell of a partition that the variable falls in."""

from typing import Any

import sympy as sp

from ..analysis.pieces.nonzero import region_where
from ..densities import Density
from ..densities.alignment import primed
from ..densities.density import assemble, inherited
from ..densities.expectations import weighted_total
from ..errors import InputError
from ..inputs import condition, one_symbol_per_name
from ..symbols import unknowns
from .operator import BuiltIn

_CELL = sp.Symbol("cell", integer=True)


class Lumping(BuiltIn):
    """Φ{p} is the law of the index 0, 1, ... of the cell. The cells must partition the support."""

    cells: tuple[Any, ...]

    def __init__(self, cells: Any) -> None:
        if not isinstance(cells, list | tuple) or not cells:
            raise InputError("Lumping takes a list of conditions, as in Lumping([x < 0, x >= 0])")
        self.__dict__.update(cells=tuple(condition(cell, "a cell") for cell in cells))
        if sp.false in self.cells:
            raise InputError(
                "a cell is False: write Eq(x, 0) for x == 0, and check that the symbols' assumptions allow the cell"
            )

    def _check_partition(self, density: Density) -> None:
        """Refuse cells that overlap or leave a gap. On a continuous support, single points do not count."""
        one_symbol_per_name(self.cells, density.variables, density.parameters)
        named = {getattr(symbol, "base", symbol) for symbol in unknowns(*self.cells)} | unknowns(*self.cells)
        if named and named.isdisjoint(density.variables):
            raise InputError(f"the cells {self.cells} hold none of the density's variables {density.variables}")
        if len(self.cells) == 2 and self.cells[0] == ~self.cells[1]:
            return
        count = sp.Add(*map(_indicator, self.cells))
        if fault := region_where(count - 1, density.supports, density.where):
            place, excess = fault
            problem = "no cell holds" if excess == -1 else "more than one cell holds"
            raise InputError(f"the cells must partition the support, but {problem} {place}")

    def apply(self, density: Density) -> Density:
        self._check_partition(density)
        masses = {
            (sp.Integer(n),): weighted_total(density, _indicator(cell), {}, density.where)
            for n, cell in enumerate(self.cells)
        }
        if sp.oo in masses.values():
            raise InputError("a cell has infinite mass, so the density cannot be normalised")
        taken = set(map(str, (*density.parameters, *unknowns(*self.cells) - set(density.variables))))
        supports = {primed(_CELL, taken) if _CELL.name in taken else _CELL: sp.Range(len(self.cells))}
        return assemble(masses, supports, density.normalized, density.where, inherited(density))


def _indicator(cell: Any) -> Any:
    return sp.Piecewise((1, cell), (0, True))
