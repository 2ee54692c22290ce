"""An integral in too many dimensions for quadrature, as a mean over draws from its Gaussian factor."""

from typing import Any

import sympy as sp

from ...errors import InputError
from ...limits import MAX_QUADRATURE_DIMENSIONS
from ...terms import Between, Int, Line, free
from .lowering import bound_variable
from .nodes import Coordinate, StandardNormal


def as_draws(total: Int) -> tuple[Any, Any, StandardNormal] | None:
    """The body, variable and law of an equal expectation; None if quadrature will do."""
    body, spaces = total, {}
    while nested := [part for part in sp.Mul.make_args(body) if isinstance(part, Int)]:
        if not isinstance(nested[0].space, Between):
            break
        var = bound_variable()
        spaces[var], body = nested[0].space, body / nested[0] * nested[0].at(var)
    if len(spaces) <= MAX_QUADRATURE_DIMENSIONS:
        return None
    noise = bound_variable("z")
    normals = {var: Coordinate(noise, k) for k, var in enumerate(spaces)}
    lines = [var for var, space in spaces.items() if space == Line]
    exponentials = [p for p in sp.Mul.make_args(body) if isinstance(p, sp.exp) and free(p) & set(lines)]
    exponent = sp.Add(*(part.args[0] for part in exponentials))
    precision = -sp.hessian(exponent, lines).expand() if lines and exponent.is_polynomial(*lines) else sp.zeros(0)
    bounded = all(space == Line or not space.has(sp.oo, -sp.oo) for space in spaces.values())
    if (
        not bounded
        or precision.rows != len(lines)
        or precision.has(*spaces)
        or any(precision[k, k] == 0 for k in range(len(lines)))
    ):
        raise InputError(
            f"the loss holds an integral in {len(spaces)} dimensions, and quadrature stops at "
            f"{MAX_QUADRATURE_DIMENSIONS}: use Gaussian or uniform noise, or an operator under which Z cancels"
        )
    if lines:
        root = precision.cholesky(hermitian=False)
        slope = root.lower_triangular_solve(sp.Matrix([exponent.diff(y).subs(dict.fromkeys(lines, 0)) for y in lines]))
        point = root.T.upper_triangular_solve(slope + sp.Matrix([normals[y] for y in lines]))
        height = exponent.subs(dict.fromkeys(lines, 0)) + slope.dot(slope) / 2
        mass = sp.exp(height) * sp.sqrt(2 * sp.pi) ** len(lines) / sp.Mul(*root.diagonal())
        body = (body / sp.Mul(*exponentials)).xreplace(dict(zip(lines, point, strict=True))) * mass
    for var, space in reversed(spaces.items()):
        if space != Line:
            share = (1 + sp.erf(normals[var] / sp.sqrt(2))) / 2
            body = body.xreplace({var: space.lo + (space.hi - space.lo) * share}) * (space.hi - space.lo)
    return body, noise, StandardNormal(len(spaces))
