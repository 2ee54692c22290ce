"""Eq. 4: give some of the variables the law that they have under the data."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NoReturn

import sympy as sp

from ..analysis.pieces.nonzero import point_text, region_where
from ..analysis.pieces.zeros import vanishes
from ..analysis.setting import Setting
from ..densities import Density, trials
from ..densities.alignment import formula_on, in_variables_of, read_variables, require_inside
from ..densities.density import assemble
from ..densities.expectations import is_abstract, normalised, table_of
from ..densities.law import inherited, own_table
from ..derivation.chain import NOTHING, Chain
from ..derivation.reading import Coordinates, Setup
from ..derivation.work import Work
from ..errors import InputError
from ..supports import Supports
from ..supports.tables import Table
from ..theory import lemma2_4_fibres as fibres
from ..theory import lemma2_grafting as grafting
from .likelihood import Likelihood, of_likelihood
from .marginalization import Marginalization, marginal, on_fibres
from .operator import BuiltIn
from .rules.loss_setup import needs_finite, with_mass
from .rules.rule import EACH_PAIR, AtPoint, FixedLength, Freed, MapRule, Need, Pair, PrimitiveRule, rule_for, rule_of
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


class Grafting(BuiltIn):
    """Φ{q} = p(x_A) q(rest | x_A), where A is ``on`` and p is the data: call it as ``operator(q, data=p)``."""

    on: tuple[sp.Expr, ...]

    def __init__(self, on: object) -> None:
        self.__dict__.update(on=read_variables(on, "on"))

    def _kept(self, density: Density) -> list[sp.Expr]:
        return Marginalization(keep=self.on)._kept(density)

    def apply(self, density: Density) -> Density:
        return self._image(density, None)

    def _image(self, density: Density, data: Density | None) -> Density:
        if data is None:
            raise InputError("Grafting is tied to the data: call it as operator(q, data=p)")
        if data == density or not self.on:
            return normalised(density)
        data = normalised(in_variables_of(data, density))
        kept = self._kept(density)
        if len(kept) == len(density.variables):
            return data
        scion, stock = marginal(data, kept), marginal(density, kept)
        require_inside(scion, stock.supports, "the model is defined")
        if (table := own_table(density)) is not None:
            content: sp.Expr | Table = _grafted_table(
                density, table, kept, table_of(scion) or {}, table_of(stock) or {}
            )
        else:
            share = formula_on(scion, stock.supports)
            content = share * density.expr / stock.expr
            if _may_vanish(stock):
                stranded = sp.Piecewise((share, sp.Eq(stock.expr, 0)), (0, True))
                if fault := region_where(stranded, stock.supports, density.where & data.where):
                    _refuse(fault[0])
                content = sp.Piecewise((0, sp.Eq(stock.expr, 0)), (content, True))
        return assemble(content, density.supports, True, density.where & data.where, inherited(density, data))


def _may_vanish(density: Density) -> bool:
    """Whether a formula may be zero on a set of positive measure. An abstract density counts as positive."""
    if is_abstract(density):
        return False
    setting = Setting([density.expr], density.supports, density.where)
    formula = setting.inward(density.expr)
    return vanishes(formula, setting.context_on(density.supports)) is not sp.false


def _refuse(place: str) -> NoReturn:
    raise InputError(f"the data have mass {place}, where the model has none, so no graft exists")


def _grafted_table(density: Density, masses: Table, kept: list[sp.Expr], scion: Table, stock: Table) -> Table:
    for part, mass in scion.items():
        if mass != 0 and stock.get(part, 0) == 0:
            _refuse("at " + point_text(dict(zip(kept, part, strict=True))))
    columns, table = [density.variables.index(variable) for variable in kept], {}
    for state, mass in masses.items():
        part = tuple(state[n] for n in columns)
        table[state] = mass if mass == 0 else scion.get(part, 0) * mass / stock[part]
    return table


@rule_for(Grafting)
class GraftingRule(MapRule, FixedLength, PrimitiveRule):
    operator: Grafting
    partition = "remains"
    theorems = Theorems(grafting.objective, grafting.contracts, grafting.equality_case, None)
    where, reads = sp.true, "data"

    def instance(self, work: Work) -> Instance:
        if len(kept := self.operator._kept(work.model)) == len(work.model.variables):
            return rule_of(Likelihood()).instance(work)
        return on_fibres(self.theorems, kept, work)

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return []

    def freed(self, model: Density) -> Freed:
        return EACH_PAIR if len(self.operator._kept(model)) == len(model.variables) else set()

    def blind_pairs(self, model: Density, q: Density) -> Iterable[Pair]:
        """A product law, and one with the same marginals in which the variables depend on each other."""
        options = [trials.shapes(var, support) for var, support in model.supports.items()]
        mixed = [sp.Mul(*(one[0] + sign * one[1] for one in options)) / 2 ** len(options) for sign in (1, -1)]
        yield trials.from_formula(mixed[0] + mixed[1], model.supports), trials.from_formula(mixed[0], model.supports)

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return [replace(inputs.projected(self.operator._kept(inputs.law)), kind="graft")]

    def loss(self, work: Work) -> Chain:
        problem, on = work.problem, {work.inward(var) for var in self.operator._kept(work.model)}
        if not on:
            return NOTHING
        if len(on) == len(problem.spaces):
            return of_likelihood(work)
        a, b = (tuple(var for var in problem.spaces if (var in on) == is_on) for is_on in (True, False))
        fibre = Coordinates({var: problem.spaces[var] for var in b}, problem.allowed(b))
        values = {fibres.q(fibres.a, fibres.b): (problem.positive, [a, b])}
        setup = Setup(grafting.objective, values, {"B": fibre}, {fibres.a: a, fibres.b: b})
        work.journal.leaves("remains")
        needs_finite(work, "the means of log q and of the logarithm of its marginal are finite under the data")
        return work.loss(with_mass(setup, problem, problem.normalized), problem, scale=None)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        return at(outputs)
