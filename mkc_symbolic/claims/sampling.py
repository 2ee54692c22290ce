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
class SampledLaw:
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

    def total(self, term: sp.Basic, around: Sequence[sp.Symbol], taken: Collection[str]) -> Int | None:
        """If the term is a mean under the law, the sum over the draws of what it averages.

        Draw k of x is ``x_drawn(…, k)``, with each index ``around`` the term that chooses the law.
        """
        if not isinstance(term, Int):
            return None
        k = fresh("k", [*around, *map(variable, taken)])
        indices = [index for index in around if index in self.depends_on]
        draws: dict[sp.Symbol, Named] = {}
        for var, space in zip(self.variables, self.binders[1::2], strict=True):
            if not isinstance(term, Int) or unfold(term.space) != unfold(space.xreplace(draws)):
                return None
            draw = sp.Function(f"{var.name}_drawn", real=True)(*indices, k)
            draws[var] = Named(f"{latex(var)}^{{(#1)}}", f"{text(var)}^(#1)", draw, k)
            term = term.at(draws[var])
        factors = list(sp.Mul.make_args(term))
        for weight in map(unfold, sp.Mul.make_args(self.law.xreplace(draws))):
            if weight not in (meanings := [unfold(factor) for factor in factors]):
                return None
            del factors[meanings.index(weight)]
        return Int(sp.Mul(*factors), k, Indices(self.size))


def over_samples(loss: sp.Expr, samples: Sequence[SampledLaw], known: Collection[sp.FunctionClass] = ()) -> sp.Expr:
    """The loss with a sample mean for each mean under a sampled law. Only a ``known`` density may be left in it."""
    used, taken = set(), names_in([loss])
    if len({var for sample in samples for var in sample.variables}) < sum(len(one.variables) for one in samples):
        raise InputError("two samples have the same variable, so their draws would share a name")

    def estimated(term: sp.Basic, around: tuple[sp.Symbol, ...], moving: frozenset[sp.Symbol]) -> sp.Basic:
        for sample in samples:
            if (total := sample.total(term, around, taken)) is not None:
                if moved := moving & sample.depends_on:
                    raise ProofError(
                        f"a sample from {sample.law} does not follow that law as {min(moved, key=str)} moves"
                    )
                used.add(sample)
                return inside(total, around, moving) / sample.size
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
    left = {call.func for call in unfold(estimate).atoms(AppliedUndef)}.difference(known)
    for sample in samples:
        if sample not in used:
            raise ProofError(f"{loss} has no mean under {sample.law}")
        if unknown := sorted(map(str, left & _densities(unfold(sample.law)))):
            raise ProofError(f"a sample does not give {unknown[0]}, which is left in {estimate}")
    return estimate


def _densities(law: sp.Basic) -> set[sp.FunctionClass]:
    """The functions that make up a law, without those that only name its point."""
    return {law.func} if isinstance(law, AppliedUndef) else set().union(*map(_densities, law.args))
