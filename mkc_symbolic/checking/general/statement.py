"""A general claim in the kernel's terms, with what is known of each function in it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.core.relational import Relational

from ...densities.abstract import Signature, signature_of
from ...densities.probing import sample_points
from ...densities.supports import Power, space_of
from ...errors import Inconclusive, InputError
from ...terms import Binder, Deriv, Eq, Int, NonNegative, NonZero, Positive, free, unfold
from ..translation import translated, twins_for


@dataclass(frozen=True)
class Statement:
    lhs: Any
    relation: str
    rhs: Any
    assumptions: tuple[Any, ...]  # as typed
    conditions: tuple[Any, ...]  # the same, in the kernel's terms
    signatures: dict[Any, Signature | None]  # None for a function that is not a density
    twins: dict[Any, Any]

    @property
    def terms(self) -> sp.Tuple:
        return sp.Tuple(self.lhs, self.rhs, *(side for one in self.conditions for side in one.args))

    @cached_property
    def facts(self) -> tuple[Any, ...]:
        """What is assumed of the symbols alone."""
        return tuple(one for one in self.conditions if not one.has(AppliedUndef))

    def points(self, count: int, generic: bool) -> list[dict[Any, Any]]:
        supports = (space for function in self.signatures for space in self.spaces(function))
        return list(sample_points([self.terms, *supports], self.facts, count, generic))

    def spaces(self, function: Any) -> list[Any]:
        """Of each argument of a density or kernel, outputs first."""
        signature = self.signatures[function]
        pairs = () if signature is None else signature.outputs + signature.given
        return [space_of(support).xreplace(self.twins) for _, support in pairs]

    def outputs(self, call: Any) -> tuple[Any, ...]:
        signature = self.signatures.get(call.func)
        return () if signature is None else call.args[: len(signature.outputs)]


def read_statement(lhs: Any, relation: str, rhs: Any, assumptions: tuple[Any, ...]) -> Statement:
    typed = sp.Tuple(*map(unfold, (lhs, rhs, *assumptions)))
    if not all(isinstance(one, Relational) for one in assumptions):
        raise Inconclusive("beside abstract densities, each assumption must be one equation or inequality")
    signatures: dict[Any, Signature | None] = {}
    for call in sp.ordered(typed.atoms(AppliedUndef)):
        signature = signature_of(call)
        if signatures.setdefault(sp.Function(call.name, real=True), signature) != signature:
            raise InputError(f"two different functions are named {call.name}: declare it once, or rename one")
        if signature is not None:
            variables, supports = zip(*signature.outputs, *signature.given, strict=True)
            if any(isinstance(support, Power) or support.has(*variables) for support in supports):
                raise Inconclusive(f"the supports of {call.name} must be fixed sets, one for each variable")
    sets = [support for one in signatures.values() if one for _, support in one.outputs + one.given]
    twins = twins_for(*typed, *sets)

    def ours(term: Any) -> Any:
        return _plain(translated(term, twins))

    def fact(one: Any) -> Any:
        gap = ours(one.rhs) - ours(one.lhs) if "<" in one.rel_op else ours(one.lhs) - ours(one.rhs)
        return (
            Eq(gap, 0)
            if one.rel_op == "=="
            else {"!=": NonZero, "<": Positive, ">": Positive}.get(one.rel_op, NonNegative)(gap)
        )

    conditions = tuple(map(fact, typed[2:]))
    return Statement(ours(typed[0]), relation, ours(typed[1]), assumptions, conditions, signatures, twins)


def _plain(term: Any) -> Any:
    if not term.has(AppliedUndef):
        return term
    if isinstance(term, Binder):
        return term.rebuilt(_plain, _plain, frozenset())
    if isinstance(term, sp.Derivative):
        result = _plain(term.expr)
        for var in term.variables:
            result = Deriv(result, var)
        return result
    parts = map(_plain, term.args)
    return sp.Function(term.name, real=True)(*parts) if isinstance(term, AppliedUndef) else term.func(*parts)


def has_fixed_ranges(term: Any) -> bool:
    bound = {held.var for held in term.atoms(Int)}
    return all(free(held.space).isdisjoint(bound - free(term)) for held in term.atoms(Int))
