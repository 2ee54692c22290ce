"""An operator on finitely many states, as the sparse matrices of its members and their maps."""

from dataclasses import dataclass, field, replace

import numpy as np
import sympy as sp

from ...analysis.state_values import Array, Formulas, Unlisted, Values
from ...densities import Density, Kernel
from ...densities.alignment import common_supports, formula_on, in_variables_of
from ...densities.indexed import spelled_out
from ...densities.trials import from_formula
from ...limits import MAX_STATES
from ...operators import Average, Conditional, Grafting, Jumps, Likelihood, Lumping, Marginalization, Mixture, Operator
from ...operators.operator import BuiltIn, factor_of, stages
from ..custom import as_kernel, as_response, is_custom
from .hypotheses import is_valid
from .kernel_stages import Matrix, Stage, of_kernel, require_weights, scaled_to_markov
from .state_lists import Signs, States, hull, states_of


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
            stage = _stage(one, inputs, self.signs, n == len(maps), len(maps) == 1)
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


def _stage(operator: Operator, inputs: States, signs: Signs, is_last: bool, may_scale: bool) -> Stage:
    if not _acts_as_built(operator):
        kernel = _kernel_of(operator, inputs, may_scale)
        names = operator._image(Density.abstract("p", inputs.supports), None).variables if not is_last else ()
        return _named(of_kernel(kernel, inputs, signs, is_last), names or kernel.variables)
    if isinstance(operator, Conditional):
        stage = of_kernel(operator._kernel_on(_law(inputs)), inputs, signs, is_last)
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


def _kernel_of(operator: Operator, inputs: States, may_scale: bool) -> Kernel:
    """A lone map may multiply the mass by a constant, since its image is normalised."""
    if (kernel := as_kernel(operator, _law(inputs))) is not None:
        return kernel
    if not may_scale or (response := as_response(operator, _law(inputs))) is None:
        raise Unlisted(f"{type(operator).__name__} was not found to be linear in the density")
    try:
        return scaled_to_markov(response)[0]
    except Unlisted as fault:
        raise Unlisted(f"{type(operator).__name__} is no Markov kernel: {fault}") from None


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

    reached = stage.outputs.take(np.flatnonzero(is_reached))
    return Stage(reached, lambda: ((x, new[y]) for x, y in stage.edges()), matrix, new[stage.noisy])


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
            require_weights(rates, f"the rate {rate}", sources)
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
    require_weights(found, "the noise", own)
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
