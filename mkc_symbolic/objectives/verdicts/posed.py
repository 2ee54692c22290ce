"""A verdict on the problem as it was posed: at its own sizes, at its covariates' own values, and in its matrices."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import sympy as sp

from ...bounded import attempt, seconds_left
from ...densities import Density
from ...densities.declaration import TooLarge, allowed
from ...densities.law import by_matrices
from ...errors import Inconclusive, InputError
from ...limits import MAX_SPELLED_TERMS, QUICKLY_SPELLED_TERMS
from ...notation import in_matrices
from ...supports import as_support, vector_lengths
from ...verdict import Verdict
from ..routes import routes, written_terms
from ..task import Task


def as_posed(decide: Callable[[Task], Verdict], task: Task) -> Verdict:
    try:
        verdict = _at_its_sizes(decide, task)
    except TooLarge as error:
        return Verdict("unknown", str(error))
    for symbol, value in (verdict.witness or {}).items():
        if (support := task.covariates.get(getattr(symbol, "base", symbol))) is None:
            continue
        own = as_support(support)
        if not own.is_product or own.entry.contains(value, value.is_Integer) is not sp.true:
            return Verdict("unknown", f"a pair against it was found, but only at {symbol} = {value}")
    if task.covariates and verdict.status in ("proved", "conditional"):
        verdict = replace(verdict, unchecked=(*verdict.unchecked, task.at_each_value))
    return _in_matrices(verdict)


def _at_its_sizes(decide: Callable[[Task], Verdict], task: Task) -> Verdict:
    """A proof for all sizes is one for these. A counterexample at other sizes is none."""
    if (general := next((route for route in routes(task.general) if route.sizes), None)) is None:
        return decide(task)
    verdict = Verdict("unknown", "it was not decided for a vector of any length")
    with suppress(InputError):  # the general model need not make sense at the small sizes that are tried
        verdict = decide(replace(task, operator=general.operator, model=general.model))
    is_lifted = sp.Tuple(*vector_lengths(general.model.supports).values()).has(*general.sizes)
    if verdict.status != "proved" and (count := written_terms(task.general)) <= allowed(MAX_SPELLED_TERMS):
        if count <= QUICKLY_SPELLED_TERMS:
            return decide(task)
        with suppress(Inconclusive):
            return attempt(decide, task, seconds=seconds_left() * 3 / 4)
    if verdict.witness and (is_lifted or verdict.witness.keys() & general.sizes.keys()):
        return Verdict(
            "unknown", f"it fails for a short vector, and one this long is not written out: {verdict.reason}"
        )
    hypotheses = (general.at_sizes(one) if isinstance(one, sp.Basic) else one for one in verdict.hypotheses)
    return replace(verdict, hypotheses=tuple(hypotheses))


def _in_matrices(verdict: Verdict) -> Verdict:
    def shown(thing: object) -> object:
        if isinstance(thing, Density):
            return by_matrices(thing)
        return in_matrices(thing) if isinstance(thing, sp.Basic) else thing

    witness = verdict.witness and {shown(key): shown(value) for key, value in verdict.witness.items()}
    return replace(verdict, hypotheses=tuple(map(shown, verdict.hypotheses)), witness=witness)
