"""Type I: how each single map and a model fill the slots of that map's theorem."""

from dataclasses import replace
from typing import Any

import sympy as sp

from ..analysis.context import Context, guarded, typed
from ..analysis.twins import declared
from ..densities.alignment import common_supports, formula_on, require_inside, widened
from ..derivation.factors import Factors
from ..derivation.instantiate import Domain, Reading, Setup
from ..derivation.symmetry import once
from ..derivation.work import Work
from ..operators import Conditional, Grafting, Likelihood, Lumping, Marginalization, Mixture
from ..supports import space_of
from ..supports.tables import table_formula
from ..terms import Eq, Int, free
from ..theory import divergence
from ..theory import lemma1_kernel as markov
from ..theory import lemma2_4_fibres as fibres
from ..theory import lemma2_grafting as grafting
from ..theory import lemma3_mixture as mixture

_ANY = sp.Dummy("a", real=True)  # the one coordinate of a point that has none
_TIDIED_ENTRIES = 100  # of a kernel's table


def _whole(problem: Factors, is_relative: bool = False) -> Domain:
    return Domain(problem.spaces, problem.alive, is_whole=True, is_relative=is_relative)


def transition(operator: Conditional, work: Work) -> tuple[Any, dict[Any, Any]]:
    """The kernel's formula, 0 off its supports, and the spaces of its outputs, which do not depend on the input."""
    kernel = operator._kernel_on(work.model)
    require_inside(work.model, kernel.given, "the kernel is given")
    supports, inside = widened(kernel.supports, work.model.supports)
    twins = work.twins.fork()
    outputs = declared(supports, twins)
    if kernel._table is not None:
        arguments = map(twins.inward, (*kernel.variables, *kernel.given))
        return _lookup({key: twins.inward(mass) for key, mass in kernel._table.items()}, *arguments), outputs
    point = tuple(map(twins.inward, kernel.variables))
    return guarded(twins.inward(inside), twins.inward(kernel.expr)), {var: outputs[var] for var in point}


def _lookup(table: dict[Any, Any], *point: Any) -> Any:
    """A table as a function that has a value as soon as its arguments do: a long Piecewise is slow to evaluate."""
    symbols = tuple(sp.ordered(set().union(*map(free, table.values()))))

    class T(sp.Function):
        is_real = True

        @classmethod
        def eval(cls, *arguments: Any) -> Any:
            state, values = arguments[: len(point)], arguments[len(point) :]
            if all(value.is_number for value in state):
                return table.get(state, sp.S.Zero).xreplace(dict(zip(symbols, values, strict=True)))
            return None

        def as_cases(self) -> Any:
            return table_formula(self.args[: len(point)], table)

    return T(*point, *symbols)


def of_kernel(operator: Conditional, work: Work) -> Any:
    kernel = operator._kernel_on(work.model)
    work = work.supposing(kernel.where)
    problem, (formula, outputs) = work.problem, transition(operator, work)
    x, y = tuple(problem.spaces), tuple(outputs)
    is_table = kernel._table is not None
    if is_table and problem.region.states(x, limit=256) is None:
        formula, is_table = formula.as_cases(), False
    setup = Setup(
        markov.objective,
        {markov.q(markov.x): (problem.positive, [x]), markov.T(markov.y, markov.x): (formula, [y, x])},
        {"X": _whole(problem, is_relative=True), "Y": Domain(outputs)},
        {markov.x: x},
    )
    _finite(work, "the means of log q(x) under the data, and of log Φ{q}(y) under its image, are finite")
    # Untidied, the rows of a large table share the logarithm of each output's mass.
    is_large = is_table and len(kernel._table or ()) > _TIDIED_ENTRIES
    return work.loss(setup, problem, is_table=is_table, is_tidied=not is_large)


def of_marginal(operator: Marginalization, work: Work) -> Any:
    kept = set(operator._kept(work.model))
    return of_conditional([work.inward(var) for var in work.model.variables if var not in kept], work)


def of_conditional(dropped: list[Any], work: Work) -> Any:
    """Only the factors that hold a dropped variable are spelled out: the others are one number to the theorem."""
    if not dropped:
        return sp.S.Zero
    local = work.problem.around(dropped)
    return once(lambda: _of_fibre(dropped, local, work), local, sp.Tuple(*dropped), work)


def _of_fibre(dropped: list[Any], local: Factors, work: Work) -> Any:
    is_whole = len(dropped) == len(work.problem.spaces) and not work.at_data
    rest = sp.S.One if is_whole else work.twins.unknown("rest")
    b = tuple(var for var in local.spaces if var in dropped)
    a = (*(var for var in local.spaces if var not in dropped), _ANY if is_whole else rest)
    fibre = Domain({var: local.spaces[var] for var in b}, local.allowed(b), is_whole, is_relative=True)
    values = {fibres.q(fibres.a, fibres.b): (rest * local.positive, [a, b])}
    _finite(work, "the means of log q and of the logarithm of its marginal are finite under the data")
    loss = work.loss(Setup(fibres.objective, values, {"B": fibre}, {fibres.a: a, fibres.b: b}), local, scale=rest)
    return loss.xreplace({rest: sp.S.One})


