"""How "these two objectives have the same minimisers" is stated."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Literal, get_args

import sympy as sp

from ..errors import InputError, ProofError
from ..kernel import Theorem
from ..terms import Eq, Named, Positive, free, unfold
from .lemma import Lemma, Proof, Statements, lemma
from .scope import Scope

Sense = Literal["argmin", "argmax"]


@dataclass(frozen=True, eq=False, kw_only=True)
class SameArgmin(Lemma):
    """``objective`` and ``loss`` have the same minimisers, among the ``parameters`` that meet the hypotheses."""

    parameters: tuple[sp.Expr, ...]
    objective: sp.Expr
    loss: sp.Expr

    @property
    def argmin_form(self) -> Eq:
        """For display only: it has no notation that the statement lacks, and none to define."""
        return Eq(*(optimisers(natural_sense(side), side, self.parameters) for side in (self.objective, self.loss)))


def natural_sense(loss: sp.Expr) -> Sense:
    """A loss in which each term has a minus sign reads better as something to maximise."""
    return "argmax" if all(term.as_coeff_Mul()[0].is_negative for term in sp.Add.make_args(loss)) else "argmin"


def optimisers(sense: Sense, loss: sp.Expr, parameters: tuple[sp.Expr, ...]) -> Named:
    """For display only: the argmin of the loss, or the argmax of its negative."""
    if sense not in get_args(Sense):
        raise InputError(f"the sense is 'argmin' or 'argmax', not {sense!r}")
    term = loss if sense == "argmin" else -loss
    slots = ", ".join(f"#{place}" for place in range(2, len(parameters) + 2))
    latex, text = (r"\left[#1\right]", "[#1]") if term.is_Add else ("#1", "#1")
    below = slots if len(parameters) == 1 else f"({slots})"
    templates = rf"\operatorname*{{{sense}}}_{{{slots}}}\; {latex}", f"{sense}_{below} {text}"
    return Named(*templates, sp.Tuple(term, *parameters), term, *parameters)


def parameters_of(parameter: sp.Expr | tuple[sp.Expr, ...], objective: sp.Expr) -> tuple[sp.Expr, ...]:
    """One symbol or several, each of which the objective must hold."""
    parameters = parameter if isinstance(parameter, tuple) else (parameter,)
    if not parameters or not set(map(unfold, parameters)) <= free(unfold(objective)):
        raise ProofError(f"the objective {objective} must show how it depends on {parameter}")
    return parameters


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
    parameters = parameters_of(parameter, objective)
    for fixed in map(sp.sympify, (scale, constant)):
        if moving := set(map(unfold, parameters)) & free(unfold(fixed)):
            raise ProofError(f"{title}: {fixed} depends on {moving.pop()}")

    def declare(proof: Proof) -> Lemma:
        @wraps(proof)
        def with_positive_scale(s: Scope) -> Theorem:
            s.fact(Positive(scale))
            return proof(s)

        plain = lemma(title, Eq(objective, scale * loss + constant), given, premises)(with_positive_scale)
        declared = {field.name: getattr(plain, field.name) for field in fields(plain) if field.init}
        return SameArgmin(**declared, parameters=parameters, objective=objective, loss=sp.sympify(loss))

    return declare
