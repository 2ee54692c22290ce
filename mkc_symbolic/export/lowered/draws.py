"""An expectation in too many dimensions for quadrature, as a mean over draws of a standard normal vector."""

import sympy as sp

from ...derivation.loss import Expect
from ...terms import Int, Line, free
from .nodes import Coordinate, StandardNormal, bound_variable


def as_draws(mean: Expect) -> Int | None:
    """None unless the density is Gaussian in each variable that is not bounded. The others are drawn uniformly."""
    body, spaces, density = mean
    noise = bound_variable("z")
    normals = {var: Coordinate(noise, k) for k, var in enumerate(spaces)}
    lines = [var for var, space in spaces.items() if space == Line]
    gaussian = [p for p in sp.Mul.make_args(density) if isinstance(p, sp.exp) and free(p) & set(lines)]
    body *= density / sp.Mul(*gaussian)
    if any(space != Line and space.has(sp.oo, -sp.oo) for space in spaces.values()):
        return None
    if lines:
        exponent, centre = sp.Add(*(part.exp for part in gaussian)), dict.fromkeys(lines, 0)
        if not exponent.is_polynomial(*lines):
            return None
        precision = -sp.hessian(exponent, lines).expand()
        if precision.has(*spaces) or 0 in precision.diagonal():
            return None
        root = precision.cholesky(hermitian=False)
        slope = root.lower_triangular_solve(sp.Matrix([exponent.diff(y).subs(centre) for y in lines]))
        point = root.T.upper_triangular_solve(slope + sp.Matrix([normals[y] for y in lines]))
        height = exponent.subs(centre) + slope.dot(slope) / 2
        mass = sp.exp(height) * sp.sqrt(2 * sp.pi) ** len(lines) / sp.Mul(*root.diagonal())
        body = body.xreplace(dict(zip(lines, point, strict=True))) * mass
    for var, space in reversed(spaces.items()):
        if space != Line:
            share = (1 + sp.erf(normals[var] / sp.sqrt(2))) / 2
            body = body.xreplace({var: space.lo + (space.hi - space.lo) * share}) * (space.hi - space.lo)
    return Int(body, noise, StandardNormal(len(spaces)))
