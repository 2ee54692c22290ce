"""A problem made concrete: numbers for its symbols, a function for each undefined energy, and a length."""

import sympy as sp
from sympy.core.function import AppliedUndef

from ..densities import Density
from ..densities.indexed import spelled_out
from ..densities.law import own_table, rebuilt, substituted
from ..operators import Operator
from ..operators.operator import instance
from ..supports import vector_lengths
from ..symbols import Replaced

SMALL_LENGTH = sp.Integer(3)


def lengths(model: Density) -> dict[sp.Expr, sp.Expr]:
    return {one: SMALL_LENGTH for length in vector_lengths(model.supports).values() for one in length.free_symbols}


def at_small_length(operator: Operator, model: Density) -> tuple[Operator, Density]:
    values = lengths(model)
    return (
        (instance(operator, values), spelled_out(substituted(model, values)))
        if values
        else (operator, spelled_out(model))
    )


def with_energies(term: sp.Expr, model: Density, variant: int) -> sp.Expr:
    """Each undefined energy as one of several smooth functions that give the model light tails."""
    calls = model.expr.atoms(AppliedUndef) if own_table(model) is None else set()
    if not calls:
        return term
    exponent = sp.Add(*(part.exp for part in model.expr.atoms(sp.exp)))
    slopes = {call.func: sp.expand_mul(exponent).coeff(call) for call in calls}

    def entries(argument: sp.Basic) -> dict[sp.Expr, sp.Expr]:
        if isinstance(argument, Replaced):
            vector, index, value = argument.args
            return entries(vector) | {index: value}
        return {v.indices[0]: v for v in model.variables if getattr(v, "base", None) == argument} or {0: argument}

    def energy(call: AppliedUndef) -> sp.Expr:
        point = [entry for argument in call.args for entry in entries(argument).values()]
        bowl = sp.Add(*((one - sp.Rational(n + variant, 3)) ** 2 for n, one in enumerate(point, 1))) / 2
        bowl += point[0] * point[-1] / (5 + variant)
        slope = slopes[call.func]
        return sp.exp(-bowl) if slope == 0 else bowl if slope.could_extract_minus_sign() else -bowl

    concrete = term.replace(lambda node: node.func in slopes, energy)
    return concrete.replace(lambda node: isinstance(node, sp.Derivative | sp.Subs), lambda node: node.doit())


def concrete_model(model: Density, variant: int) -> Density:
    if own_table(model) is not None or not model.expr.has(AppliedUndef):
        return model
    return rebuilt(model, lambda formula: with_energies(formula, model, variant), normalized=False)