def of_lumping(operator: Lumping, work: Work) -> Any:
    operator._check_partition(work.model)
    problem, b, rows = work.problem, tuple(work.problem.spaces), []
    for cell in map(work.inward, operator.cells):
        if (cell := problem.region.decided(cell)) is not sp.false:
            fibre = replace(_whole(problem), test=problem.alive & cell)
            values = {fibres.q(fibres.a, fibres.b): (problem.positive, [(_ANY,), b])}
            setup = Setup(fibres.objective, values, {"B": fibre}, {fibres.a: (_ANY,), fibres.b: b})
            rows.append((_in_cell(work, setup, cell), cell))
    _finite(work, "the mean of log q is finite under the data, and each cell has finite mass")
    rows.sort(key=lambda row: row[0] == 0)
    return sp.Piecewise(*rows[:-1], (rows[-1][0], True))


def _in_cell(work: Work, setup: Setup, cell: Any) -> Any:
    """A cell of one state has nothing left to say about the model."""
    problem = work.problem
    parts = sp.And.make_args(cell)
    fixed = {part.lhs for part in parts if isinstance(part, sp.Eq) and free(part.rhs).isdisjoint(problem.spaces)}
    states = problem.region.given(cell).states(problem.spaces)
    if fixed >= problem.spaces.keys() or (states is not None and len(states) <= 1):
        work.journal.cite(setup.lemma)
        work.journal.unchecked("a cell of one state has conditional probability 1", where=cell)
        return sp.S.Zero
    return work.loss(setup, problem, problem.region.given(cell))


def normaliser(work: Work) -> Any:
    """Z, in closed form if there is one."""
    problem = work.problem
    work.journal.leaves("remains")
    if problem.normalized:
        return sp.S.One
    x, mass = tuple(problem.spaces), Int(divergence.q(divergence.x), divergence.x, divergence.X)
    setup = Setup(
        divergence.objective, {divergence.q(divergence.x): (problem.positive, [x])}, {"X": _whole(problem)}, {}
    )
    reading = Reading(setup, work.journal, work.twins)
    value = reading.read(reading.filled(mass), {}, Context({}, problem.where), is_inside=True)
    work.journal.unchecked("Z is the mass of the model", Eq(divergence.Z, value))
    return value


def of_likelihood(operator: Likelihood, work: Work) -> Any:
    problem, x = work.problem, tuple(work.problem.spaces)
    values = {divergence.q(divergence.x): (problem.positive, [x]), divergence.Z: (normaliser(work), [])}
    _finite(work, "the mean of log q is finite under the data")
    return work.loss(Setup(divergence.objective, values, {}, {divergence.x: x}), problem)


def of_graft(operator: Grafting, work: Work) -> Any:
    problem, on = work.problem, {work.inward(var) for var in Marginalization(keep=operator.on)._kept(work.model)}
    if not on:
        return sp.S.Zero
    if len(on) == len(problem.spaces):
        return of_likelihood(Likelihood(), work)
    a, b = (tuple(var for var in problem.spaces if (var in on) == is_on) for is_on in (True, False))
    fibre = Domain({var: problem.spaces[var] for var in b}, problem.allowed(b))
    values = {fibres.q(fibres.a, fibres.b): (problem.positive, [a, b]), fibres.Z: (normaliser(work), [])}
    _finite(work, "the means of log q and of the logarithm of its marginal are finite under the data")
    return work.loss(Setup(grafting.objective, values, {"B": fibre}, {fibres.a: a, fibres.b: b}), problem, scale=None)


def noise_of(operator: Mixture, work: Work) -> tuple[Any, Any, dict[Any, Any]]:
    """The formulas of the noise and of the model on the spaces that hold both."""
    noise = operator._noise_on(work.model)
    supports = common_supports(work.model, noise)
    spaces = {work.inward(var): work.inward(space_of(support)) for var, support in supports.items()}
    # The twins' assumptions hold only on the model's own support.
    plain = {
        var: sp.Dummy(var.name, real=True, integer=typed(var.name, space).is_integer) for var, space in spaces.items()
    }
    twins = work.twins.fork()
    for var in supports:
        twins.declare(var, plain[work.inward(var)])
    formulas = (twins.inward(formula_on(density, supports)) for density in (noise, work.model))
    return next(formulas), next(formulas), {plain[var]: space.xreplace(plain) for var, space in spaces.items()}


def of_mixture(operator: Mixture, work: Work) -> Any:
    if operator.weight == 1:
        return sp.S.Zero
    work = work.supposing(operator._where & operator.noise.where)
    noise, model, spaces = noise_of(operator, work)
    x = tuple(spaces)
    values = {
        mixture.q(mixture.x): (model, [x]),
        mixture.g(mixture.x): (noise, [x]),
        mixture.pi1: (work.inward(operator.weight), []),
    }
    noisy = Domain(spaces, Factors(noise, spaces, (), work.twins).alive)
    setup = Setup(mixture.objective, values, {"X": noisy}, {mixture.x: tuple(map(work.inward, work.model.variables))})
    work.journal.leaves("remains")
    work.journal.is_self_normalising |= not work.problem.normalized
    _finite(work, "the mean log-odds of the model against the noise is finite, under the data and under the noise")
    return work.loss(setup, work.problem)


def _finite(work: Work, text: str) -> None:
    """On finitely many states every mean is finite."""
    if not all(space.is_finite_set for space in work.problem.spaces.values()):
        work.journal.needs("integrability", text)
