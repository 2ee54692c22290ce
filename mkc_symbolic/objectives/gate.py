"""What may stand in a loss: the symbols and functions of the model and the operator, and finite real numbers."""

from collections.abc import Iterator

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.logic.boolalg import Boolean

from ..analysis.forms.sums import unbound
from ..densities import Density
from ..densities.indexed import spelled_out
from ..densities.law import terms_in
from ..derivation.model import ModelSpec
from ..errors import Inconclusive, InputError
from ..inputs import one_symbol_per_name
from ..notation import require_in_range
from ..notation.reach import entries_in
from ..operators.operator import Operator, ranges_of, terms_of
from ..operators.rules.sites import are_needed
from ..supports import Supports, as_support, vector_lengths
from ..terms import Binder, Euclidean, Int

_NOT_FINITE = sp.nan, sp.zoo, sp.oo, -sp.oo, sp.I


def require_bound_indices(operator: Operator, model: Density) -> None:
    """An entry of the model's vector with a free index would pass for a known constant."""
    vectors = {getattr(var, "base", var) for var in model.variables if isinstance(var, sp.Indexed | sp.IndexedBase)}
    if not vectors:
        return
    lengths = set().union(*map(unbound, vector_lengths(model.supports).values()))
    for term, bound in terms_of(operator):
        for entry in sp.ordered(term.atoms(sp.Indexed)):
            loose = unbound(sp.Tuple(*entry.indices)) & unbound(term) - bound - lengths
            if entry.base in vectors and loose:
                raise InputError(
                    f"the index of {entry} is free: say what it runs over, as in over=({min(loose, key=str)}, 1, d), "
                    "which Diffusion, Jumps and Average all take"
                )


def require_no_stray_entry(model: Density) -> None:
    """The index of a sum would pass for a parameter, in an entry that stands outside the sum."""
    terms = sp.Tuple(*terms_in(model))
    summed = {index for fold in terms.atoms(sp.Sum, sp.Product) for index in fold.variables} & set(model.parameters)
    for entry, ends in entries_in(terms, {}) if summed else ():
        if strays := (unbound(entry) & summed) - ends.keys():
            index = min(strays, key=str)
            raise InputError(f"{entry} stands outside the sum or product over {index}: move it inside")


def least_lengths(model: Density) -> Boolean:
    """A surface has two entries or more, and a vector has each entry that the model names."""
    lengths = {x: length for x, length in vector_lengths(model.supports).items() if not length.is_Integer}
    needs = [length >= 2 for x, length in lengths.items() if as_support(model.supports[x]).tie]
    entries = (entry for term in terms_in(model) for entry, _ in entries_in(term, {})) if lengths else ()
    if named := {
        one for one in entries if one.base in lengths and unbound(one.indices[0]) <= unbound(lengths[one.base])
    }:
        quantities = ModelSpec.of(model, ()).quantities
        for entry in named:
            place = entry.indices[0] - quantities[entry.base].origin[0]
            needs += [place >= 0, lengths[entry.base] >= place + 1]
    return sp.And(*(one for one in needs if isinstance(one, sp.Rel) and not (one.gts - one.lts).is_nonnegative))


def require_no_held_vector(model: Density) -> None:
    if any(isinstance(one.space, Euclidean) for term in terms_in(model) for one in term.atoms(Int)):
        raise InputError(
            "the model holds an integral over a whole vector, as a marginal does if the integral over its hidden units "
            "does not factorise, or may be infinite: give their number a value, or make them independent"
        )


def require_known_indices(operator: Operator, model: Density, covariates: Supports) -> None:
    """Refuse an operator that reads past the end of a matrix, or of a vector whose length is a number."""
    supports, ends = {**model.supports, **covariates}, {index: (lo, hi) for index, lo, hi in ranges_of(operator)}
    if len(set(ranges_of(operator))) > len(ends):  # one index has two ranges
        ends = {}
    terms = [(term, ends) for term, _ in terms_of(operator) if term.has(sp.Indexed)]
    if terms:
        one_symbol_per_name(sp.Tuple(*(term for term, _ in terms), *terms_in(model), *supports).atoms(sp.IndexedBase))
        lengths = {x: length for x, length in vector_lengths(supports).items() if length.is_Integer}
        require_in_range([*((term, {}) for term in terms_in(model)), *terms], lengths)


def require_sound(loss: sp.Expr, model: Density, sources: list[object]) -> None:
    """Refuse a loss that holds what neither the model nor the ``sources`` do, or that has no finite value."""
    terms = list(terms_of([model, sources]))
    strays = unbound(loss) - set().union(*(unbound(term) - bound for term, bound in terms))
    if calls := loss.atoms(AppliedUndef):
        strays |= {call.func for call in calls} - {call.func for term, _ in terms for call in term.atoms(AppliedUndef)}
    if strays:
        raise Inconclusive(
            f"no loss can be vouched for: the one derived holds {min(map(str, strays))}, which belongs to neither the "
            "model nor the operator. If a length is symbolic, give it a value"
        )
    if not are_needed(model) and vector_lengths(model.supports):
        variables = set(spelled_out(model).variables)
        entries = loss.atoms(sp.Indexed) - variables
        if outside := [entry for entry in entries if entry.base in model.supports]:
            raise InputError(f"the operator reads {min(outside, key=str)}, which is not a coordinate of the model")
    if (number := next(_values_that_are_not_finite(loss), None)) is not None:
        raise Inconclusive(
            f"no loss can be vouched for: the one derived holds {number}. Check that the model and the operator have "
            "finite real values on the whole support, and write any zeros of the model with Piecewise"
        )


def _values_that_are_not_finite(term: sp.Basic) -> Iterator[sp.Basic]:
    """An end of a range, or a side of a comparison, may be infinite."""
    if term in _NOT_FINITE:
        yield term
    elif isinstance(term, Binder | sp.Sum | sp.Product | sp.Integral):
        yield from _values_that_are_not_finite(term.args[0])
        yield from sp.Tuple(*term.args[1:]).atoms() & {sp.nan, sp.zoo}
    elif not term.is_Relational:
        for part in term.args:
            yield from _values_that_are_not_finite(part)
