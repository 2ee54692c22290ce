"""Whether a model of known sizes is derived with its arrays whole, or written out in its coordinates."""

from collections.abc import Mapping

import sympy as sp

from ..densities.declaration import written_size
from ..densities.law import hidden_in, terms_in
from ..limits import FEW_ENTRIES, FEW_STATES, MAX_HELD_VARIABLES, MAX_WRITTEN_OUT
from ..notation import has_stand_in, structure_in
from ..operators.lengths import General, lifted, rolled
from ..operators.operator import terms_of
from ..operators.rules.rule import rule_of
from ..operators.rules.sites import are_needed, has_arrays
from ..supports import as_support, size, vector_lengths


def routes(given: General) -> list[General]:
    """The forms in which to derive it, the best first. One of them is the given one."""
    operator, model, covariates, _ = given
    lengths, formula = vector_lengths(model.supports), sp.Tuple(*terms_in(model))
    if lengths and not are_needed(model):
        is_whole = any(fold.has(*lengths) for fold in formula.atoms(sp.Sum, sp.Product))
        most_named = min(FEW_ENTRIES, sum(lengths.values()) // 2)  # each one is a case of its own at a site
        if not is_whole or _is_tiny(given) or _count_of_named(model, given) > most_named:
            return [given]
        if _count_of_named(operator, given) > FEW_ENTRIES:
            taken = {symbol.name for term, _ in terms_of([operator, model]) for symbol in term.atoms(sp.Symbol)}
            if _count_of_named(operator := rolled(operator, taken), given) > FEW_ENTRIES:
                return [given]
    elif lengths and _is_short(lengths) and written_terms(given) <= MAX_WRITTEN_OUT:
        return [given]  # it stays whole as it is, and its hypotheses are checked at its own length
    elif not lengths and not has_arrays(model, covariates):
        return [given]
    if not (general := lifted(operator, model, covariates)).sizes:
        return [given]
    # The mass of a short vector may have a closed form, or be a sum that can be listed.
    rule = rule_of(operator)
    takes_it_as_it_stands = getattr(rule, "reads", None) == "mass"
    needs_mass = lengths and not model.normalized and rule.partition != "cancels" and not takes_it_as_it_stands
    has_few = not are_needed(model) and sum(lengths.values()) <= MAX_HELD_VARIABLES
    return [given, general] if needs_mass and has_few else [general, given]


def written_terms(given: General) -> int:
    lengths = vector_lengths(given.model.supports).values()
    return max([written_size(sp.Tuple(*terms_in(given.model))), *(int(n) for n in lengths if n.is_Integer)])


def _is_short(lengths: Mapping[sp.IndexedBase, sp.Expr]) -> bool:
    return all(length.is_Integer for length in lengths.values()) and bool(sum(lengths.values()) <= FEW_ENTRIES)


def _is_tiny(given: General) -> bool:
    """Written out, it gets the stronger checks, and its loss is as short."""
    model = given.model
    if has_stand_in(model.expr) or structure_in(model.where) or vector_lengths(given.covariates) or hidden_in(model):
        return False
    lengths = vector_lengths(model.supports)
    states = max(size(as_support(model.supports[x]).entry.space) or 0 for x in lengths)
    return bool(_is_short(lengths) and states <= FEW_STATES and written_terms(given) <= MAX_WRITTEN_OUT)


def _count_of_named(thing: object, given: General) -> int:
    """Of the coordinates that are named by their numbers."""
    entries = {entry for term, _ in terms_of(thing) for entry in term.atoms(sp.Indexed)}
    return sum(entry.base in given.model.supports and entry.indices[0].is_Integer for entry in entries)
