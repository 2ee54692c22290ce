"""Eq. 6: keep only the cell of a partition that the variable falls in."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.context import guarded
from ..analysis.pieces.nonzero import region_where
from ..analysis.positivity import proved_nonnegative
from ..analysis.setting import Setting
from ..densities import Density
from ..densities.alignment import primed
from ..densities.density import assemble
from ..densities.expectations import weighted_total
from ..densities.law import by_entries, inherited
from ..derivation.chain import NOTHING, Chain, of_cases
from ..derivation.factors import Factors
from ..derivation.reading import Setup
from ..derivation.work import Work
from ..errors import InputError
from ..inputs import condition, one_symbol_per_name
from ..supports import Supports
from ..symbols import unknowns
from ..terms import Steps, free
from ..theory import lemma1_kernel as markov
from ..theory import lemma2_4_fibres as fibres
from .conditional import of_kernel
from .operator import BuiltIn
from .rules.hypotheses import one_range, reweighted
from .rules.loss_setup import ANY, needs_finite, whole_domain
from .rules.rule import (
    EACH_PAIR,
    AtPoint,
    FixedLength,
    Freed,
    MapRule,
    Need,
    Pair,
    PrimitiveRule,
    require_fixed,
    rule_for,
)
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage

_CELL = sp.Symbol("cell", integer=True)


class Lumping(BuiltIn):
    """Φ{p} is the law of the index 0, 1, ... of the cell. The cells must partition the support."""

    cells: tuple[Boolean, ...]

    def __init__(self, cells: object) -> None:
        if not isinstance(cells, list | tuple) or not cells:
            raise InputError("Lumping takes a list of conditions, as in Lumping([x < 0, x >= 0])")
        self.__dict__.update(cells=tuple(condition(cell, "a cell") for cell in cells))
        if sp.false in self.cells:
            raise InputError(
                "a cell is False: write Eq(x, 0) for x == 0, and check that the symbols' assumptions allow the cell"
            )

    def _check_partition(self, density: Density) -> None:
        """Refuse cells that overlap or leave a gap. On a continuous support, single points do not count."""
        one_symbol_per_name(self.cells, density.variables, density.parameters)
        named = {getattr(symbol, "base", symbol) for symbol in unknowns(*self.cells)} | unknowns(*self.cells)
        if named and named.isdisjoint(density.variables):
            raise InputError(f"the cells {self.cells} hold none of the density's variables {density.variables}")
        if len(self.cells) == 2 and self.cells[0] == ~self.cells[1]:
            return
        count = sp.Add(*map(_indicator, self.cells))
        if fault := region_where(count - 1, density.supports, density.where):
            place, excess = fault
            problem = "no cell holds" if excess == -1 else "more than one cell holds"
            raise InputError(f"the cells must partition the support, but {problem} {place}")

    def apply(self, density: Density) -> Density:
        self._check_partition(density := by_entries(density))
        masses = {
            (sp.Integer(n),): weighted_total(density, _indicator(cell), {}, density.where)
            for n, cell in enumerate(self.cells)
        }
        if sp.oo in masses.values():
            raise InputError("a cell has infinite mass, so the density cannot be normalised")
        taken = set(map(str, (*density.parameters, *unknowns(*self.cells) - set(density.variables))))
        supports = {primed(_CELL, taken) if _CELL.name in taken else _CELL: sp.Range(len(self.cells))}
        return assemble(masses, supports, density.normalized, density.where, inherited(density))


def _indicator(cell: Boolean) -> sp.Expr:
    return sp.Piecewise((1, cell), (0, True))


def _as_kernel(cells: list[Boolean], problem: Factors) -> Instance:
    """One lemma for all the cells: the kernel gives the number of the cell that holds a point."""
    number = sp.Dummy("y", integer=True)
    kernel = sp.Add(*(guarded(cell, sp.KroneckerDelta(number, n)) for n, cell in enumerate(cells)))
    return of_kernel(kernel, {number: Steps(0, len(cells) - 1)}, problem)


def _cells(operator: Lumping, work: Work) -> list[Boolean]:
    """Without those that are empty."""
    cells = (work.problem.region.decided(work.inward(cell)) for cell in operator.cells)
    return [cell for cell in cells if cell is not sp.false]


def _in_cell(work: Work, setup: Setup, cell: Boolean) -> Chain:
    """A cell of one state has nothing left to say about the model."""
    problem = work.problem
    parts = sp.And.make_args(cell)
    fixed = {part.lhs for part in parts if isinstance(part, sp.Eq) and free(part.rhs).isdisjoint(problem.spaces)}
    states = problem.region.given(cell).states(problem.spaces)
    if fixed >= problem.spaces.keys() or (states is not None and len(states) <= 1):
        work.journal.lemmas[setup.lemma] = None
        work.journal.reads("a cell of one state has conditional probability 1")
        return NOTHING
    return work.loss(setup, problem, problem.region.given(cell))


@rule_for(Lumping)
class LumpingRule(MapRule, FixedLength, PrimitiveRule):
    operator: Lumping
    partition = "cancels"
    theorems = Theorems(fibres.per_sample, fibres.contracts, fibres.equality_case, None)
    where, reads = sp.true, "shape"

    def instance(self, work: Work) -> Instance:
        one_range(work.problem.spaces)
        return _as_kernel(_cells(self.operator, work), work.problem)

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return []

    def freed(self, model: Density) -> Freed:
        setting = Setting(self.operator.cells, model.supports, model.where)
        marks = (setting.inward(sp.Piecewise((0, cell), (-1, True))) for cell in self.operator.cells)
        return (
            EACH_PAIR if any(proved_nonnegative(mark, setting.context_on(model.supports)) for mark in marks) else set()
        )

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        return reweighted(q, (sp.Piecewise((2, cell), (1, True)) for cell in self.operator.cells[:2]))

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [inputs.numbered(_CELL, self.operator.cells)]

    def loss(self, work: Work) -> Chain:
        require_fixed(self.operator, self.operator.cells, work)
        self.operator._check_partition(work.model)
        problem, b, rows = work.problem, tuple(work.problem.spaces), []
        for cell in _cells(self.operator, work):
            fibre = replace(whole_domain(problem), test=problem.alive & cell)
            values = {fibres.q(fibres.a, fibres.b): (problem.positive, [(ANY,), b])}
            setup = Setup(fibres.per_sample, values, {"B": fibre}, {fibres.a: (ANY,), fibres.b: b})
            rows.append((_in_cell(work, setup, cell), cell))
        needs_finite(work, "the mean of log q is finite under the data, and each cell has finite mass")
        kernel = _as_kernel([cell for _, cell in rows], problem)
        whole = kernel.setup({markov.q(markov.x): (problem.positive, [b])}, {markov.x: b})
        return replace(of_cases(sorted(rows, key=lambda row: row[0].loss == 0)), setup=whole)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        rows = [(at([sp.Integer(n)]), work.inward(cell)) for n, cell in enumerate(self.operator.cells)]
        return sp.Piecewise(*rows[:-1], (rows[-1][0], True))
