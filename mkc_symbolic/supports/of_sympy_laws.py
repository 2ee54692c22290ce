"""The supports of the laws of ``sympy.stats``, some of which name a wrong one."""

from collections.abc import Callable

import sympy as sp
from sympy.stats import crv_types, drv_types

from .circle import Circle

# Of the law's parameters.
_CORRECTED: dict[type, Callable[..., sp.Basic]] = {
    crv_types.DavisDistribution: lambda b, n, mu: sp.Interval(mu, sp.oo),
    crv_types.FrechetDistribution: lambda a, s, m: sp.Interval(m, sp.oo),
    crv_types.KumaraswamyDistribution: lambda a, b: sp.Interval(0, 1),
    drv_types.GeometricDistribution: lambda p: sp.FiniteSet(1) if p == 1 else sp.Naturals,
    drv_types.SkellamDistribution: lambda a, b: (
        sp.Naturals0 if b == 0 else sp.Range(0, -sp.oo, -1) if a == 0 else sp.Integers
    ),
    crv_types.VonMisesDistribution: lambda mu, k: Circle,
}


def support_of_law(distribution: sp.Basic) -> sp.Basic:
    if type(distribution) in _CORRECTED:
        return _CORRECTED[type(distribution)](*distribution.args)
    if hasattr(distribution, "pmf"):
        return sp.Range(distribution.low, distribution.high + 1)
    return sp.Reals if distribution.set == sp.Interval(-sp.oo, sp.oo) else distribution.set
