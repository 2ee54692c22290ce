"""The operator that forgets everything."""

import sympy as sp

from ..densities import Density
from ..densities.density import assemble, inherited
from .operator import BuiltIn

_POINT = sp.Symbol("point", integer=True)


class Likelihood(BuiltIn):
    """Φ{p} is one point, whatever p is. So the contraction is KL(p‖q), and the objective is maximum likelihood."""

    def apply(self, density: Density) -> Density:
        return assemble({(sp.S.Zero,): sp.S.One}, {_POINT: sp.FiniteSet(0)}, True, density.where, inherited(density))
