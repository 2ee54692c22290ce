"""Whether a contraction is positive for all p ≠ q.

The kernel's equality cases say where r = p/q must be constant. The operator is strict if that ties all states together.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import chain

import sympy as sp

from ...analysis.context import Context
from ...analysis.probing import value_sets
from ...analysis.state_values import Unlisted
from ...densities import Density, trials
from ...densities.density import assemble
from ...densities.indexed import has_symbolic_length, substituted
from ...errors import MkcError
from ...operators import Average, Conditional, Diffusion, Grafting, Jumps, Likelihood, Marginalization, Operator
from ...operators.operator import Composition, factor_of, instance, stages
from ...supports import is_discrete, support_between
from ...verdict import Verdict
from ..custom import as_kernel, is_custom
from ..instances import at_small_length, lengths, symbols_of
from ..task import Task
from .blind_pairs import blind_pairs
from .connectivity import freed, ties_each_pair
from .grounds import Grounds, as_mixture, lemmas_of, load_of, restricted, theorems_for
from .hypotheses import ON_THE_MODEL, Unproved, fills_support, is_positive, stretches
from .kernel_stages import NoOperator
from .listed import on_listed_states
from .pair_search import BLIND, TIED, rises, search_time, sign_of_number, witness

_UNKNOWN = "the operator's moves were not shown to connect all states"
_INSTANCES = 2  # sets of values that are tried for the symbols of an operator and its supports


def strict(task: Task) -> Verdict:
    operator, model = at_small_length(task.operator, task.model)
    if not has_symbolic_length(task.model):
        return _strict(operator, model)
    with suppress(Unproved):
        if (verdict := _at_every_length(task.operator, task.model)) is not None:
            return verdict
    small = _strict(operator, model)
    if small.witness:
        return replace(small, witness={**small.witness, **lengths(task.model)})
    return Verdict("unknown", f"{_UNKNOWN} at every length")


def _strict(operator: Operator, model: Density) -> Verdict:
    try:
        listed = on_listed_states(operator, model, strictly=True)
    except NoOperator as fault:
        return Verdict("unknown", str(fault))
    except Unlisted as obstacle:
        return _unlisted(operator, model, obstacle)
    if listed.status == "conditional":  # a sign that is open entry by entry may be plain from the formula
        with suppress(Unproved):
            grounds, members = theorems_for(operator, model), _members(operator, model)
            if not grounds.assumed and _connect(members, model):
                return _proved(grounds, members)
    return listed


def _unlisted(operator: Operator, model: Density, obstacle: Unlisted) -> Verdict:
    try:
        grounds = theorems_for(operator, model)
    except Unproved as fault:
        found = _refuted(operator, model, [], obstacle)
        return _unknown(fault, obstacle) if found is None else found
    grounds, model = _generic(grounds, model)
    members = _members(operator, model)
    if _connect(members, model) or (members != [operator] and _connect_listed(members, model)):
        return _proved(grounds, members)
    is_cut = not fills_support(model)
    is_strict_there = is_cut and (within := _on_one_stretch(model)) is not None and _connect(members, within)
    may_fail_elsewhere = ON_THE_MODEL not in grounds.stated and not _would_connect(members, model)
    found = _refuted(operator, model, members, obstacle) if may_fail_elsewhere or not is_strict_there else None
    if found is not None:
        return found
    if is_strict_there:
        return _proved(grounds.needing([ON_THE_MODEL]), members)
    return _unknown(_UNKNOWN + " at which the model is positive" * is_cut, obstacle)


def _generic(grounds: Grounds, model: Density) -> tuple[Grounds, Density]:
    """What is assumed of the operator's symbols not to be negative is assumed to be positive."""
    bases = [getattr(variable, "base", variable) for variable in model.variables]
    sharper = {need: need.lhs > 0 for need in grounds.assumed if isinstance(need, sp.Rel) and not need.has(*bases)}
    assumed = [sharper.get(need, need) for need in grounds.assumed]
    return replace(grounds, assumed=assumed), restricted(model, sp.And(model.where, *sharper.values()))


def _connect_listed(members: list[Operator], model: Density) -> bool:
    try:
        return bool(members) and on_listed_states(Average(members), model, strictly=True).status == "proved"
    except Unlisted:
        return False


def _refuted(operator: Operator, model: Density, members: list[Operator], obstacle: Unlisted) -> Verdict | None:
    if (refuted := _refuted_for_some_values(operator, model)) is not None:
        return refuted
    candidates = chain(blind_pairs(members, model), trials.pairs(model.supports))
    if not (found := witness(operator, model, candidates, ("zero", "negative"), search_time(obstacle))):
        return None
    is_blind = sign_of_number(found[1]) == "zero"
    return Verdict("refuted", BLIND, witness=found[0]) if is_blind else rises(*found, strictly=True)


