"""A polynomial times the exponential of a quadratic form, integrated over all its variables at once."""

from functools import cache

import sympy as sp
from sympy.polys.matrices import DomainMatrix

from ...terms import Int, Line, free
from ..context import Frame

FEWEST_VARIABLES = 3  # with fewer, one integral after another is quick, and the kernel can check each


def is_candidate(frames: list[Frame]) -> bool:
    return len(frames) >= FEWEST_VARIABLES and all(space == Line for _, space in frames)


def gaussian_integral(body: sp.Expr, variables: list[sp.Symbol]) -> tuple[sp.Expr, list[sp.Expr]] | None:
    """The value, and the leading minors of the precision, which must all be positive. None for any other integrand."""
    factors = sp.Mul.make_args(body)
    exponent = sp.Add(*(factor.args[0] for factor in factors if isinstance(factor, sp.exp)))
    weight = sp.Mul(*(factor for factor in factors if not isinstance(factor, sp.exp)))
    if body.has(Int) or not (exponent.is_polynomial(*variables) and weight.is_polynomial(*variables)):
        return None
    slopes = sp.Matrix([exponent.diff(var) for var in variables])
    precision = -slopes.jacobian(variables).applyfunc(sp.expand)
    if not free(sp.Tuple(*precision)).isdisjoint(variables):
        return None
    minors = [sp.factor(precision[:n, :n].det("berkowitz")) for n in range(1, len(variables) + 1)]
    if 0 in minors:
        return None
    origin = dict.fromkeys(variables, sp.S.Zero)
    tilt = slopes.xreplace(origin)
    mean = _solved(precision, tilt)
    height = sp.factor(exponent.xreplace(origin) + tilt.dot(mean) / 2)
    mass = (2 * sp.pi) ** sp.Rational(len(variables), 2) * sp.exp(height) / sp.sqrt(minors[-1])
    if free(weight).isdisjoint(variables):
        return weight * mass, minors
    centred = sp.Poly(weight.xreplace({x: x + shift for x, shift in zip(variables, mean, strict=True)}), *variables)
    return mass * _expectation(centred, _solved(precision, sp.eye(len(variables)))), minors


def _solved(matrix: sp.Matrix, right: sp.Matrix) -> sp.Matrix:
    """Without fractions until the end, which keeps symbolic entries small."""
    left, known = DomainMatrix.from_Matrix(matrix).unify(DomainMatrix.from_Matrix(right.applyfunc(sp.expand)))
    numerators, denominator = left.solve_den(known)
    return numerators.to_Matrix().applyfunc(lambda entry: sp.cancel(entry / left.domain.to_sympy(denominator)))


def _expectation(polynomial: sp.Poly, covariance: sp.Expr) -> sp.Expr:
    @cache
    def moment(indices: tuple[int, ...]) -> sp.Expr:
        """Isserlis: pair the first coordinate with each of the others."""
        if not indices:
            return sp.S.One
        first, *rest = indices
        return sp.Add(*(covariance[first, k] * moment((*rest[:n], *rest[n + 1 :])) for n, k in enumerate(rest)))

    def listed(powers: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(k for k, power in enumerate(powers) for _ in range(power))

    return sp.Add(*(coefficient * moment(listed(powers)) for powers, coefficient in polynomial.terms()))
