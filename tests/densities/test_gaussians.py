"""Gaussian integrals in several variables, against Gauss-Hermite quadrature."""

import numpy as np
import pytest
import sympy as sp

from mkc_symbolic.analysis.integrals.gaussians import gaussian_integral

x, y, z, a, m = sp.symbols("x y z a m", real=True)
EXPONENT = -(x**2) - (y - m) ** 2 - z**2 + a * x * y + y * z / 3 + z


@pytest.mark.parametrize("weight", [sp.S(3), x * y, x**2 * z**2 - y**3 + a])
def test_a_polynomial_moment(weight):
    values = {a: sp.Rational(1, 2), m: sp.Rational(1, 4)}
    nodes, shares = np.polynomial.hermite.hermgauss(40)
    rest = sp.lambdify([x, y, z], (weight * sp.exp(EXPONENT + x**2 + y**2 + z**2)).subs(values))
    expected = np.einsum("ijk,i,j,k", rest(*np.meshgrid(nodes, nodes, nodes, indexing="ij")), shares, shares, shares)
    value, minors = gaussian_integral(weight * sp.exp(EXPONENT), [x, y, z])
    assert float(value.subs(values)) == pytest.approx(expected, rel=1e-10)
    assert [all(minor.subs(a, one) > 0 for minor in minors) for one in (1, 2)] == [True, False]


@pytest.mark.parametrize("body", [sp.exp(EXPONENT - x**4), abs(x) * sp.exp(EXPONENT), sp.exp(-((x - y) ** 2) - z**2)])
def test_other_integrands_are_left_alone(body):
    assert gaussian_integral(body, [x, y, z]) is None