def _unknown(fault: Unproved | str, obstacle: Unlisted) -> Verdict:
    return Verdict("unknown", f"{fault}; {obstacle}; and no pair was found that the operator cannot tell apart")


def _members(operator: Operator, model: Density) -> list[Operator]:
    """For an operator whose parts all contract: operators whose contractions are all 0 if this one's is."""
    if isinstance(operator, Average):
        where = model.where & symbols_of(operator, model)[1]
        weighted = (member for member, weight in operator._members() if is_positive(weight, {}, where))
        return [one for member in weighted for one in _members(member, model)]
    if is_custom(operator):
        if Context().sign(1 - load_of(operator, model)) == "positive":
            return [Likelihood()]
        if (mixed := as_mixture(operator, model)) is not None:
            return [mixed]
    elif not isinstance(operator, Composition):
        return [operator]
    first = _members(stages(operator)[0], model) if isinstance(operator, Composition) else []
    is_tied = any(isinstance(stage, Grafting) for stage in stages(operator))  # to the data, so it is no kernel
    kernel = as_kernel(operator, model) if factor_of(operator) == 1 and not is_tied else None
    return first if kernel is None else [*first, Conditional(kernel)]


def _connect(members: list[Operator], model: Density) -> bool:
    if any(ties_each_pair(member, model) for member in members):
        return True
    return _would_connect(members, model) and fills_support(model)


def _would_connect(members: list[Operator], model: Density) -> bool:
    """If q is positive all over the supports."""
    is_product = not any(support.has(*model.variables) for support in model.supports.values())
    return is_product and set(model.variables) == set().union(*(freed(member, model) for member in members))


def _on_one_stretch(model: Density) -> Density | None:
    if len(runs := stretches(model) or []) != 1:
        return None
    ((variable, support),) = model.supports.items()
    return assemble(
        sp.S.One, {variable: support_between(*runs[0], is_discrete(support))}, False, model.where, model.validity
    )


def _proved(grounds: Grounds, members: list[Operator]) -> Verdict:
    return replace(grounds, lemmas=[one for member in members for one in lemmas_of(member, True)]).verdict(TIED)


def _refuted_for_some_values(operator: Operator, model: Density) -> Verdict | None:
    """Where symbols stand between the operator and a matrix."""
    symbols, where = symbols_of(operator, model)
    symbols |= {one for one in model.parameters if any(support.has(one) for support in model.supports.values())}
    if not symbols or not all(map(is_discrete, model.supports.values())):
        return None
    for values in value_sets(symbols, where & model.where, _INSTANCES):
        with suppress(MkcError):
            verdict = on_listed_states(instance(operator, values), substituted(model, values), strictly=True)
            if verdict.witness:
                return replace(verdict, witness={**verdict.witness, **values})
    return None


def _at_every_length(operator: Operator, model: Density) -> Verdict | None:
    grounds, model = _generic(theorems_for(operator, model), model)
    if (site := _one_site(operator, model)) is None or not _connect(*site):
        return None
    return _proved(grounds, site[0]) if isinstance(operator, Likelihood) or fills_support(model) else None


def _one_site(operator: Operator, model: Density) -> tuple[list[Operator], Density] | None:
    """The same question for one coordinate, if the operator treats each of them alike and alone."""
    if len(model.variables) > 1 or is_custom(operator):
        return None
    ((base, power),) = model.supports.items()
    site = sp.Dummy(base.name, real=True)
    line = assemble(sp.S.One, {site: power.support}, False, model.where, model.validity)
    if isinstance(operator, Likelihood) or (
        isinstance(operator, Diffusion) and not operator.variance.is_Matrix and not operator.variance.has(base)
    ):
        return [Diffusion(operator.variance) if isinstance(operator, Diffusion) else operator], line
    if not isinstance(operator, Jumps | Average) or operator.over is None:
        return None
    index, first, last = operator.over
    if last - first + 1 != power.length or first != at_small_length(operator, model)[1].variables[0].indices[0]:
        return None
    if isinstance(operator, Average):
        dropped = Marginalization(drop=[base[index]])
        is_each = any(
            one == dropped and w.is_positive for one, w in zip(operator.operators, operator.weights, strict=True)
        )
        return ([Marginalization(drop=[site])], line) if is_each else None
    own = [instance(jump, {base[index]: site}) for jump in operator.jumps]
    kept = [(move, 1 if rate.is_positive else rate) for move, rate in own if set(move) == {site}]
    kept = [(move, rate) for move, rate in kept if not sp.Tuple(rate, move[site]).has(base, index)]
    return ([Jumps(kept)], line) if kept else None
