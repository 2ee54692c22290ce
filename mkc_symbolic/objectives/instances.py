"""A problem made concrete: numbers for its symbols, a function for each undefined energy, and a length."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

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


@dataclass(frozen=True)
class Energies:
    """Each undefined energy as one of several smooth functions that give the model light tails.

    ``entries`` are those of the vectors that they take. An energy that is not ``trained`` is always the same.
    """

    abstract: Density
    entries: tuple[sp.Indexed, ...]
    trained: Collection[UndefinedFunction]

    @cached_property
    def slopes(self) -> dict[UndefinedFunction, sp.Expr]:
        if own_table(self.abstract) is not None or not (calls := self.abstract.expr.atoms(AppliedUndef)):
            return {}
        exponent = sp.expand_mul(sp.Add(*(part.exp for part in self.abstract.expr.atoms(sp.exp))))
        return {call.func: exponent.coeff(call) for call in sp.ordered(calls)}

    def model(self, variant: int) -> Density:
        return rebuilt(self.abstract, lambda formula: self.put_into(formula, variant), normalized=False)

    def put_into(self, term: sp.Expr, variant: int) -> sp.Expr:
        concrete = term.replace(lambda node: node.func in self.slopes, lambda call: self._energy(call, variant))
        return concrete.replace(lambda node: isinstance(node, sp.Derivative | sp.Subs), lambda node: node.doit())

    def _numbers(self, argument: sp.Basic) -> dict[sp.Expr, sp.Expr]:
        if isinstance(argument, Replaced):
            vector, index, value = argument.args
            return self._numbers(vector) | {index: value}
        return {entry.indices[0]: entry for entry in self.entries if entry.base == argument} or {0: argument}

    def _energy(self, call: AppliedUndef, variant: int) -> sp.Expr:
        """Its curvature differs from entry to entry, and from one variant to the next."""
        variant = variant * (call.func in self.trained) + list(self.slopes).index(call.func)
        point = enumerate((entry for argument in call.args for entry in self._numbers(argument).values()), 1)
        offsets = [(one - sp.Rational(n + variant, 3), 1 + sp.Rational(n * variant, 8)) for n, one in point]
        bowl = sp.Add(*(steepness * offset**2 for offset, steepness in offsets)) / 2
        bowl += offsets[0][0] * offsets[-1][0] / (5 + variant)
        slope = self.slopes[call.func]
        return sp.exp(-bowl) if slope == 0 else bowl if slope.could_extract_minus_sign() else -bowl
