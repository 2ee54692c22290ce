"""Eq. 2: pass the variable through a Markov kernel."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp

from ..analysis.context import guarded
from ..analysis.pieces.branches import branches
from ..analysis.setting import Setting
from ..analysis.twins import Twins, declared
from ..densities import Density, Kernel
from ..densities.alignment import in_coordinates, kernel_for, primed, require_inside, widened
from ..densities.density import assemble
from ..densities.expectations import table_of, weighted_total
from ..densities.kernel import assemble_kernel
from ..densities.law import by_entries, inherited, own_table, standing
from ..derivation.chain import Chain
from ..derivation.factors import Factors
from ..derivation.noise.logarithm import DELTAS
from ..derivation.reading import Coordinates
from ..derivation.replay.steps import is_identity
from ..derivation.work import Work
from ..errors import InputError
from ..limits import MAX_HELD_VARIABLES, MAX_PROVED_ENTRIES, SPELLED_KERNEL
from ..supports import Supports, is_discrete, outermost_first, space_of
from ..supports.tables import Table, grouped, table_formula, value_at
from ..symbols import renamed, unknowns
from ..terms import Line, MeasureSpace, Points, Steps, free
from ..theory import lemma1_kernel as markov
from .marginalization import Marginalization
from .operator import BuiltIn, Operator, factor_of, stages
from .rules.hypotheses import Unproved, is_positive, is_positive_inside, needs_of_law, one_range
from .rules.linearity import as_kernel
from .rules.loss_setup import needs_finite, whole_domain
from .rules.rule import (
    EACH_PAIR,
    AtPoint,
    Freed,
    MapRule,
    Need,
    NeedsCoordinates,
    NoLoss,
    Pair,
    PrimitiveRule,
    Ranges,
    Vector,
    needs_length,
    rule_for,
    rule_of,
)
from .rules.sites import Sites
from .rules.theorems import Instance, Theorems
from .whole.kernels import WholeKernel
from .whole.pairing import are_alike, count_of_entries, is_better_spelled, loss_in_coordinates

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

_TIDIED_ENTRIES = 100  # of a kernel's table
_ENTRIES = 4096  # of a kernel's matrix, for which its columns are compared
_CANCELLED = 128  # those entries times the parameters, where they are quotients of exponentials
MOVING_KERNEL = (
    "the kernel depends on the parameters, so the contraction holds the entropy of the data's image as a term that "
    "moves with them, and no way was found to write that as a mean over the data"
)


class Conditional(BuiltIn):
    """Φ{p}(y) = ∫ T(y | x) p(x) dx."""

    kernel: Kernel

    def __init__(self, kernel: Kernel) -> None:
        if not isinstance(kernel, Kernel):
            raise InputError(
                f"Conditional takes a Kernel, not {type(kernel).__name__}: "
                "write Kernel(expr, {y: support}, given={x: support}) or Kernel.from_matrix(rows, y, given=x)"
            )
        self.__dict__.update(kernel=by_entries(kernel))

    def _kernel_on(self, density: Density) -> Kernel:
        """The kernel with the density's variables as its inputs, and outputs that differ from them."""
        return kernel_for(self.kernel, density)

    def _output_names(self, density: Density) -> tuple[sp.Expr, ...]:
        return in_coordinates(self.kernel).variables

    def apply(self, density: Density) -> Density:
        kernel = self._kernel_on(density := by_entries(density))
        require_inside(density, kernel.given, "the kernel is given")
        where, validity = density.where & kernel.where, inherited(density, kernel)
        supports, inside = widened(kernel.supports, density.supports)
        names = dict(zip(kernel.variables, self._output_names(density), strict=True))
        if clash := set(names.values()) & set(density.parameters):
            raise InputError(f"{clash.pop()} is the kernel's output and also a parameter of the density: rename one")
        if own_table(kernel) is not None and (masses := table_of(density)) is not None:
            content: sp.Expr | Table = _times_matrix(density, masses, kernel)
        else:
            body = kernel.expr if inside is sp.true else sp.Piecewise((kernel.expr, inside), (0, True))
            content = renamed(weighted_total(density, body, supports, where), names)
        supports = {names[y]: support.xreplace(names) for y, support in supports.items()}
        return assemble(content, supports, density.normalized, where, validity, source=density)


