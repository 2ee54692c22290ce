"""Eq. 5: mix with noise."""

from typing import Any

import sympy as sp

from ..densities import Density
from ..densities.alignment import common_supports, formula_on, in_variables_of
from ..densities.density import assemble, inherited, require_density
from ..densities.expectations import is_abstract, normalised, table_of
from ..densities.indexed import spelled_out
from ..errors import InputError
from ..inputs import expression
from ..supports.tables import grouped
from .operator import BuiltIn


class Mixture(BuiltIn):
    """Φ{p} = (1 - weight) · noise + weight · p, which contracts by the factor 1/weight."""

    noise: Density
    weight: Any

    def __init__(self, noise: Density, weight: Any) -> None:
        weight = expression(weight, "the weight of a Mixture")
        if weight.is_positive is False or (1 - weight).is_nonnegative is False:
            raise InputError(f"the weight of a Mixture is the share of the data, above 0 and at most 1, not {weight}")
        self.__dict__.update(noise=require_density(noise, "the noise"), weight=weight)

    @property
    def factor(self) -> Any:
        return 1 / self.weight

    @property
    def _where(self) -> Any:
        """The values for which a symbolic weight is a share."""
        return sp.And(self.weight > 0, (1 - self.weight).factor().is_nonnegative or self.weight < 1)

    def _noise_on(self, density: Density) -> Density:
        """The noise, of mass 1 and in the density's variables."""
        return normalised(in_variables_of(spelled_out(self.noise), density))

    def apply(self, density: Density) -> Density:
        if self.weight == 1:
            return density
        noise = self._noise_on(density)
        parts = [(density, self.weight), (noise, sp.factor(1 - self.weight))]
        supports = common_supports(density, noise)
        tabled = any(part._table is not None for part, _ in parts) and not any(is_abstract(part) for part, _ in parts)
        tables = [table_of(part) if tabled else None for part, _ in parts]
        if None in tables:
            content = sp.Add(*(share * formula_on(part, supports) for part, share in parts))
        else:
            shared = zip(tables, parts, strict=True)
            content = grouped((s, share * mass) for table, (_, share) in shared for s, mass in (table or {}).items())
        where = density.where & noise.where & self._where
        return assemble(content, supports, density.normalized, where, inherited(density, noise))
