"""A Markov kernel on finitely many inputs, as a sparse matrix: where it is positive, and on demand its entries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Literal

import numpy as np
import sympy as sp
from scipy import sparse

from ...analysis.state_values import Array, Formulas, Unlisted, Values, ranked
from ...densities import Kernel
from ...densities.alignment import inside
from ...densities.kernel import assemble_kernel
from ...densities.law import own_table
from ...limits import MAX_DECIDED_STATES, MAX_ENTRIES, MAX_PATTERN, MAX_STATES
from ...verdict import Verdict
from ..rules.hypotheses import is_valid
from .kernel_outputs import all_outputs, telling_outputs
from .state_lists import Signs, States, crossed, states_of

_BLOCK = 500_000
Edges = tuple[Array, Array]  # the inputs and the outputs of positive entries
Row = dict[int, sp.Expr]


@dataclass(frozen=True)
class Matrix:
    """The entry for an input x and an output y is ``floor[y] + rows[x][y]``, and neither part is negative."""

    rows: list[Row]
    floor: Row


@dataclass(frozen=True)
class Stage:
    """One map. ``noisy`` lists the outputs of a mixture's noise, which ``edges`` leaves out.

    A flow has the edges of a short time, and a graft those of the marginal that it replaces.
    """

    outputs: States
    edges: Callable[[], Iterator[Edges]]
    matrix: Callable[[], Matrix]
    noisy: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    share: sp.Expr = sp.S.One  # of the input, beside the noise
    kind: Literal["map", "flow", "graft"] = "map"


class NoOperator(Unlisted):
    """An entry or a rate is negative or undefined."""


def require_weights(found: Array, what: str, states: States) -> None:
    if not (is_weight := found >= 0).all():
        raise NoOperator(f"{what} is negative or undefined at {states.place(np.argwhere(~is_weight)[0][0])}")


def of_kernel(kernel: Kernel, inputs: States, signs: Signs, is_last: bool) -> Stage:
    is_given = Formulas(inputs.columns, signs.proved).holds(inside(kernel.given, inputs.supports))
    if not is_given.all():
        raise Unlisted(f"the kernel is not given at {inputs.place(int(is_given.argmin()))}")
    if own_table(kernel) is not None:
        stage = _of_table(kernel, inputs, signs)
    elif is_last:
        outputs, formula = telling_outputs(kernel, inputs, signs)
        matrix = cache(lambda: _of_all_outputs(kernel, inputs, signs).matrix())
        stage = replace(_of_formula(formula, inputs, outputs, signs), matrix=matrix)
    else:
        stage = _of_all_outputs(kernel, inputs, signs)
    if not is_valid(kernel) and signs.proved(_row_mass(kernel, inputs, signs) - 1) != 0:
        raise Unlisted("the kernel's rows do not sum to 1")
    return stage


def scaled_to_markov(kernel: Kernel) -> tuple[Kernel, sp.Expr]:
    """A formula over the mass that all its rows have, and that mass, found state by state. Raises ``Unlisted``."""
    mass = _row_mass(kernel, states_of(kernel.given, MAX_DECIDED_STATES), Signs(kernel.where))
    validity = Verdict("proved", "it is not negative, and each row sums to 1")
    table = own_table(kernel)
    scaled = kernel.expr / mass if table is None else {key: one / mass for key, one in table.items()}
    return assemble_kernel(scaled, kernel.supports, kernel.given, kernel.where, validity), mass


def _row_mass(kernel: Kernel, inputs: States, signs: Signs) -> sp.Expr:
    whole = _of_all_outputs if own_table(kernel) is None else _of_table
    masses = _whole_masses(kernel, inputs, signs) or _masses(whole(kernel, inputs, signs).matrix())
    for x, mass in enumerate(masses):
        if signs.proved(mass) != 1 or signs.proved(mass - masses[0]) != 0:
            raise Unlisted(f"the kernel's row at {inputs.place(x)} sums to {mass}")
    return masses[0]


def _masses(matrix: Matrix) -> list[sp.Expr]:
    floor = sp.Add(*matrix.floor.values())
    return [sp.Add(floor, *row.values()) for row in matrix.rows]


def _whole_masses(kernel: Kernel, inputs: States, signs: Signs) -> list[sp.Expr] | None:
    """The sums of the rows of a formula whose entries are small fractions, however many of them are positive."""
    if own_table(kernel) is not None:
        return None
    (outputs, formula), sums = all_outputs(kernel, inputs, signs), {}
    for block in _blocks(inputs, outputs):
        values = _on_block(inputs, outputs, block, signs).values(formula).spread((inputs.count, len(block)))
        if values.table is not None or values.bound * outputs.count >= 2**63:
            return None
        require_weights(values.codes, "the kernel", inputs)
        sums[values.denominator] = sums.get(values.denominator, 0) + values.codes.sum(1, dtype=np.int64)
    parts = ([sp.Rational(top, denominator) for top in tops.tolist()] for denominator, tops in sums.items())
    return [sp.Add(*row) for row in zip(*parts, strict=True)]


def _blocks(inputs: States, outputs: States) -> Iterator[range]:
    width = max(1, _BLOCK // inputs.count)
    for start in range(0, outputs.count, width):
        if start * inputs.count > MAX_PATTERN:
            raise Unlisted(f"the kernel has more than the limit of {MAX_PATTERN:,} entries")
        yield range(start, min(start + width, outputs.count))


def _on_block(inputs: States, outputs: States, block: range, signs: Signs) -> Formulas:
    return crossed(inputs, {v: one[block.start : block.stop] for v, one in outputs.columns.items()}, signs.proved)


def _of_all_outputs(kernel: Kernel, inputs: States, signs: Signs) -> Stage:
    outputs, formula = all_outputs(kernel, inputs, signs)
    return _of_formula(formula, inputs, outputs, signs)


def _of_table(kernel: Kernel, inputs: States, signs: Signs) -> Stage:
    width, outputs = len(kernel.variables), states_of(kernel.supports, MAX_STATES)
    positions, by_input = {state: y for y, state in enumerate(outputs.rows)}, {}
    for key, entry in (own_table(kernel) or {}).items():
        if (sign := signs.supposing(entry)) == 1:
            by_input.setdefault(key[width:], {})[positions[key[:width]]] = entry
        elif sign != 0:
            raise Unlisted(f"the kernel's entry {entry} is negative or undefined")
    rows = [by_input.get(key, {}) for key in zip(*(inputs.columns[v].listed() for v in kernel.given), strict=True)]
    edges = np.repeat(np.arange(len(rows)), [*map(len, rows)]), np.array([y for row in rows for y in row], np.int64)
    return Stage(outputs, lambda: iter([edges]), lambda: Matrix(rows, {}))


def _of_formula(formula: sp.Expr, inputs: States, outputs: States, signs: Signs) -> Stage:
    @cache
    def pattern(block: range) -> Array | sparse.coo_matrix:
        formulas = _on_block(inputs, outputs, block, signs)
        found = np.broadcast_to(signs.of_weights(formulas, formula), (inputs.count, len(block)))
        require_weights(found, "the kernel", inputs)
        positive = found > 0
        if np.count_nonzero(positive) > positive.size // 16:
            return positive
        at = np.flatnonzero(positive)
        return sparse.coo_matrix((np.ones(len(at), bool), np.divmod(at, len(block))), shape=positive.shape)

    def edges() -> Iterator[Edges]:
        for block in _blocks(inputs, outputs):
            sources, targets = pattern(block).nonzero()
            yield sources, targets + block.start

    @cache
    def matrix() -> Matrix:
        rows: list[Row] = [{} for _ in range(inputs.count)]
        floor, room, less = {}, MAX_ENTRIES, cache(lambda a, b: a - b)
        for block in _blocks(inputs, outputs):
            start, count = block.start, len(block)
            values = order = _on_block(inputs, outputs, block, signs).values(formula).spread((inputs.count, count))
            require_weights(values.signs(signs.proved), "the kernel", inputs)
            if values.table is not None:
                table, positions = values.distinct
                if not all(value.is_number for value in table):
                    raise Unlisted("the kernel's entries are not numbers")
                order = Values(np.array(ranked(table, signs.proved))[positions])
            lows = values[order.codes.argmin(0), np.arange(count)].listed()
            sources, targets = np.divmod(np.flatnonzero(order.codes != order.codes.min(0)), count)
            if (room := room - len(sources)) < 0:
                raise Unlisted(f"the kernel's rows differ in more than the limit of {MAX_ENTRIES:,} entries")
            floor |= {start + y: low for y, low in enumerate(lows) if signs.proved(low) != 0}
            for x, y, entry in zip(sources.tolist(), targets.tolist(), values[sources, targets].listed(), strict=True):
                rows[x][start + y] = less(entry, lows[y])
        return Matrix(rows, floor)

    return Stage(outputs, edges, matrix)
