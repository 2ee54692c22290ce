"""Densities of vectors, written out in their coordinates or taken one site at a time."""

import sympy as sp

from ..errors import InputError
from ..supports import as_support, vector_lengths
from ..symbols import unrolled
from .density import Density, assemble
from .law import standing
from .law import substituted as substituted


def has_symbolic_length(density: Density) -> bool:
    return not all(length.is_Integer for length in vector_lengths(density.supports).values())


def spelled_out(density: Density) -> Density:
    """The density with each ``IndexedBase`` of known length replaced by its coordinates.

    They are numbered from 1, or from 0 if the formula reads coordinate 0.
    """
    if not (lengths := vector_lengths(density.supports)) or has_symbolic_length(density):
        return density
    expr, supports = unrolled(density.expr), {}
    for variable, support in density.supports.items():
        if variable not in lengths:
            supports[variable] = support
            continue
        first = 0 if expr.has(variable[0]) else 1
        coordinates = [variable[first + n] for n in range(lengths[variable])]
        if strays := {entry for entry in expr.atoms(sp.Indexed) if entry.base == variable} - set(coordinates):
            raise InputError(f"{strays.pop()} is not among the coordinates {coordinates[0]} to {coordinates[-1]}")
        whole = [call for call in expr.atoms(sp.Function) if variable in call.args]
        expr = expr.xreplace(
            {f: f.func(*(c for a in f.args for c in (coordinates if a == variable else [a]))) for f in whole}
        )
        chart = as_support(support).chart(coordinates)
        expr, supports = expr.xreplace(chart.dependent) * chart.weight, {**supports, **chart.coordinates}
    return assemble(expr, supports, density.normalized, density.where, standing(density))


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
            if not isinstance(fold, kind) or len(fold.limits) != 1 or fold.limits[0][1:] != (1, *support.shape):
                return None
            body = fold.function.subs(fold.limits[0][0], index)
            site *= sp.exp(scale * body) if kind is sp.Sum else body
    coordinate = sp.Dummy(base.name, real=True)
    site = site.xreplace({base[index]: coordinate})
    if site.has(base):
        return None
    return assemble(site, {coordinate: support.entry.typed}, False, density.where, standing(density))
