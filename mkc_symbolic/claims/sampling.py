"""From a loss, which has means under laws, to its estimate, which has means over samples."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import sympy as sp
from sympy.core.function import AppliedUndef

from ..errors import InputError, ProofError
from ..tactics.textbook import names_in
from ..terms import Binder, Indices, Int, MeasureSpace, Named, free, fresh, unfold, variable
from ..terms.printing import latex, text


@dataclass(frozen=True)
class Sample:
    """``size`` draws from the ``law``. Its ``binders`` are each variable of the law, followed by that one's space."""

    law: sp.Expr
    binders: tuple[sp.Basic, ...]
    size: sp.Expr

    def __post_init__(self) -> None:
        are_paired = bool(self.binders) and len(self.binders) % 2 == 0
        if not are_paired or not all(isinstance(space, MeasureSpace) for space in self.binders[1::2]):
            raise InputError(f"a sample needs each variable of {self.law}, followed by its space")
        if not free(unfold(self.law)).issuperset(self.variables):
            raise InputError(f"{self.law} is no law of {', '.join(map(str, self.variables))}")

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        return self.binders[::2]

    @property
    def depends_on(self) -> frozenset[sp.Basic]:
        """The symbols that choose the law."""
        return free(unfold(sp.Tuple(self.law, *self.binders[1::2]))).difference(self.variables)

    def averaged(self, term: sp.Basic) -> sp.Expr | None:
        """What is averaged, in the sample's variables, if the term is a mean under its law."""
        for var, space in zip(self.variables, self.binders[1::2], strict=True):
            if not isinstance(term, Int) or unfold(term.space) != unfold(space) or var in free(unfold(term)):
                return None
            term = term.at(var)
        factors = list(sp.Mul.make_args(term))
        for weight in map(unfold, sp.Mul.make_args(self.law)):
            if weight not in (meanings := [unfold(factor) for factor in factors]):
                return None
            del factors[meanings.index(weight)]
        return sp.Mul(*factors)

    def total(self, body: sp.Expr, around: Sequence[sp.Symbol], taken: Collection[str]) -> Int:
        """The sum over the draws. Draw k of x is ``x_drawn(…, k)``, at each index ``around`` that chooses the law."""
        k = fresh("k", [*around, *map(variable, taken)])
        indices = [index for index in around if index in self.depends_on]
        draws = {}
        for var in self.variables:
            draw = sp.Function(f"{var.name}_drawn", real=True)(*indices, k)
            templates = f"{latex(var)}^{{(#1)}}", f"{text(var)}^(#1)"
            draws[var] = Named(*templates, draw, k)
        return Int(body.xreplace(draws), k, Indices(self.size))


def over_samples(loss: sp.Expr, samples: Sequence[Sample], known: Collection[sp.FunctionClass] = ()) -> sp.Expr:
    """The loss with a sample mean for each mean under a sampled law. Only a ``known`` density may be left in it."""
    used, taken = set(), names_in([loss])
    if len({var for sample in samples for var in sample.variables}) < sum(len(one.variables) for one in samples):
        raise InputError("two samples have the same variable, so their draws would share a name")

    def estimated(term: sp.Basic, around: tuple[sp.Symbol, ...], moving: frozenset[sp.Symbol]) -> sp.Basic:
        for sample in samples:
            if (body := sample.averaged(term)) is not None:
                if moved := moving & sample.depends_on:
                    raise ProofError(
                        f"a sample from {sample.law} does not follow that law as {min(moved, key=str)} moves"
                    )
                used.add(sample)
                return inside(sample.total(body, around, taken), around, moving) / sample.size
        return inside(term, around, moving)

    def inside(term: sp.Basic, around: tuple[sp.Symbol, ...], moving: frozenset[sp.Symbol]) -> sp.Basic:
        if isinstance(term, Named):
            body = estimated(term.body, around, moving)
            return term if body == term.body else body
        if isinstance(term, Binder):
            is_index = isinstance(term, Int) and term.space.is_counting
            within = (*around, term.var), moving if is_index else moving | {term.var}
            outside = (estimated(part, around, moving) for part in term.outside)
            return term.func(estimated(term.body, *within), term.var, *outside)
        parts = tuple(estimated(part, around, moving) for part in term.args)
        return term if parts == term.args else term.func(*parts)

    estimate = estimated(loss, (), frozenset())
    left = _functions(estimate).difference(known)
    for sample in samples:
        if sample not in used:
            raise ProofError(f"{loss} has no mean under {sample.law}")
        if unknown := sorted(map(str, left & _functions(sample.law))):
            raise ProofError(f"a sample does not give {unknown[0]}, which is left in {estimate}")
    return estimate


def _functions(term: sp.Basic) -> set[sp.FunctionClass]:
    return {call.func for call in unfold(term).atoms(AppliedUndef)}
