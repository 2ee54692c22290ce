"""Whether a contraction is positive for all p ≠ q.

The kernel's equality cases say where r = p/q must be constant. The operator is strict if that ties all states together.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, pairwise

import sympy as sp

from ...analysis.probing import value_sets
from ...analysis.state_values import Unlisted
from ...densities import Density, trials
from ...densities.density import assemble
from ...densities.indexed import has_symbolic_length
from ...densities.law import rebuilt, standing, substituted
from ...errors import MkcError
from ...operators import Average, Operator
from ...operators.matrices.kernel_stages import NoOperator
from ...operators.operator import instance, terms_of
from ...operators.rules.hypotheses import ON_THE_MODEL, Unproved, fills_support, reweighted, stretches
from ...operators.rules.rule import EACH_PAIR, Pair, PrimitiveRule, Vector, rule_of
from ...supports import as_support, is_discrete, periods_of, space_of, support_between, vector_lengths
from ...terms import Steps
from ...verdict import Verdict
from ..instances import at_small_length, lengths
from ..task import Task
from .grounds import Grounds, theorems_for
from .listed import on_listed_states
from .pair_search import BLIND, free_constants, rises, sign_of_number, witness
from .theorem import certified

_UNKNOWN = "the operator's moves were not shown to connect all states"
_INSTANCES = 2  # sets of values that are tried for the symbols of an operator and its supports


def strict(task: Task) -> Verdict:
    return certified(_at_any_length(task), task, strictly=True)


def _at_any_length(task: Task) -> Verdict:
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
            grounds, members = theorems_for(operator, model), rule_of(operator).members(model)
            if not grounds.assumed and _connect(members, model):
                return grounds.verdict()
    return listed


def _unlisted(operator: Operator, model: Density, obstacle: Unlisted) -> Verdict:
    try:
        grounds = theorems_for(operator, model)
    except Unproved as fault:
        found = _refuted(operator, model, [], obstacle)
        return _unknown(fault, obstacle) if found is None else found
    grounds, model = _generic(grounds, model)
    members = rule_of(operator).members(model)
    if _connect(members, model) or (
        [one.operator for one in members] != [operator] and _connect_listed(members, model)
    ):
        return grounds.verdict()
    is_cut = not fills_support(model)
    is_strict_there = is_cut and (within := _on_one_stretch(model)) is not None and _connect(members, within)
    may_fail_elsewhere = ON_THE_MODEL not in grounds.stated and not _connect(members, model, is_filled=True)
    found = _refuted(operator, model, members, obstacle) if may_fail_elsewhere or not is_strict_there else None
    if found is not None:
        return found
    if is_strict_there:
        return grounds.needing([ON_THE_MODEL]).verdict()
    return _unknown(_UNKNOWN + " at which the model is positive" * is_cut, obstacle)


def _generic(grounds: Grounds, model: Density) -> tuple[Grounds, Density]:
    """What is assumed of the operator's symbols not to be negative is assumed to be positive."""
    bases = [getattr(variable, "base", variable) for variable in model.variables]
    sharper = {need: need.lhs > 0 for need in grounds.assumed if isinstance(need, sp.Rel) and not need.has(*bases)}
    assumed = [sharper.get(need, need) for need in grounds.assumed]
    return replace(grounds, assumed=assumed), rebuilt(model, where=sp.And(model.where, *sharper.values()))


def _connect_listed(members: list[PrimitiveRule], model: Density) -> bool:
    try:
        return (
            bool(members)
            and on_listed_states(Average([one.operator for one in members]), model, strictly=True).status == "proved"
        )
    except Unlisted:
        return False


def _refuted(operator: Operator, model: Density, members: list[PrimitiveRule], obstacle: Unlisted) -> Verdict | None:
    if (refuted := _refuted_for_some_values(operator, model)) is not None:
        return refuted
    candidates = chain(_blind_pairs(members, model), trials.pairs(model.supports))
    if not (found := witness(operator, model, candidates, ("zero", "negative"), obstacle)):
        return None
    is_blind = sign_of_number(found[1]) == "zero"
    return Verdict("refuted", BLIND, witness=found[0]) if is_blind else rises(*found, strictly=True)


def _unknown(fault: Unproved | str, obstacle: Unlisted) -> Verdict:
    return Verdict("unknown", f"{fault}; {obstacle}; and no pair was found that the operator cannot tell apart")


def _connect(members: list[PrimitiveRule], model: Density, is_filled: bool = False) -> bool:
    """With ``is_filled``, for a q that is positive all over the supports, whatever the model is."""
    freed: set[sp.Expr] = set()
    for member in members:
        if (own := member.freed(model)) == EACH_PAIR:
            return True
        freed |= own
    is_product = not any(support.has(*model.variables) for support in model.supports.values())
    return is_product and freed == set(model.variables) and (is_filled or fills_support(model))


def _blind_pairs(members: list[PrimitiveRule], model: Density) -> Iterator[Pair]:
    """Pairs of laws on infinitely many states that the members may be unable to tell apart."""
    if any(support.has(*model.variables) for support in model.supports.values()):
        return
    q = next(trials.product_laws(model.supports))
    for member in members:
        yield from member.blind_pairs(model, q)
    stepped = (var for var, support in model.supports.items() if isinstance(space_of(support), Steps))
    yield from reweighted(q, (2 + (-1) ** var for var in stepped))
    if not fills_support(model) and len(runs := stretches(model) or []) > 1 and not periods_of(model.supports):
        first, *others = ((model.variables[0] >= low) & (model.variables[0] <= high) for low, high in runs)
        ratios = (sp.Piecewise((weight, first), *((1, cell) for cell in others), (0, True)) for weight in (2, 1))
        yield from pairwise(law for law, _ in reweighted(q, ratios))


def _on_one_stretch(model: Density) -> Density | None:
    if len(runs := stretches(model) or []) != 1:
        return None
    ((variable, support),) = model.supports.items()
    return assemble(
        sp.S.One, {variable: support_between(*runs[0], is_discrete(support))}, False, model.where, standing(model)
    )


def _refuted_for_some_values(operator: Operator, model: Density) -> Verdict | None:
    """Where symbols stand between the operator and a matrix."""
    symbols, where = free_constants(operator, model)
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
    vectors, small, is_filled = (
        vector_lengths(model.supports),
        at_small_length(operator, model)[1],
        fills_support(model),
    )
    if len(vectors) < len(model.variables):
        return None
    for base, length in vectors.items():
        first = next(one for one in small.variables if getattr(one, "base", None) == base).indices[0]
        vector, others = Vector(base, first, length, sp.Dummy(base.name, real=True)), vectors.keys() - {base}
        entry = as_support(model.supports[base]).entry.typed
        line = assemble(sp.S.One, {vector.site: entry}, False, model.where, standing(model))
        alone = (one for one in rule_of(operator).one_site(vector, None) if not _holds(one, others))
        members = [one for local in alone for one in rule_of(local).members(line)]
        if not _connect(members, line) or not (members[0].operator is operator or is_filled):
            return None
    return grounds.verdict()


def _holds(operator: Operator, vectors: set[sp.IndexedBase]) -> bool:
    return any(term.has(*vectors) for term, _ in terms_of(operator))
