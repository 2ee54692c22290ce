"""Differentiating under an integral, as a step of its own."""

import sympy as sp

from ..errors import InputError, ProofError
from ..kernel import Theorem
from ..terms import Deriv, Int, unfold
from .failures import located
from .scope import Scope
from .side_conditions import leibniz_at


def under_integral(scope: Scope, derivative: sp.Expr) -> Theorem:
    """The derivative of a dominated integral is the integral of the derivative, which is thereby known to converge."""
    slope = unfold(derivative)
    if not (isinstance(slope, Deriv) and isinstance(slope.body, Int)):
        raise InputError(f"under_integral takes the derivative of one integral, Deriv(Int(...), t), not {derivative}")
    try:
        return scope.learn(scope.settle(leibniz_at(slope)))
    except ProofError as error:
        raise located("differentiating under the integral", error) from None
