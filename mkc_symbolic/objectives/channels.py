"""An operator on finitely many states, as sparse matrices: where they are positive, and on demand their entries."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np
import sympy as sp
from scipy import sparse

from ..densities import Density, Kernel
from ..densities.alignment import common_supports, formula_on, in_variables_of, inside
from ..densities.indexed import spelled_out
from ..densities.trials import from_formula
from ..limits import MAX_STATES
from ..operators import Average, Conditional, Grafting, Jumps, Likelihood, Lumping, Marginalization, Mixture, Operator
from ..operators.operator import BuiltIn, factor_of, stages
from .custom import as_kernel, is_custom
from .hypotheses import is_valid
from .kernel_outputs import all_outputs, telling_outputs
from .state_lists import Signs, States, crossed, hull, states_of
from .state_values import Array, Formulas, Unlisted, Values, ranked

MAX_ENTRIES = 1_000_000  # that are held as exact numbers, apart from what all rows have in common
MAX_PATTERN = 250_000_000  # entries of a kernel's formula whose signs are read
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
    """One map. ``noisy`` lists the outputs of a mixture's noise, which ``edges`` leaves out."""

    outputs: States
    edges: Callable[[], Iterator[Edges]]
    matrix: Callable[[], Matrix]
    noisy: Array = field(default_factory=lambda: np.zeros(0, np.int64))


@dataclass(frozen=True)
class Channel:
    """Maps that act in turn. ``load`` is their factor over the one that their mixtures justify."""

    weight: sp.Expr
    factor: sp.Expr
    load: sp.Expr
    stages: list[Stage]


@dataclass
class Parts:
    """The members of positive weight of an average. Any other operator is its own only member."""

    states: States
    signs: Signs
    channels: list[Channel] = field(default_factory=list)
    flows: list[Stage] = field(default_factory=list)
    grafts: list[Array] = field(default_factory=list)  # the fibre of each state

    def add(self, operator: Operator, weight: sp.Expr = sp.S.One) -> "Parts":
        if (sign := self.signs.supposing(weight)) == 0:
            return self
        if sign != 1:
            raise Unlisted(f"the weight {weight} is negative")
        if isinstance(operator, Average):
            for member, share in operator._members():
                self.add(member, weight * share)
        elif isinstance(operator, Jumps):
            self.flows.append(_of_jumps(operator, self.states, self.signs))
        elif isinstance(operator, Grafting) and not is_custom(operator):
            self.grafts.append(next(_of_marginal(Marginalization(keep=operator.on), self.states).edges())[1])
        else:
            self.channels.append(self._channel(operator, weight))
        return self

    def _channel(self, operator: Operator, weight: sp.Expr) -> Channel:
        maps, built, inputs, load = stages(operator), [], self.states, factor_of(operator)
        for n, one in enumerate(maps, 1):
            stage = _stage(one, inputs, self.signs, n == len(maps))
            built.append(stage if n == len(maps) else _reached(stage))
            inputs = built[-1].outputs
            load *= one.weight if isinstance(one, Mixture) and _acts_as_built(one) else 1
        return Channel(weight, factor_of(operator), load, built)


def _acts_as_built(operator: Operator) -> bool:
    """Whether the map is one of ours, perhaps with another factor."""
    owner = next(kind for kind in type(operator).__mro__ if "apply" in vars(kind))
    return isinstance(operator, BuiltIn) and owner.__module__.startswith(Operator.__module__.partition(".")[0] + ".")


def _law(states: States) -> Density:
    return from_formula(sp.S.One, states.supports, False)


def _stage(operator: Operator, inputs: States, signs: Signs, is_last: bool) -> Stage:
    if not _acts_as_built(operator):
        if (kernel := as_kernel(operator, _law(inputs))) is None:
            raise Unlisted(f"{type(operator).__name__} was not found to be linear in the density")
        names = operator._image(Density.abstract("p", inputs.supports), None).variables if not is_last else ()
        return _named(_of_kernel(kernel, inputs, signs, is_last), names or kernel.variables)
    if isinstance(operator, Conditional):
        stage = _of_kernel(operator._kernel_on(_law(inputs)), inputs, signs, is_last)
        return _named(stage, operator._output_names(_law(inputs)))
    if isinstance(operator, Mixture):
        return _of_mixture(operator, inputs, signs, is_last)
    if isinstance(operator, Marginalization):
        return _of_marginal(operator, inputs)
    if isinstance(operator, Lumping):
        return _of_lumping(operator, inputs, signs)
    if isinstance(operator, Likelihood):
        return _of_marginal(Marginalization(keep=[]), inputs)
    raise Unlisted(f"{type(operator).__name__} is not linear in the density")


