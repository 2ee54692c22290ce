"""Differentiating under an integral, as a step of its own."""

import sympy as sp

from ..kernel import Theorem
from ..terms import unfold
from .scope import Scope
from .side_conditions import leibniz_at


def under_integral(scope: Scope, derivative: sp.Expr) -> Theorem:
    """The derivative of a dominated integral is the integral of the derivative, which is thereby known to converge."""
    return scope.accept(leibniz_at(unfold(derivative)))
