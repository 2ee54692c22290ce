"""One call of an energy for the data and the draws together: it is quicker, and a batch's statistics are shared."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import sympy as sp
from sympy.core.function import AppliedUndef

from ...derivation.putting import with_parts
from ...terms import Binder
from ..code.graph import ATOM, SUM
from .batches import Batch

Calls = dict[sp.Expr, sp.Expr]  # a column for each
_CLOSED = sp.Piecewise, sp.Sum, sp.Product, Binder


def plain_calls(term: sp.Basic) -> Iterator[sp.Expr]:
    """Those that are made for every row, under no condition and no sum."""
    if isinstance(term, AppliedUndef):
        yield term
    elif not isinstance(term, _CLOSED):
        for part in term.args:
            yield from plain_calls(part)


def with_columns(term: sp.Basic, calls: Calls) -> sp.Basic:
    """In those places alone: the variable of a sum may have the name of the data's."""
    if term in calls:
        return calls[term]
    if isinstance(term, _CLOSED) or not term.has(*calls):
        return term
    return with_parts(term, [with_columns(part, calls) for part in term.args])


def called_together(parts: Sequence[tuple[Batch, sp.Basic]]) -> list[tuple[Batch, Calls]]:
    """For each batch and term on it: the batch with columns for the calls that were joined to others."""
    batches, columns, groups = [batch for batch, _ in parts], [{} for _ in parts], defaultdict(list)
    for k, (batch, term) in enumerate(parts):
        for call in () if term.has(sp.Derivative, sp.Subs) else dict.fromkeys(plain_calls(term)):
            own = [batch.columns[argument] for argument in call.args if argument in batch.columns]
            if len(own) == len(call.args) and not any(one.is_shared for one in own):
                groups[call.func, tuple(one.domain.length for one in own)].append((k, call, own))
    first, graph = batches[0], batches[0].graph
    for (function, lengths), members in ((key, some) for key, some in groups.items() if len(some) > 1):
        arguments, vectors = [], [length is not None for length in lengths]
        for place, turn in enumerate(".T" * is_vector for is_vector in vectors):  # a row's entries stay side by side
            template = f"xp.concatenate([{', '.join(['{}' + turn] * len(members))}]){turn}"
            arguments.append(
                graph.value(template, *(own[place].value for *_, own in members), needs=(ATOM,) * len(members))
            )
        values = first.emitter.called(first.lowering.symbol(function), vectors, arguments)
        start = graph.literal("0")
        for k, call, _ in members:
            end = graph.value("{} + {}", start, batches[k].count, binds=SUM)
            value = graph.value("{}[{} : {}]", values, start, end, needs=(ATOM, SUM, SUM))
            (batches[k], columns[k][call]), start = batches[k].with_new("energy", value), end
    return list(zip(batches, columns, strict=True))