def _named(stage: Stage, names: tuple[sp.Expr, ...]) -> Stage:
    old, rule = stage.outputs, dict(zip(stage.outputs.supports, names, strict=True))
    supports, columns = ({rule[v]: part for v, part in one.items()} for one in (old.supports, old.columns))
    return replace(stage, outputs=States(supports, columns, old.count))


def _reached(stage: Stage) -> Stage:
    """Without the outputs that nothing reaches, at which the next map need not be defined."""
    is_reached = np.zeros(stage.outputs.count, bool)
    is_reached[stage.noisy] = True
    for _, outputs in stage.edges():
        is_reached[outputs] = True
    if is_reached.all():
        return stage
    new = np.cumsum(is_reached) - 1

    def matrix() -> Matrix:
        old = stage.matrix()
        *rows, floor = ({int(new[y]): entry for y, entry in row.items()} for row in (*old.rows, old.floor))
        return Matrix(rows, floor)

    outputs = stage.outputs.take(np.flatnonzero(is_reached))
    return Stage(outputs, lambda: ((x, new[y]) for x, y in stage.edges()), matrix, new[stage.noisy])


def _deterministic(outputs: States, images: Array) -> Stage:
    edges = np.arange(len(images)), images
    return Stage(outputs, lambda: iter([edges]), lambda: Matrix([{y: sp.S.One} for y in images.tolist()], {}))


def _of_marginal(operator: Marginalization, inputs: States) -> Stage:
    if not (kept := operator._kept(_law(inputs))):
        point = Likelihood().apply(_law(inputs)).supports
        return _deterministic(states_of(point, 1), np.zeros(inputs.count, np.int64))
    keys = np.zeros(inputs.count, np.int64)
    for variable in kept:
        _, first, keys = np.unique(
            keys * inputs.count + inputs.columns[variable].distinct[1], return_index=True, return_inverse=True
        )
    wide = inputs.supports
    if any(wide[variable].free_symbols for variable in kept):
        wide = hull(inputs.supports, None, Signs().proved)[0].supports
    outputs = States({v: wide[v] for v in kept}, {v: inputs.columns[v][first] for v in kept}, len(first))
    return _deterministic(outputs, keys)


def _of_lumping(operator: Lumping, inputs: States, signs: Signs) -> Stage:
    formulas = Formulas(inputs.columns, signs.proved)
    cells = np.array([np.broadcast_to(formulas.holds(cell), inputs.count) for cell in operator.cells])
    if len(strays := np.flatnonzero(cells.sum(0) != 1)):
        raise Unlisted(f"the cells are no partition at {inputs.place(strays[0])}")
    (index,) = Lumping([sp.true]).apply(Likelihood().apply(_law(inputs))).variables
    return _deterministic(states_of({index: sp.Range(len(cells))}, MAX_STATES), cells.argmax(0))


def _require_weights(found: Array, what: str, states: States) -> None:
    if not (is_weight := found >= 0).all():
        raise Unlisted(f"{what} is negative or undefined at {states.place(np.argwhere(~is_weight)[0][0])}")


def _of_jumps(operator: Jumps, states: States, signs: Signs) -> Stage:
    """The flow after a short time, in which a state stays or jumps once."""
    formulas, everywhere = Formulas(states.columns, signs.proved), states_of(states.supports, MAX_STATES)
    here = everywhere.find([states.columns[v] for v in states.supports], states.count, signs.proved)
    edges = [(np.arange(states.count), here)]
    for move, rate in operator._jumps_on(_law(states)):
        targets = [formulas.values(move.get(variable, variable)) for variable in states.supports]
        there = everywhere.find(targets, states.count, signs.proved)
        if len(moving := np.flatnonzero((there >= 0) & (there != here))):
            sources = states.take(moving)
            rates = np.broadcast_to(signs.of_weights(Formulas(sources.columns, signs.proved), rate), len(moving))
            _require_weights(rates, f"the rate {rate}", sources)
            edges.append((moving[rates > 0], there[moving[rates > 0]]))
    return Stage(everywhere, lambda: iter(edges), _no_matrix)


