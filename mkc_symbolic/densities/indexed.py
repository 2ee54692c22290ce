"""Densities of vectors, written out in their coordinates or taken one site at a time."""

import sympy as sp

from ..notation import matrix_of
from ..supports import as_support, vector_lengths
from .density import Density, assemble
from .law import hidden_in, standing
from .law import substituted as substituted


def has_symbolic_length(density: Density) -> bool:
    return not all(length.is_Integer for length in vector_lengths(density.supports).values())


def spelled_out(density: Density) -> Density:
    """The density in the coordinates of its vectors, if their lengths are known."""
    if not (vector_lengths(density.supports) or hidden_in(density)) or has_symbolic_length(density):
        return density
    return object.__new__(Density)._set(density._declared.spelled_out(), standing(density))


def whole_range(vector: sp.IndexedBase, length: sp.Expr) -> tuple[sp.Expr, sp.Expr]:
    """Its first and its last index, unless its formula counts an ``IndexedBase`` from 0."""
    return (sp.S.One, length) if matrix_of(vector) is None else (sp.S.Zero, length - 1)


def site_density(density: Density, index: sp.Symbol) -> Density | None:
    """The law of coordinate ``index``, up to its mass, if the coordinates of one vector are independent."""
    (base, typed), *others = density.supports.items()
    support, site = as_support(typed), sp.S.One
    if others or not support.shape or not support.is_product:
        return None
    for factor in sp.Mul.make_args(density.expr):
        if not factor.has(base):
            continue
        parts = sp.Add.make_args(sp.expand_mul(factor.args[0])) if isinstance(factor, sp.exp) else [factor]
        for part in (part for part in parts if part.has(base)):
            scale, fold = part.as_independent(base, as_Add=False)
            kind = sp.Sum if isinstance(factor, sp.exp) else sp.Product
            if (
                not isinstance(fold, kind)
                or len(fold.limits) != 1
                or fold.limits[0][1:] != whole_range(base, *support.shape)
            ):
                return None
            body = fold.function.subs(fold.limits[0][0], index)
            site *= sp.exp(scale * body) if kind is sp.Sum else body
    coordinate = sp.Dummy(base.name, real=True)
    site = site.xreplace({base[index]: coordinate})
    if site.has(base):
        return None
    return assemble(site, {coordinate: support.entry.typed}, False, density.where, standing(density))
