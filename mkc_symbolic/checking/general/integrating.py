"""The integral of a bound that holds at each point."""

from collections.abc import Sequence

import sympy as sp

from ... import kernel
from ...analysis.context import Frame
from ...kernel import Theorem
from ...terms import Eq, Int

Pieces = Sequence[tuple[sp.Expr, sp.Expr]]  # constants, each with an integrand


def summed(pointwise: Theorem, binders: Sequence[Frame], pieces: Pieces) -> Theorem:
    """From the sign of a combination of integrands, that of the same combination of their integrals."""
    for var, space in reversed(binders):
        spread = kernel.algebra(Eq(pointwise.conclusion.term, sp.Add(*(scale * body for scale, body in pieces))))
        pieces = [(scale, Int(body, var, space)) for scale, body in pieces]
        split = kernel.linear(kernel.generalize(spread, var, space, almost=True), pieces)
        whole = kernel.monotone(kernel.generalize(pointwise, var, space, almost=True))
        parts = kernel.algebra(whole.conclusion.func(split.conclusion.rhs), [(1, whole), (-1, split)])
        pointwise = kernel.discharge(parts, kernel.defined(split, split.conclusion.lhs))
    return pointwise