def _no_matrix() -> Matrix:
    raise Unlisted("the operator has infinitely many outputs")


def _of_mixture(operator: Mixture, inputs: States, signs: Signs, is_last: bool) -> Stage:
    kept = _deterministic(inputs, np.arange(inputs.count))
    if signs.supposing(1 - operator.weight) == 0:
        return kept
    noise = in_variables_of(spelled_out(operator.noise), _law(inputs))
    try:
        own = states_of(noise.supports, MAX_STATES) if noise._table is None else None
    except Unlisted:
        if not is_last or not is_valid(noise):
            raise
        found = signs.of_weights(Formulas(inputs.columns, signs.proved), formula_on(noise, inputs.supports))
        return replace(kept, matrix=_no_matrix, noisy=np.flatnonzero(np.broadcast_to(found, inputs.count)))
    if own is None:
        own, table = States.of(noise.supports, list(noise._table or ())), Values.of([*(noise._table or {}).values()])
        found = table.signs(signs.supposing)
    else:
        found = np.broadcast_to(signs.of_weights(Formulas(own.columns, signs.proved), noise.expr), own.count)
    _require_weights(found, "the noise", own)
    reach = own.take(np.flatnonzero(found))
    noisy = inputs.find([reach.columns[v] for v in inputs.supports], reach.count, signs.proved)
    added = reach.take(np.flatnonzero(noisy < 0))
    noisy[noisy < 0] = inputs.count + np.arange(added.count)
    outputs = States.of(common_supports(_law(inputs), noise), inputs.rows + added.rows) if added.count else inputs

    def matrix() -> Matrix:
        if noise._table is None:
            masses = Formulas(reach.columns, signs.proved).values(noise.expr).spread((reach.count,)).listed()
        else:
            masses = table[np.flatnonzero(found)].listed()
        mass = sp.Add(*masses)
        if noise.normalized and not is_valid(noise) and signs.proved(mass - 1) != 0:
            raise Unlisted("the mass of the noise is not 1")
        floor = {y: (1 - operator.weight) / mass * one for y, one in zip(noisy.tolist(), masses, strict=True)}
        return Matrix([{x: operator.weight} for x in range(inputs.count)], floor)

    if not is_valid(noise):
        matrix()
    return Stage(outputs, kept.edges, matrix, noisy)


def _of_kernel(kernel: Kernel, inputs: States, signs: Signs, is_last: bool) -> Stage:
    is_given = Formulas(inputs.columns, signs.proved).holds(inside(kernel.given, inputs.supports))
    if not is_given.all():
        raise Unlisted(f"the kernel is not given at {inputs.place(int(is_given.argmin()))}")
    if kernel._table is not None:
        stage = _of_table(kernel, inputs, signs)
    elif is_last:
        outputs, formula = telling_outputs(kernel, inputs, signs)
        matrix = cache(lambda: _of_all_outputs(kernel, inputs, signs).matrix())
        stage = replace(_of_formula(formula, inputs, outputs, signs), matrix=matrix)
    else:
        stage = _of_all_outputs(kernel, inputs, signs)
    if not is_valid(kernel):
        for x, mass in enumerate(_whole_masses(kernel, inputs, signs) or _masses(stage.matrix())):
            if signs.proved(mass - 1) != 0:
                raise Unlisted(f"the kernel's row at {inputs.place(x)} does not sum to 1")
    return stage


def _masses(matrix: Matrix) -> list[sp.Expr]:
    floor = sp.Add(*matrix.floor.values())
    return [sp.Add(floor, *row.values()) for row in matrix.rows]


def _whole_masses(kernel: Kernel, inputs: States, signs: Signs) -> list[sp.Expr] | None:
    """The sums of the rows of a formula whose entries are small fractions, however many of them are positive."""
    if kernel._table is not None:
        return None
    (outputs, formula), sums = all_outputs(kernel, inputs, signs), {}
    for block in _blocks(inputs, outputs):
        values = _on_block(inputs, outputs, block, signs).values(formula).spread((inputs.count, len(block)))
        if values.table is not None or values.bound * outputs.count >= 2**63:
            return None
        _require_weights(values.codes, "the kernel", inputs)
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
    for key, entry in (kernel._table or {}).items():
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
        _require_weights(found, "the kernel", inputs)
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
            _require_weights(values.signs(signs.proved), "the kernel", inputs)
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
