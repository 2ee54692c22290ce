"""The special functions that a term may hold, each with conditions under which it is real and finite."""

from collections.abc import Callable
from typing import Any

import sympy as sp

from ..terms import NonNegative, NonZero, Positive

_TOTAL = sp.exp, sp.Abs, sp.sin, sp.cos, sp.atan, sp.sinh, sp.cosh, sp.tanh, sp.asinh, sp.erf, sp.erfc

DOMAINS: dict[Any, Callable[..., list[Any]]] = {
    **dict.fromkeys(_TOTAL, lambda z: []),
    sp.tan: lambda z: [NonZero(sp.cos(z))],
    sp.gamma: lambda z: [Positive(z)],
    sp.loggamma: lambda z: [Positive(z)],
    sp.factorial: lambda z: [Positive(z + 1)],
    sp.binomial: lambda n, k: [Positive(n + 1)],
    sp.beta: lambda a, b: [Positive(a), Positive(b)],
    sp.polygamma: lambda n, z: [Positive(z), NonNegative(n if n.is_Integer else -1)],
    sp.uppergamma: lambda a, z: [Positive(z)],
    sp.lowergamma: lambda a, z: [Positive(a), NonNegative(z)],
    sp.expint: lambda n, z: [Positive(z)],
    sp.zeta: lambda s, a=1: [Positive(s - 1), Positive(a)],
    sp.besseli: lambda n, z: [] if n.is_Integer else [Positive(z)],
    sp.besselk: lambda n, z: [Positive(z)],
}

# Differentiable in the last argument wherever the conditions above hold, with sympy's ``fdiff`` as the derivative.
SMOOTH = frozenset(
    {*_TOTAL, sp.log, sp.tan, sp.gamma, sp.loggamma, sp.factorial, sp.polygamma, sp.besseli, sp.besselk}
) - {sp.Abs}
