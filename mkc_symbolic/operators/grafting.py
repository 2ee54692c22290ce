"""Eq. 4: give some of the variables the law that they have under the data."""

from typing import Any, NoReturn

import sympy as sp

from ..analysis.pieces.nonzero import point_text, region_where
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..densities import Density
from ..densities.alignment import chosen, formula_on, in_variables_of, require_inside
from ..densities.density import assemble, inherited
from ..densities.expectations import is_abstract, normalised, table_of
from ..errors import InputError
from .marginalization import marginal
from .operator import BuiltIn, read_variables


class Grafting(BuiltIn):
    """Φ{q} = p(x_A) q(rest | x_A), where A is ``on`` and p is the data: call it as ``operator(q, data=p)``."""

    on: tuple[Any, ...]

    def __init__(self, on: Any) -> None:
        self.__dict__.update(on=read_variables(on, "on"))

    def apply(self, density: Density) -> Density:
        return self._image(density, None)

    def _image(self, density: Density, data: Density | None) -> Density:
        if data is None:
            raise InputError("Grafting is tied to the data: call it as operator(q, data=p)")
        if data == density or not self.on:
            return normalised(density)
        data = normalised(in_variables_of(data, density))
        named = chosen(self.on, density)
        kept = [variable for variable in density.variables if variable in named]
        if len(kept) == len(density.variables):
            return data
        scion, stock = marginal(data, kept), marginal(density, kept)
        require_inside(scion, stock.supports, "the model is defined")
        if density._table is not None:
            content: Any = _grafted_table(density, kept, table_of(scion) or {}, table_of(stock) or {})
        else:
            share = formula_on(scion, stock.supports)
            content = share * density.expr / stock.expr
            if _may_vanish(stock):
                stranded = sp.Piecewise((share, sp.Eq(stock.expr, 0)), (0, True))
                if fault := region_where(stranded, stock.supports, density.where & data.where):
                    _refuse(fault[0])
                content = sp.Piecewise((0, sp.Eq(stock.expr, 0)), (content, True))
        return assemble(content, density.supports, True, density.where & data.where, inherited(density, data))


def _may_vanish(density: Density) -> bool:
    """Whether a formula may be zero on a set of positive measure. An abstract density counts as positive."""
    if is_abstract(density):
        return False
    setting = Setting([density.expr], density.supports, density.where)
    formula = setting.inward(density.expr)
    return vanishes(formula, setting.context_on(density.supports)) is not sp.false


def _refuse(place: str) -> NoReturn:
    raise InputError(f"the data have mass {place}, where the model has none, so no graft exists")


def _grafted_table(density: Density, kept: list[Any], scion: dict[Any, Any], stock: dict[Any, Any]) -> dict[Any, Any]:
    assert density._table is not None
    for part, mass in scion.items():
        if mass != 0 and stock.get(part, 0) == 0:
            _refuse("at " + point_text(dict(zip(kept, part, strict=True))))
    columns, table = [density.variables.index(variable) for variable in kept], {}
    for state, mass in density._table.items():
        part = tuple(state[n] for n in columns)
        table[state] = mass if mass == 0 else scion.get(part, 0) * mass / stock[part]
    return table
