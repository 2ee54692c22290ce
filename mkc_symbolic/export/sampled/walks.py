"""Contrastive divergence: the change of log q over some steps of a kernel, through which no gradient passes."""

from dataclasses import replace

import sympy as sp

from ...derivation.noise.entry_laws import Undrawable
from ...derivation.noise.means import Domain, Variables
from ...derivation.noise.plans import plan_for
from ...derivation.noise.walks import KernelStep, Sources, Walk
from ...errors import InputError
from ...supports import support_between
from ..code.graph import ATOM, PRODUCT, SUM, Value
from .batches import Batch, Column
from .drawing import drawn
from .joint_calls import called_together, with_columns


def change_over_walks(batch: Batch, draws: int) -> Value:
    """For each row, log q at the end of a walk less log q at the row."""
    loss, graph = batch.lowering.loss, batch.graph
    parts = [(batch, -loss.term), *(_at_the_end(batch.repeated(draws), walk) for walk in loss.walks)]
    joined = zip(called_together(parts), parts, strict=True)
    change, *ends = (rows.value(with_columns(term, calls)) for (rows, calls), (_, term) in joined)
    for energy in ends:  # their weights sum to 1
        change = graph.value("{} - {}", change, batch.mean(energy, draws), binds=SUM, needs=(SUM, PRODUCT))
    return change


def _at_the_end(batch: Batch, walk: Walk) -> tuple[Batch, sp.Expr]:
    """The rows there, and the weight times -log q. An index over which the operator is averaged is drawn too."""
    graph, model, weight = batch.graph, batch.lowering.model, walk.weight
    for index, first, last in walk.ranges:
        batch = drawn(batch, plan_for(sp.S.Zero, {index: Domain.of(support_between(first, last, True))}, False))
        weight *= last - first + 1
    variables = {x: batch.columns[x].domain for x in model.density.supports}
    state, functions = [batch.columns[x].value for x in variables], {}
    for sources, step in walk.steps:
        if step not in functions:
            functions[step] = _function_of(batch, step)
        inputs = _taken(batch, state, sources, step.inputs)
        arguments = graph.value(f"({{}}, {'{}, ' * len(inputs)})", batch.count, *inputs)
        outputs = graph.unshared("held_still({}, {})", functions[step], arguments)
        state = [graph.value(f"{{}}[{k}]", outputs, needs=(ATOM,)) for k in range(len(step.outputs))]
    ends = zip(variables.items(), _taken(batch, state, walk.ending, variables), strict=True)
    return batch.having({x: Column(domain, value) for (x, domain), value in ends}), -weight * batch.lowering.loss.term


def _taken(batch: Batch, state: list[Value], sources: Sources, variables: Variables) -> list[Value]:
    graph, found = batch.graph, []
    for slots, domain in zip(sources, variables.values(), strict=True):
        parts = [
            state[position] if entry is None else graph.value(f"{{}}[{entry}]", state[position], needs=(ATOM,))
            for position, entry in slots
        ]
        if domain.length is None or (domain.length != 1 and len(parts) == 1):
            found.append(parts[0])
        else:
            rows = graph.value(f"xp.stack([{', '.join(['{}'] * len(parts))}])", *parts)
            found.append(graph.value("{}.reshape({})", rows, batch.shape(domain.length)))
    return found


def _function_of(batch: Batch, step: KernelStep) -> Value:
    """It takes the number of rows and the inputs."""
    graph = batch.graph
    state = graph.argument("state", batch.count.scope, 0)
    count, *values = (graph.value(f"{{}}[{k}]", state, needs=(ATOM,)) for k in range(1 + len(step.inputs)))
    inputs = {x: Column(domain, value) for (x, domain), value in zip(step.inputs.items(), values, strict=True)}
    try:
        inside = drawn(replace(batch, count=count).having(inputs), plan_for(step.log_density, step.outputs, True))
    except Undrawable as error:
        raise InputError(f"the kernel cannot be drawn, since {error}") from None
    return graph.function("step", batch.count.scope, state, *(inside.columns[y].value for y in step.outputs))