def _times_matrix(density: Density, masses: Table, kernel: Kernel) -> Table:
    outputs, columns = len(kernel.variables), [density.variables.index(x) for x in kernel.given]
    inputs = grouped((tuple(state[n] for n in columns), mass) for state, mass in masses.items())
    entries = (own_table(kernel) or {}).items()
    return grouped((key[:outputs], entry * inputs.get(key[outputs:], 0)) for key, entry in entries)


def _transition(operator: Conditional, work: Work) -> tuple[sp.Expr, dict[sp.Symbol, MeasureSpace]]:
    """The kernel's formula, 0 off its supports, and the spaces of its outputs, which do not depend on the input."""
    kernel = operator._kernel_on(work.model)
    require_inside(work.model, kernel.given, "the kernel is given")
    supports, inside = widened(kernel.supports, work.model.supports)
    twins = work.twins.fork()
    outputs = declared(supports, twins)
    if (table := own_table(kernel)) is not None:
        arguments = map(twins.inward, (*kernel.variables, *kernel.given))
        return _lookup({key: twins.inward(mass) for key, mass in table.items()}, *arguments), outputs
    work.journal.laws.append(kernel)
    point = tuple(map(twins.inward, kernel.variables))
    return guarded(twins.inward(inside), twins.inward(kernel.expr)), {var: outputs[var] for var in point}


def _lookup(table: Table, *point: sp.Expr) -> sp.Expr:
    """A table as a function that has a value as soon as its arguments do: a long Piecewise is slow to evaluate."""
    symbols = tuple(sp.ordered(set().union(*map(free, table.values()))))

    class T(sp.Function):
        is_real = True

        @classmethod
        def eval(cls, *arguments: sp.Expr) -> sp.Expr | None:
            state, values = arguments[: len(point)], arguments[len(point) :]
            if all(value.is_number for value in state):
                return table.get(state, sp.S.Zero).xreplace(dict(zip(symbols, values, strict=True)))
            return None

        def as_cases(self) -> sp.Expr:
            return table_formula(self.args[: len(point)], table)

    return T(*point, *symbols)


def of_kernel(formula: sp.Expr, outputs: dict[sp.Symbol, MeasureSpace], problem: Factors) -> Instance:
    values = {markov.T(markov.y, markov.x): (formula, [tuple(outputs), tuple(problem.spaces)])}
    domains = {"X": whole_domain(problem, is_relative=True), "Y": Coordinates(outputs)}
    return Instance(KernelRule.theorems, values, domains)


def _loss_of_kernel(operator: Conditional, work: Work) -> Chain:
    kernel = operator._kernel_on(work.model)
    work = work.supposing(kernel.where)
    problem, (formula, outputs) = work.problem, _transition(operator, work)
    x = tuple(problem.spaces)
    is_table = own_table(kernel) is not None
    if is_table and problem.region.states(x, limit=256) is None:
        formula, is_table = formula.as_cases(), False
    setup = of_kernel(formula, outputs, problem).setup({markov.q(markov.x): (problem.positive, [x])}, {markov.x: x})
    needs_finite(work, "the means of log q(x) under the data, and of log Φ{q}(y) under its image, are finite")
    # Untidied, the rows of a large table share the logarithm of each output's mass.
    is_large = is_table and len(own_table(kernel) or ()) > _TIDIED_ENTRIES
    return work.loss(setup, problem, is_table=is_table, is_tidied=not is_large)


def moves(kernel: Kernel, twins: Twins) -> bool:
    """Whether it depends on the parameters."""
    return any(map(twins.is_fitted, [*kernel.parameters, *([kernel.expr] if own_table(kernel) is None else [])]))


def only_shifts(operator: Conditional, work: Work) -> bool:
    work = work.supposing(operator._kernel_on(work.model).where)
    return _as_shift(operator, *_transition(operator, work), work) is not None


