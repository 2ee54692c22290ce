"""An operator on finitely many states, as the sparse matrices of its members and their maps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import sympy as sp
from sympy.logic.boolalg import Boolean

from ...analysis.state_values import Array, Formulas, Unlisted, Values
from ...densities import Density, Kernel
from ...densities.alignment import common_supports, formula_on, in_variables_of
from ...densities.indexed import spelled_out
from ...densities.law import own_table
from ...densities.trials import from_formula
from ...limits import MAX_DECIDED_STATES, MAX_STATES
from ...supports import Supports
from ..operator import Operator, factor_of, image
from ..rules.hypotheses import is_valid
from ..rules.linearity import as_kernel, as_response
from ..rules.rule import SingleRule, rule_of
from ..transitions import Jump
from .graph import Links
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

    def add(self, operator: Operator) -> "Parts":
        for rule, weight in rule_of(operator).summands():
            if (sign := self.signs.supposing(weight)) == 0:
                continue
            if sign != 1:
                raise Unlisted(f"the weight {weight} is negative")
            built, factor = rule.on_states(Inputs(self.states, self.signs)), factor_of(rule.operator)
            if built[0].kind == "map":
                self.channels.append(Channel(weight, factor, factor * sp.Mul(*(one.share for one in built)), built))
            elif factor != 1:
                raise Unlisted(f"{type(rule.operator).__name__} is not linear in the density")
            elif built[0].kind == "flow":
                self.flows += built
            else:
                self.grafts.append(next(built[0].edges())[1])
        return self


@dataclass(frozen=True)
class Inputs:
    """The states that an operator receives, with the ways in which a rule may say where they go."""

    states: States
    signs: Signs
    is_last: bool = True
    is_alone: bool = True

    @cached_property
    def law(self) -> Density:
        return from_formula(sp.S.One, self.states.supports, False)

    def refuse(self, why: str) -> NoReturn:
        raise Unlisted(why)

    def in_turn(self, maps: Sequence[SingleRule]) -> list[Stage]:
        built, states = [], self.states
        for rule in maps:
            (stage,) = rule.on_states(Inputs(states, self.signs, rule is maps[-1], is_alone=False))
            if stage.kind != "map":
                raise Unlisted(f"{type(rule.operator).__name__} is not linear in the density")
            built.append(stage if rule is maps[-1] else _reached(stage))
            states = built[-1].outputs
        return built

    def through(self, kernel: Kernel, names: tuple[sp.Expr, ...]) -> Stage:
        stage = of_kernel(kernel, self.states, self.signs, self.is_last)
        old, rule = stage.outputs, dict(zip(stage.outputs.supports, names, strict=True))
        supports, columns = ({rule[v]: part for v, part in one.items()} for one in (old.supports, old.columns))
        return replace(stage, outputs=States(supports, columns, old.count))

    def applying(self, operator: Operator) -> Stage:
        """By what ``apply`` does to an arbitrary density."""
        kernel = _kernel_of(operator, self.law, self.is_alone)
        named = kernel if self.is_last else image(operator, Density.abstract("p", self.states.supports))
        return self.through(kernel, named.variables)

    def numbered(self, name: sp.Symbol, cells: Sequence[Boolean]) -> Stage:
        """Each state goes to the number of its cell."""
        inputs, formulas = self.states, Formulas(self.states.columns, self.signs.proved)
        holds = np.array([np.broadcast_to(formulas.holds(cell), inputs.count) for cell in cells])
        if len(strays := np.flatnonzero(holds.sum(0) != 1)):
            raise Unlisted(f"the cells are no partition at {inputs.place(strays[0])}")
        return _deterministic(states_of({name: sp.Range(len(cells))}, MAX_STATES), holds.argmax(0))

    def projected(self, kept: Sequence[sp.Expr]) -> Stage:
        inputs, keys, first = self.states, np.zeros(self.states.count, np.int64), np.zeros(1, np.int64)
        for variable in kept:
            _, first, keys = np.unique(
                keys * inputs.count + inputs.columns[variable].distinct[1], return_index=True, return_inverse=True
            )
        wide = inputs.supports
        if any(wide[variable].free_symbols for variable in kept):
            wide = hull(inputs.supports, None, Signs().proved)[0].supports
        outputs = States({v: wide[v] for v in kept}, {v: inputs.columns[v][first] for v in kept}, len(first))
        return _deterministic(outputs, keys)

    def jumping(self, jumps: Sequence[Jump]) -> Stage:
        """The flow after a short time, in which a state stays or jumps once."""
        states, signs = self.states, self.signs
        formulas, everywhere = Formulas(states.columns, signs.proved), states_of(states.supports, MAX_STATES)
        here = everywhere.find([states.columns[v] for v in states.supports], states.count, signs.proved)
        edges = [(np.arange(states.count), here)]
        for move, rate in jumps:
            targets = [formulas.values(move.get(variable, variable)) for variable in states.supports]
            there = everywhere.find(targets, states.count, signs.proved)
            if len(moving := np.flatnonzero((there >= 0) & (there != here))):
                sources = states.take(moving)
                rates = np.broadcast_to(signs.of_weights(Formulas(sources.columns, signs.proved), rate), len(moving))
                require_weights(rates, f"the rate {rate}", sources)
                edges.append((moving[rates > 0], there[moving[rates > 0]]))
        return Stage(everywhere, lambda: iter(edges), _no_matrix, kind="flow")

    def mixed(self, noise: Density, weight: sp.Expr) -> Stage:
        inputs, signs = self.states, self.signs
        kept = replace(_deterministic(inputs, np.arange(inputs.count)), share=weight)
        if signs.supposing(1 - weight) == 0:
            return kept
        noise = in_variables_of(spelled_out(noise), self.law)
        try:
            own = states_of(noise.supports, MAX_STATES) if own_table(noise) is None else None
        except Unlisted:
            if not self.is_last or not is_valid(noise):
                raise
            found = signs.of_weights(Formulas(inputs.columns, signs.proved), formula_on(noise, inputs.supports))
            return replace(kept, matrix=_no_matrix, noisy=np.flatnonzero(np.broadcast_to(found, inputs.count)))
        if own is None:
            own, table = (
                States.of(noise.supports, list(own_table(noise) or ())),
                Values.of([*(own_table(noise) or {}).values()]),
            )
            found = table.signs(signs.supposing)
        else:
            found = np.broadcast_to(signs.of_weights(Formulas(own.columns, signs.proved), noise.expr), own.count)
        require_weights(found, "the noise", own)
        reach = own.take(np.flatnonzero(found))
        noisy = inputs.find([reach.columns[v] for v in inputs.supports], reach.count, signs.proved)
        added = reach.take(np.flatnonzero(noisy < 0))
        noisy[noisy < 0] = inputs.count + np.arange(added.count)
        outputs = States.of(common_supports(self.law, noise), inputs.rows + added.rows) if added.count else inputs

        def matrix() -> Matrix:
            if own_table(noise) is None:
                masses = Formulas(reach.columns, signs.proved).values(noise.expr).spread((reach.count,)).listed()
            else:
                masses = table[np.flatnonzero(found)].listed()
            mass = sp.Add(*masses)
            if noise.normalized and not is_valid(noise) and signs.proved(mass - 1) != 0:
                raise Unlisted("the mass of the noise is not 1")
            floor = {y: (1 - weight) / mass * one for y, one in zip(noisy.tolist(), masses, strict=True)}
            return Matrix([{x: weight} for x in range(inputs.count)], floor)

        if not is_valid(noise):
            matrix()
        return Stage(outputs, kept.edges, matrix, noisy, weight)


def _kernel_of(operator: Operator, law: Density, may_scale: bool) -> Kernel:
    """A lone map may multiply the mass by a constant, since its image is normalised."""
    if (kernel := as_kernel(operator, law)) is not None:
        return kernel
    if not may_scale or (response := as_response(operator, law)) is None:
        raise Unlisted(f"{type(operator).__name__} was not found to be linear in the density")
    try:
        return scaled_to_markov(response)[0]
    except Unlisted as fault:
        raise Unlisted(f"{type(operator).__name__} is no Markov kernel: {fault}") from None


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
    return Stage(reached, lambda: ((x, new[y]) for x, y in stage.edges()), matrix, new[stage.noisy], stage.share)


def _deterministic(outputs: States, images: Array) -> Stage:
    edges = np.arange(len(images)), images
    return Stage(outputs, lambda: iter([edges]), lambda: Matrix([{y: sp.S.One} for y in images.tolist()], {}))


def _no_matrix() -> Matrix:
    raise Unlisted("the operator has infinitely many outputs")


def jumps_connect(jumps: Sequence[Jump], supports: Supports) -> bool:
    """Whether these jumps join all the states, whatever their symbols are."""
    try:
        inputs = Inputs(states_of(supports, MAX_DECIDED_STATES), Signs())
        links = Links(inputs.states.count, [])
        links.follow([inputs.jumping(jumps)])
        return links.blind_direction() is None and not inputs.signs.supposed
    except Unlisted:
        return False
