"""A lemma that declares its loss. Its statement is built from the parts, so the kernel proves that this is the loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import sympy as sp

from ..tactics.lemma import Lemma, Proof, lemma
from ..tactics.notation import Mean
from ..terms import Eq


@dataclass(frozen=True, eq=False, kw_only=True)
class LossLemma(Lemma):
    """contraction = the mean of ``loss`` under ``data`` + ``constant``."""

    data: sp.Expr
    loss: sp.Expr
    constant: sp.Expr


def loss_lemma(
    title: str,
    contraction: sp.Expr,
    data: Sequence[sp.Basic],
    loss: sp.Expr,
    constant: sp.Expr,
    given: Sequence[object],
    premises: Sequence[object] = (),
) -> Callable[[Proof], LossLemma]:
    """``data`` is the data density, followed by each of its variables and that variable's space."""
    statement = Eq(contraction, Mean(data[0], loss, *data[1:]) + constant)

    def declared(proof: Proof) -> LossLemma:
        plain = lemma(title, statement, given, premises)(proof)
        parts = title, statement, proof, plain.hypotheses, plain.premises
        return LossLemma(*parts, data=data[0], loss=loss, constant=constant)

    return declared