def _fixed_equivalent(operator: Conditional, work: Work) -> Operator:
    """An operator with the same contraction for which the theorem's constant is free of the parameters."""
    kernel = operator._kernel_on(work.model)
    if not moves(kernel, work.twins):
        return operator
    work = work.supposing(kernel.where)
    formula, outputs = _transition(operator, work)
    for reduce in _as_marginal, _as_shift, _as_table:
        if (equivalent := reduce(operator, formula, outputs, work)) is not None:
            return equivalent
    raise NoLoss(MOVING_KERNEL)


def _as_marginal(
    operator: Conditional, formula: sp.Expr, outputs: dict[sp.Symbol, MeasureSpace], work: Work
) -> Operator | None:
    """An exact Gibbs update copies some variables, and draws its other outputs from those alone."""
    if hasattr(formula, "as_cases"):
        return None
    found = list(branches(formula, outputs, work.problem.region, lambda var, branch: None))
    if len(found) != 1:
        return None
    (branch,), variables = found, work.problem.spaces.keys()
    copied = {value for value in branch.values.values() if value in variables}
    read = set().union(
        *map(free, (branch.weight, branch.guard, *branch.tests, *branch.values.values(), *branch.binders.values()))
    )
    if not read & variables <= copied:
        return None
    kept = [var for var in work.model.variables if work.inward(var) in copied]
    work.journal.unchecked(_loses_as_a_marginal(kept))
    return Marginalization(keep=kept)


def _loses_as_a_marginal(kept: list[sp.Expr]) -> str:
    return f"the kernel copies {kept} and draws the rest from these alone, so it loses exactly what their marginal does"


def _as_shift(
    operator: Conditional, formula: sp.Expr, outputs: dict[sp.Symbol, MeasureSpace], work: Work
) -> Operator | None:
    """The parameters may only slide the output along the line, which leaves the entropy of every image as it is."""
    if list(outputs.values()) != [Line] or formula.has(sp.Piecewise, sp.DiracDelta, sp.Abs):
        return None
    (y,) = outputs
    for parameter in filter(work.twins.depends, free(formula)):
        speed = sp.cancel(sp.expand(formula.diff(parameter) / formula) / sp.expand(formula.diff(y) / formula))
        if free(speed) & {y, *work.problem.spaces} or not is_identity(formula.diff(parameter), speed * formula.diff(y)):
            return None
    if work.twins.depends(formula.xreplace(dict.fromkeys(filter(work.twins.depends, free(formula)), sp.Dummy()))):
        return None  # it holds an undefined energy
    work.journal.unchecked("the parameters only shift the kernel's output, which changes the entropy of no image")
    return operator


def _as_table(
    operator: Conditional, formula: sp.Expr, outputs: dict[sp.Symbol, MeasureSpace], work: Work
) -> Operator | None:
    """Outputs whose columns are proportional tell the same about the input, so they may be merged."""
    region = work.problem.region.over(*outputs.items())
    xs, ys = region.states(work.problem.spaces, _ENTRIES), region.states(outputs, _ENTRIES)
    if xs is None or ys is None or len(xs) * len(ys) > _ENTRIES:
        return None
    if formula.has(sp.exp) and len(xs) * len(ys) * sum(map(work.twins.depends, free(formula))) > _CANCELLED:
        return None
    merged: dict[tuple[sp.Expr, ...], sp.Expr] = defaultdict(lambda: sp.S.Zero)
    for y in ys:
        column = [formula.xreplace(x | y) for x in xs]
        if (first := next((entry for entry in column if entry != 0), None)) is not None:
            merged[tuple(_simplified(entry / first) for entry in column)] += first
    columns = [[_simplified(scale * entry) for entry in shape] for shape, scale in merged.items()]
    if moving := [entry for column in columns for entry in column if work.twins.depends(entry)]:
        if not any(_varies(entry, work) for entry in moving):
            return None
        raise NoLoss(
            "what the kernel keeps of its input depends on the parameters, so the contraction holds the entropy of the "
            "data's image as a term that moves with them and is not linear in the data's law"
        )
    variables = work.model.variables
    table = {
        (sp.Integer(n), *(x[work.inward(var)] for var in variables)): work.twins.outward(entry)
        for n, column in enumerate(columns)
        for x, entry in zip(xs, column, strict=True)
        if entry != 0
    }
    output = primed(sp.Symbol("y", integer=True), set(map(str, (*variables, *work.model.parameters))))
    work.journal.unchecked(
        "outputs that tell the same about the input are merged, and what is left is free of the parameters"
    )
    kernel = operator._kernel_on(work.model)
    return Conditional(
        assemble_kernel(table, {output: sp.Range(len(columns))}, work.model.supports, kernel.where, standing(kernel))
    )


