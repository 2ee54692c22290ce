"""Differentiating under an integral, as a step of its own."""

import sympy as sp

from .. import kernel
from ..kernel import Theorem
from ..terms import free, fresh, unfold
from .scope import Scope


def under_integral(scope: Scope, derivative: sp.Expr) -> Theorem:
    """The derivative of a dominated integral is the integral of the derivative, which is thereby known to converge."""
    outside = unfold(derivative)
    var = fresh(outside.var.name, free(outside))
    inside = kernel.leibniz(outside.at(var), var, outside.direction)
    return scope.accept(kernel.instantiate(inside, {var: outside.point}))
