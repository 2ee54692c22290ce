"""Both verdicts on finitely many states, from the operator's matrices."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

import numpy as np
import sympy as sp

from ...analysis.probing import value_sets
from ...analysis.state_values import Unlisted
from ...densities import Density, trials
from ...errors import MkcError
from ...limits import MAX_DECIDED_STATES
from ...operators import Operator
from ...operators.matrices.best_factor import Overlaps, rising_pair, side_by_side
from ...operators.matrices.channels import Parts
from ...operators.matrices.graph import Links, keeps_ratios
from ...operators.matrices.kernel_stages import Matrix
from ...operators.matrices.state_lists import Signs, States, states_of, where_positive
from ...operators.rules.hypotheses import ON_THE_MODEL
from ...operators.rules.rule import symbols_of
from ...verdict import Verdict
from .grounds import Grounds, restrictions
from .pair_search import BLIND, contraction_at, rises, sign_of_number, witness

_RECHECKED = 32  # states up to which a witness is also put through ``contraction``
_BY_ROWS = "that the factor is allowed, by an exact comparison of each two rows of the operator's matrix"
_SHARE = "that the factor leaves a share of KL itself"


def on_listed_states(operator: Operator, model: Density, strictly: bool) -> Verdict:
    """For q positive at every state, and for q positive just where the model is. Raises ``Unlisted``."""
    states = states_of(model.supports, MAX_DECIDED_STATES)
    try:
        verdict = _Decision(operator, model, states).verdict(strictly)
    except Unlisted:
        if (positive := where_positive(model, states)).count in (0, states.count):
            raise
        verdict = _Decision(operator, model, positive).verdict(strictly)
        return verdict if verdict.witness else replace(verdict, hypotheses=(ON_THE_MODEL, *verdict.hypotheses))
    if verdict.witness or not strictly or (positive := where_positive(model, states)).count in (0, states.count):
        return verdict
    return _Decision(operator, model, positive).verdict(strictly)


class _Decision:
    def __init__(self, operator: Operator, model: Density, states: States) -> None:
        self._operator, self._model, self._states = operator, model, states
        self._symbols, where = symbols_of(operator, model)
        self._signs = Signs(where & model.where)
        self._parts = Parts(states, self._signs).add(operator)

    def verdict(self, strictly: bool) -> Verdict:
        channels, sign = self._parts.channels, self._signs.proved
        excess = sign(sp.factor(sp.Add(*(channel.weight * (channel.load - 1) for channel in channels))))
        if excess < 0 or (excess == 0 and not strictly):
            return self._proved(strictly, _SHARE * (excess < 0))
        if excess == 0:
            links = self._links()
            for channel in channels:
                links.follow(channel.stages)
            if (direction := links.blind_direction()) is None:
                return self._proved(strictly)
            return self._blind(direction, all(keeps_ratios(channel.stages, direction) for channel in channels))
        weight, matrix = sp.Add(*(channel.weight for channel in channels)), side_by_side(channels, sign)
        overlaps = Overlaps(matrix, weight, sign)
        if violation := overlaps.violation():
            return self._rising(*rising_pair(matrix, weight, violation, sign), strictly)
        for shared in overlaps.erased if strictly else ():
            if (direction := self._erasing(matrix, dict(shared)).blind_direction()) is not None:
                return self._blind(direction, self._loses_nothing(matrix, weight, direction))
        return self._proved(strictly, _BY_ROWS)

    def _links(self) -> Links:
        links = Links(self._states.count, self._parts.grafts)
        for flow in self._parts.flows:
            links.follow([flow])
        return links

    def _erasing(self, matrix: Matrix, shared: dict[int, sp.Expr]) -> Links:
        """At the best factor, r may differ from 1 only at states whose rows agree on the outputs that tell nothing."""
        links, silent, pinned, edges = self._links(), shared.keys() | matrix.floor.keys(), [], []
        for x, row in enumerate(matrix.rows):
            edges += [(x, y) for y in row if y not in silent]
            gaps = (row.get(y, 0) - shared.get(y, 0) for y in chain(shared, (y for y in row if y in silent)))
            pinned += [x] * any(self._signs.proved(gap) != 0 for gap in gaps)
        inputs, outputs = np.array(edges, np.int64).reshape(-1, 2).T
        links.overlap([(inputs, outputs)], np.arange(len(matrix.rows)), np.full(outputs.max(initial=0) + 1, -1))
        links.pin(np.array(pinned, np.int64))
        return links

    def _loses_nothing(self, matrix: Matrix, weight: sp.Expr, direction: Sequence[int]) -> bool:
        """Whether each value of r but 1 has, under a uniform q, the mass after the map that it had before."""
        masses, moved, balance = {y: low * len(direction) for y, low in matrix.floor.items()}, {}, {}
        for row, level in zip(matrix.rows, direction, strict=True):
            balance[level] = balance.get(level, 0) + weight
            for y, entry in row.items():
                masses[y], moved[y] = masses.get(y, 0) + entry, moved.get(y, 0) + level * entry
        for y, change in moved.items():
            level = round(float(change / masses[y]))
            if self._signs.proved(change - level * masses[y]) != 0:
                return False
            balance[level] = balance.get(level, 0) - masses[y]
        return all(self._signs.proved(mass) == 0 for level, mass in balance.items() if level)

    def _proved(self, strictly: bool, step: str = "") -> Verdict:
        stated = restrictions(self._operator, self._model)
        supposed = [term > 0 if strictly else term >= 0 for term in sp.ordered(self._signs.supposed)]
        if not strictly:
            supposed = [need for need in supposed if not self._signs.is_nonnegative(need.lhs)]
        return Grounds([need for need in supposed if need is not sp.true], stated).verdict(step)

    def _law(self, masses: Sequence[sp.Expr | int]) -> Density:
        return trials.from_weights(dict(zip(self._states.rows, masses, strict=True)), self._model.supports)

    def _values(self) -> dict[sp.Expr, sp.Expr]:
        where = sp.And(self._signs.where, *(term > 0 for term in self._signs.supposed))
        if self._symbols and not (values := next(value_sets(self._symbols, where, 1), {})):
            raise Unlisted(f"no values of the operator's symbols were found for which {where}")
        return {symbol: values[symbol] for symbol in sp.ordered(self._symbols)}

    def _blind(self, direction: Sequence[int], maps_agree: bool) -> Verdict:
        unit, values = 2 * max(map(abs, direction)), self._values()
        p, q = self._law([unit + level for level in direction]), self._law([1] * len(direction))
        if not maps_agree or not all(self._agreements(direction, p, q, values)):
            raise Unlisted("a pair that the operator should not tell apart failed its check")
        return Verdict("refuted", BLIND, witness={"p": p, "q": q, **values})

    def _agreements(
        self, direction: Sequence[int], p: Density, q: Density, values: dict[sp.Expr, sp.Expr]
    ) -> Iterator[bool]:
        yield from (keeps_ratios([flow], direction) for flow in self._parts.flows)
        for fibres in np.zeros(len(direction), np.int64), *self._parts.grafts:
            totals = np.zeros(len(direction), object)
            np.add.at(totals, fibres, np.array(direction, object))
            yield not totals.any()
        if len(direction) <= _RECHECKED:
            with suppress(MkcError):
                yield sign_of_number(contraction_at(self._operator, values, p, q)) not in ("positive", "negative")

    def _rising(self, p: list[sp.Expr], q: list[sp.Expr], value: sp.Expr, strictly: bool) -> Verdict:
        pair = self._law(p), self._law(q)
        if not self._parts.flows and not self._parts.grafts:
            return rises({"p": pair[0], "q": pair[1], **self._values()}, value, strictly)
        pairs = chain([pair], trials.pairs(self._model.supports))
        if found := witness(self._operator, self._model, pairs, ("negative",)):
            return rises(*found, strictly)
        raise Unlisted("the maps of this average do not contract, and its jumps or grafts may make up for that")