def _simplified(entry: sp.Expr) -> sp.Expr:
    return sp.cancel(entry.rewrite(sp.exp)) if entry.free_symbols else entry


def _varies(entry: sp.Expr, work: Work) -> bool:
    slopes = (entry.diff(symbol) for symbol in free(entry) if work.twins.depends(symbol))
    return any(work.problem.region.violation(sp.Eq(slope, 0)) is not None for slope in slopes)


@rule_for(Conditional)
class KernelRule(MapRule, PrimitiveRule):
    operator: Conditional
    partition = "cancels"
    theorems = Theorems(
        markov.objective, markov.data_processing_on_any, markov.equality_case_on_any, markov.positive_is_strict
    )
    where, reads = sp.true, "shape"

    def instance(self, work: Work) -> Instance:
        (var, _), kernel = one_range(work.problem.spaces), self.operator._kernel_on(work.model)
        formula, outputs = _transition(self.operator, work)
        output, _ = one_range(outputs)
        if (table := own_table(kernel)) is not None:
            if len(table) > MAX_PROVED_ENTRIES:
                raise Unproved(f"its table has more than {MAX_PROVED_ENTRIES} entries")
            at, outputs = sp.KroneckerDelta, {output: Points(*sorted({y for (y, _), one in table.items() if one != 0}))}
            formula = sp.Add(*(work.inward(entry) * at(output, y) * at(var, x) for (y, x), entry in table.items()))
        instance = of_kernel(formula, outputs, work.problem)
        has_zeros = table is not None and len(table) < len({y for y, _ in table}) * len({x for _, x in table})
        return replace(instance, theorems=self.theorems._replace(strict=None)) if has_zeros else instance

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return needs_of_law(self.operator.kernel, "kernel")

    def freed(self, model: Density) -> Freed:
        kernel, everything = self.operator._kernel_on(model), set(model.variables)
        if _has_common_output(kernel, model):
            return EACH_PAIR
        return everything if _neighbours_overlap(kernel, model) else everything - set(kernel.given)

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        return []

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [inputs.through(self.operator._kernel_on(inputs.law), self.operator._output_names(inputs.law))]

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        return []

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain:
        kernel, model = self.operator.kernel, sites.model
        if not are_alike(kernel.given, model.supports):
            return loss_in_coordinates(self, sites)
        is_moving = moves(kernel, sites.twins)
        if not ranges and is_better_spelled(model, kernel.given, SPELLED_KERNEL if is_moving else MAX_HELD_VARIABLES):
            raise needs_length(self.operator)
        whole = WholeKernel(kernel, sites)
        if is_moving and (kept := whole.copied()) is not None:
            with suppress(NeedsCoordinates):
                chain = sites.loss(Marginalization(keep=kept), ranges)
                sites.journal.unchecked(_loses_as_a_marginal(kept))
                return chain
        try:
            if not is_moving:
                return whole.loss()
        except NeedsCoordinates:
            if ranges:
                raise
            return loss_in_coordinates(self, sites)
        count = count_of_entries(model.supports)
        if kernel.expr.has(*DELTAS) and not ranges and count.is_Integer and count <= SPELLED_KERNEL:
            return loss_in_coordinates(self, sites)
        raise NoLoss(MOVING_KERNEL)

    def loss(self, work: Work) -> Chain:
        operator = _fixed_equivalent(self.operator, work)
        return _loss_of_kernel(operator, work) if isinstance(operator, Conditional) else rule_of(operator).loss(work)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        formula, spaces = _transition(self.operator, work)
        formula = formula.as_cases() if hasattr(formula, "as_cases") else formula
        found = branches(formula, spaces, work.problem.region, lambda var, branch: None)
        return sp.Add(*(guarded(one.guard, one.total(at([one.values[var] for var in spaces]))) for one in found))


