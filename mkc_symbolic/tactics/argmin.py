"""How "these two objectives have the same minimisers" is stated."""

from collections.abc import Callable

import sympy as sp

from ..errors import ProofError
from ..kernel import Theorem
from ..terms import Eq, Positive, free, unfold
from .lemma import Lemma, Proof, Statements, lemma
from .scope import Scope


def same_argmin(
    title: str,
    parameter: sp.Expr | tuple[sp.Expr, ...],
    objective: sp.Expr,
    loss: sp.Expr,
    constant: sp.Expr | int,
    scale: sp.Expr | int = 1,
    given: Statements = (),
    premises: Statements = (),
) -> Callable[[Proof], Lemma]:
    """The lemma objective = scale * loss + constant, with scale > 0. Only the loss may hold the parameter."""
    parameters = set(parameter) if isinstance(parameter, tuple) else {parameter}
    for fixed in map(sp.sympify, (scale, constant)):
        if moving := parameters & free(unfold(fixed)):
            raise ProofError(f"{title}: {fixed} depends on {moving.pop()}")
    if not parameters <= free(unfold(objective)):
        raise ProofError(f"{title}: the objective must show how it depends on {parameter}")

    def declare(proof: Proof) -> Lemma:
        def with_positive_scale(s: Scope) -> Theorem:
            s.fact(Positive(scale))
            return proof(s)

        return lemma(title, Eq(objective, scale * loss + constant), given, premises)(with_positive_scale)

    return declare
