"""Values for parameters, and densities on ``Power(support, d)`` written out in their coordinates."""

from typing import Any, TypeVar

import sympy as sp

from ..errors import InputError
from ..numerics.wording import text
from ..supports import Power, Supports
from ..symbols import renamed, unrolled
from .density import Density, assemble
from .kernel import Kernel, assemble_kernel

Law = TypeVar("Law", Density, Kernel)


def substituted(law: Law, values: dict[Any, Any]) -> Law:
    """A density or kernel with some symbols replaced: parameters by values that they allow, or variables by others."""

    def moved(supports: Supports) -> dict[Any, Any]:
        return {renamed(v, values): s.xreplace(values) if s.free_symbols else s for v, s in supports.items()}

    where = sp.sympify(renamed(law.where, values))
    if where is sp.false:
        raise InputError(f"the values {text(values)} break the restriction {text(law.where)}")
    if law._table is None:
        content = renamed(law.expr, values)
    else:
        content = {state: mass if mass.is_Number else renamed(mass, values) for state, mass in law._table.items()}
    if isinstance(law, Kernel):
        return assemble_kernel(content, moved(law.supports), moved(law.given), where, law.validity)
    return assemble(content, moved(law.supports), law.normalized, where, law.validity)


def has_symbolic_length(density: Density) -> bool:
    return any(isinstance(s, Power) and not s.length.is_Integer for s in density.supports.values())


def spelled_out(density: Density) -> Density:
    """The density with each ``IndexedBase`` of known length replaced by its coordinates.

    They are numbered from 1, or from 0 if the formula reads coordinate 0.
    """
    if has_symbolic_length(density) or not any(isinstance(s, Power) for s in density.supports.values()):
        return density
    expr, supports = unrolled(density.expr), {}
    for variable, support in density.supports.items():
        if not isinstance(support, Power):
            supports[variable] = support
            continue
        first = 0 if expr.has(variable[0]) else 1
        coordinates = [variable[first + n] for n in range(int(support.length))]
        if strays := {entry for entry in expr.atoms(sp.Indexed) if entry.base == variable} - set(coordinates):
            raise InputError(f"{strays.pop()} is not among the coordinates {coordinates[0]} to {coordinates[-1]}")
        whole = [call for call in expr.atoms(sp.Function) if variable in call.args]
        expr = expr.xreplace(
            {f: f.func(*(c for a in f.args for c in (coordinates if a == variable else [a]))) for f in whole}
        )
        supports |= dict.fromkeys(coordinates, support.support)
    return assemble(expr, supports, density.normalized, density.where, density.validity)


def site_density(density: Density, index: Any) -> Density | None:
    """The law of coordinate ``index``, up to its mass, if the coordinates of one ``Power`` are independent."""
    if len(density.variables) != 1 or not isinstance(power := density.supports[density.variables[0]], Power):
        return None
    base, site = density.variables[0], sp.S.One
    for factor in sp.Mul.make_args(density.expr):
        if not factor.has(base):
            continue
        parts = sp.Add.make_args(sp.expand_mul(factor.args[0])) if isinstance(factor, sp.exp) else [factor]
        for part in (part for part in parts if part.has(base)):
            scale, fold = part.as_independent(base, as_Add=False)
            kind = sp.Sum if isinstance(factor, sp.exp) else sp.Product
            if not isinstance(fold, kind) or len(fold.limits) != 1 or fold.limits[0][1:] != (1, power.length):
                return None
            body = fold.function.subs(fold.limits[0][0], index)
            site *= sp.exp(scale * body) if kind is sp.Sum else body
    coordinate = sp.Dummy(base.name, real=True)
    site = site.xreplace({base[index]: coordinate})
    return (
        None if site.has(base) else assemble(site, {coordinate: power.support}, False, density.where, density.validity)
    )