def _is_positive_kernel(kernel: Kernel, model: Density) -> bool:
    supports = {**model.supports, **kernel.supports}
    return own_table(kernel) is None and is_positive(kernel.expr, supports, kernel.where & model.where)


def _has_common_output(kernel: Kernel, model: Density) -> bool:
    spaces = [space_of(support) for support in kernel.supports.values()]
    if all(unknowns(space).isdisjoint(kernel.given) for space in spaces) and _is_positive_kernel(kernel, model):
        return True
    if own_table(kernel) is not None or not all(space.is_counting for space in spaces):
        return False
    corners = [[space.args[0] for space in spaces], [space.args[-1] for space in spaces], [sp.S.Zero] * len(spaces)]
    return any(all(one.is_Rational for one in corner) and _reaches(kernel, model, corner, {}) for corner in corners)


def _reaches(kernel: Kernel, model: Density, output: list[sp.Expr], shift: dict[sp.Expr, sp.Expr]) -> bool:
    """Whether a discrete output has mass from every input, once that is shifted."""
    where, point = kernel.where & model.where, dict(zip(kernel.variables, output, strict=True))
    setting = Setting([kernel.expr], model.supports, where)
    for y, support in kernel.supports.items():
        space = renamed(space_of(support), shift | point)
        if not isinstance(space, Steps):
            if point[y] not in space.args:
                return False
        elif not all(
            gap.has(sp.oo, -sp.oo) or setting.context_on(model.supports).is_nonnegative(setting.inward(gap))
            for gap in (point[y] - space.lo, space.hi - point[y])
        ):
            return False
    formula = value_at(renamed(kernel.expr, shift), point)
    return is_positive(formula, model.supports, where)


def _neighbours_overlap(kernel: Kernel, model: Density) -> bool:
    """Whether the graph is connected in which two inputs are joined when some output can come from both."""
    spaces = [space_of(support) for support in kernel.supports.values()]
    if not any(map(is_discrete, (*map(model.supports.get, kernel.given), *kernel.supports.values()))):
        # Windows that slide without a break, and never shrink to a point, overlap their neighbours.
        supports, where = {**model.supports, **kernel.supports}, kernel.where & model.where
        ends = [end for space in spaces for end in space.args if not end.is_infinite]
        outer = dict(model.supports)  # without the output itself, whose being inside would prove the width positive
        for y in outermost_first(kernel.supports):
            low, high = space_of(kernel.supports[y]).args
            if not (high - low).is_infinite and not is_positive_inside(high - low, outer, where):
                return False
            outer[y] = kernel.supports[y]
        return all(end.is_polynomial(*supports) for end in ends) and _is_positive_kernel(kernel, model)
    if own_table(kernel) is not None or len(spaces) != 1 or len(kernel.given) != 1:
        return False
    (x,) = kernel.given
    if not isinstance(spaces[0], Steps) or not isinstance(space_of(model.supports[x]), Steps):
        return False
    return any(all(_reaches(kernel, model, [x + n], shift) for shift in ({}, {x: x + 1})) for n in (0, 1, -1, 2))


def kernel_of(operator: Operator, model: Density) -> Kernel | None:
    """The Markov kernel of a map with the factor 1, if it is found to be one."""
    if isinstance(rule := rule_of(operator), KernelRule):
        return rule.operator._kernel_on(model)
    is_plain = all(isinstance(one := rule_of(stage), MapRule) and one.reads != "data" for stage in stages(operator))
    return as_kernel(operator, model) if is_plain and factor_of(operator) == 1 else None
