"""Whether a contraction is 0 only at p = q.

The kernel's equality cases say where r = p/q must be constant. The operator is strict if that ties all states together.
"""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import sympy as sp

from ..densities import Density, trials
from ..densities.expectations import expectation, normalised
from ..densities.indexed import has_symbolic_length
from ..densities.supports import is_discrete, space_of
from ..operators import (
    Average,
    Conditional,
    Diffusion,
    Grafting,
    Jumps,
    Likelihood,
    Lumping,
    Marginalization,
    Mixture,
    Operator,
)
from ..operators.lemmas import diffusion, divergence, fibres, grafting, jumps, markov, mixture
from ..operators.operator import Composition, factor_of, instance, stages
from ..verdict import Verdict
from .contracts import by_theorems, theorems_for
from .custom import as_kernel, is_custom
from .freed import freed
from .instances import at_small_length, lengths
from .links import Links, Unreadable
from .pair_search import witness
from .task import Task

_TIED = ", p/q is constant along the operator's moves, and these connect all states"


def strict(task: Task) -> Verdict:
    operator, model = at_small_length(task.operator, task.model)
    is_symbolic = has_symbolic_length(task.model)
    if is_symbolic and (site := _one_site(task.operator, task.model)) and set(site[1].variables) == _freed(*site):
        return _proved(site[0])
    members = _members(operator, model) if theorems_for(operator, model) is not None else None
    is_product = not any(support.has(*model.variables) for support in model.supports.values())
    if members and not is_symbolic and is_product and set(model.variables) == _freed(members, model):
        return _proved(members)
    candidates = chain(_blind_pairs(members or [], model), trials.pairs(model.supports))
    if members and (links := _links(members, model)) is not None:
        direction = links.blind_direction()
        if (
            direction is None
            and not is_symbolic
            and (not links.unpinned() or not any(len(one) > 1 for one in links.equal))
        ):
            verdict, needed = _proved(members), tuple(term > 0 for term in sp.ordered(links.supposed))
            return Verdict("conditional", verdict.reason, needed) if needed else verdict
        if direction is not None:
            candidates = chain([_around_uniform(direction, links)], candidates)
    if found := witness(operator, model, candidates, "zero"):
        return Verdict(
            "refuted", "these laws differ, and their contraction is exactly 0", witness=found[0] | lengths(task.model)
        )
    return Verdict(
        "unknown",
        "the operator's moves were not shown to connect all states, and no pair was found that it cannot tell apart",
    )


def _members(operator: Operator, model: Density) -> list[Operator]:
    """Operators whose contractions are all 0 if this one's is."""
    if isinstance(operator, Average):
        return [one for member, weight in operator._members() if weight.is_positive for one in _members(member, model)]
    if is_custom(operator) and (1 - factor_of(operator)).is_positive:
        return [Likelihood()]
    if is_custom(operator) or isinstance(operator, Composition):
        if factor_of(operator) == 1 and (kernel := as_kernel(operator, model)) is not None:
            first = _members(stages(operator)[0], model) if isinstance(operator, Composition) else []
            return [*first, Conditional(kernel)]
        return _members(stages(operator)[0], model) if isinstance(operator, Composition) else []
    return [operator]


def _freed(members: list[Operator], model: Density) -> set[Any]:
    return set().union(*(freed(member, model) for member in members))


def _links(members: list[Operator], model: Density) -> Links | None:
    if (states := trials.few_states(model.supports)) is None:
        return None
    links = Links(model, states)
    try:
        for member in members:
            links.add(member)
    except Unreadable:
        return None
    return links


def _proved(members: list[Operator]) -> Verdict:
    kinds = {
        Conditional: markov.equality_case,
        Mixture: mixture.equality_case,
        Grafting: grafting.equality_case,
        Jumps: jumps.equality_case,
        Likelihood: divergence.zero_only_if_equal,
        Marginalization | Lumping: fibres.equality_case,
    }
    lemmas = [lemma for kind, lemma in kinds.items() if any(isinstance(member, kind) for member in members)]
    if any(isinstance(member, Diffusion) for member in members):
        lemmas.append(diffusion.on_whole_space.equality_case)
    return by_theorems(lemmas, _TIED)


def _one_site(operator: Operator, model: Density) -> tuple[list[Operator], Density] | None:
    """The same question for one coordinate, if the operator treats each of them alike and alone."""
    if len(model.variables) > 1 or is_custom(operator):
        return None
    ((base, power),) = model.supports.items()
    site = sp.Dummy(base.name, real=True)
    line = trials.from_formula(sp.S.One, {site: power.support})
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


def _around_uniform(direction: dict[Any, Any], links: Links) -> tuple[Density, Density]:
    unit, supports = 2 * max(map(abs, direction.values())), links.model.supports
    data = {state: unit + direction.get(state, 0) for state in links.states}
    return trials.from_weights(data, supports), trials.from_weights(dict.fromkeys(links.states, 1), supports)


def _blind_pairs(members: list[Operator], model: Density) -> Iterator[tuple[Density, Density]]:
    """A plain law, and the same law reweighted by a ratio that such operators tend to leave alone."""
    if trials.few_states(model.supports) is not None or any(s.has(*model.variables) for s in model.supports.values()):
        return
    q = next(trials.product_laws(model.supports))
    cells = [cell for member in members if isinstance(member, Lumping) for cell in member.cells[:1]]
    ratios = [sp.Piecewise((2, cell), (1, True)) for cell in cells]
    counts = [var for var, support in model.supports.items() if is_discrete(support)]
    ratios += [2 + (-1) ** var for var in counts]
    if any(isinstance(member, Grafting) for member in members):
        options = [trials.shapes(var, support) for var, support in model.supports.items()]
        mixed = [sp.Mul(*(one[0] + sign * one[1] for one in options)) / 2 ** len(options) for sign in (1, -1)]
        yield trials.from_formula(mixed[0] + mixed[1], model.supports), trials.from_formula(mixed[0], model.supports)
    for ratio in ratios:
        yield normalised(trials.from_formula(q.expr * ratio, model.supports, False)), q
    for member in members:
        if isinstance(member, Mixture) and len(model.variables) == 1:
            yield from _off_the_noise(member, q)


def _off_the_noise(operator: Mixture, q: Density) -> Iterator[tuple[Density, Density]]:
    """Mass is moved between two stretches that the noise does not reach."""
    ((var, support),), reach = q.supports.items(), space_of(*operator.noise.supports.values())
    ends = (sp.Min(*reach.args), sp.Max(*reach.args))
    for end, way, room in zip(ends, (-1, 1), space_of(support).args, strict=False):
        if end.is_number and end.is_finite and room.is_number and way * (room - end) > 0:
            unit = 1 if is_discrete(support) else min(sp.S.One, way * (room - end) / 2)
            stretches = [(way * (var - end) > n * unit) & (way * (var - end) <= (n + 1) * unit) for n in (0, 1)]
            masses = [expectation(q, sp.Piecewise((1, one), (0, True))) for one in stretches]
            if 0 not in masses:
                ratio = sp.Piecewise((1 + masses[1], stretches[0]), (1 - masses[0], stretches[1]), (1, True))
                yield trials.from_formula(q.expr * ratio, q.supports), q
