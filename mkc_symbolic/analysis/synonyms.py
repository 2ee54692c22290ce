"""Functions that the kernel lacks, in terms of those that it has."""

from collections.abc import Callable

import sympy as sp

# Each has the same real values, on the same domain, until sympy simplifies it together with its argument.
SYNONYMS: dict[Callable[..., sp.Basic], sp.FunctionClass] = {
    sp.cot: lambda z: sp.cos(z) / sp.sin(z),
    sp.sec: lambda z: 1 / sp.cos(z),
    sp.csc: lambda z: 1 / sp.sin(z),
    sp.coth: lambda z: sp.cosh(z) / sp.sinh(z),
    sp.sech: lambda z: 1 / sp.cosh(z),
    sp.csch: lambda z: 1 / sp.sinh(z),
    sp.sinc: lambda z: sp.Piecewise((1, sp.Eq(z, 0)), (sp.sin(z) / z, True)),
    sp.asin: lambda z: 2 * sp.atan(z / (1 + sp.sqrt(1 - z**2))),
    sp.acos: lambda z: sp.pi / 2 - 2 * sp.atan(z / (1 + sp.sqrt(1 - z**2))),
    sp.atanh: lambda z: (sp.log(1 + z) - sp.log(1 - z)) / 2,
    sp.acosh: lambda z: sp.log(z + sp.sqrt(z - 1) * sp.sqrt(z + 1)),
    sp.harmonic: lambda *z: sp.harmonic(*z).rewrite(sp.polygamma),
    sp.digamma: lambda z: sp.polygamma(0, z),
    sp.trigamma: lambda z: sp.polygamma(1, z),
    sp.conjugate: lambda z: z if z.is_real else sp.conjugate(z),
    sp.UnevaluatedExpr: lambda z: z,
}
