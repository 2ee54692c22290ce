"""The rule of ``second @ first``, built from those of its maps."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, cast

import sympy as sp

from ..densities import Density
from ..densities.law import own_table, rebuilt
from ..densities.trials import from_formula
from ..derivation.chain import Chain, joined
from ..derivation.journal import Journal
from ..derivation.noise.logarithm import DELTAS
from ..derivation.work import Work
from ..limits import SPELLED_KERNEL, SPELLED_WALK
from ..supports import Supports
from ..supports.tables import state_count
from .conditional import MOVING_KERNEL, Conditional, KernelRule, kernel_of, moves, only_shifts
from .operator import Composition, Operator, factor_of, image, stages
from .rules.dissipation import lost_by_map
from .rules.linearity import as_kernel
from .rules.rule import (
    MapRule,
    Need,
    NoLoss,
    PrimitiveRule,
    Ranges,
    SingleRule,
    Vector,
    needs_length,
    rule_for,
    rule_of,
    symbols_of,
)
from .rules.sites import Sites
from .rules.theorems import Instance, Theorems
from .whole.pairing import is_better_spelled

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


def _of_stages(maps: list[MapRule], work: Work) -> Chain:
    """The contraction of the first map, plus its factor times the contraction of the others between the images."""
    first, *others = maps
    loss = first.loss(work)
    if not others:
        return loss
    data = Density.abstract("p", work.model.supports) if first.reads == "data" else None
    middle = image(first.operator, work.model, data)
    if len(middle.variables) == 1 and middle.supports[middle.variables[0]] == sp.FiniteSet(0):
        return loss
    later = Work.on(middle, work.twins.fork(), work.journal)
    outputs, factor = [later.inward(var) for var in middle.variables], work.inward(factor_of(first.operator))

    def averaged(term: sp.Expr) -> sp.Expr:
        def at(point: Iterable[sp.Expr]) -> sp.Expr:
            return term.xreplace(dict(zip(outputs, point, strict=True)))

        return factor * first.mean_after(work, at, [work.inward(var) for var in middle.variables])

    work.journal.unchecked("the contraction of a composition telescopes, and the later loss is averaged over the image")
    loss = work.tidied(joined([loss, _of_stages(others, later).mapped(averaged)]), work.problem.region)
    if data is not None and work.twins.outward(loss.loss).has(data.expr.func):
        raise NoLoss("the graft puts the data's own density into the model, where the next map does not cancel it")
    return loss


@rule_for(Composition)
class CompositionRule(SingleRule):
    operator: Composition
    where = sp.true

    def cited(self) -> list[Theorems]:
        return [theorems for rule in self.maps for theorems in rule.cited()]

    def instance(self, work: Work) -> Instance:
        first = self.maps[0].instance(work)
        return first.given("the theorem is of the first map: the like for the later ones, and that contractions add")

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        return [need for rule, law in self._inputs(model) for need in rule.needs(law, ranges)]

    def _inputs(self, model: Density) -> Iterator[tuple[MapRule, Density]]:
        """Each map, with a law on the supports that it receives."""
        *early, last = self.maps
        for rule in early:
            yield rule, model
            plain = Density.abstract("p", model.supports)
            model = rebuilt(
                from_formula(sp.S.One, image(rule.operator, plain, plain).supports, False), where=model.where
            )
        yield last, model

    def contraction(self, p: Density, q: Density) -> sp.Expr:
        return lost_by_map(self.operator, {rule.reads for rule in self.maps}, p, q)

    def members(self, model: Density) -> list[PrimitiveRule]:
        first, kernel = self.maps[0].members(model), kernel_of(self.operator, model)
        return first if kernel is None else [*first, KernelRule(Conditional(kernel))]

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        return inputs.in_turn(self.maps)

    @property
    def maps(self) -> list[MapRule]:
        return [cast(MapRule, rule_of(stage)) for stage in stages(self.operator)]

    @property
    def partition(self) -> str:
        return max(rule.partition for rule in self.maps)

    @property
    def _kernels(self) -> list[Conditional]:
        """Its maps, if all of them are kernels."""
        found = [rule.operator for rule in self.maps if isinstance(rule, KernelRule)]
        return found if len(found) == len(self.maps) else []

    def one_site(self, vector: Vector, index: sp.Symbol | None) -> list[Operator]:
        return []

    def at_any_length(self, sites: Sites, ranges: Ranges) -> Chain:
        kernels = [one.kernel for one in self._kernels]
        is_moving = any(moves(kernel, sites.twins) for kernel in kernels)
        if not is_moving or is_better_spelled(sites.model, kernels[0].given, SPELLED_KERNEL):
            raise needs_length(self.operator)
        raise NoLoss(MOVING_KERNEL)

    def _is_worth_composing(self, work: Work) -> bool:
        """Whether the one kernel that does the work of several may be short, and of a kind that has a loss."""
        if not (kernels := self._kernels):
            return True
        if (states := state_count(work.model.supports)) is not None:
            return states * len(kernels) <= SPELLED_WALK or any(own_table(one.kernel) is not None for one in kernels)
        if any(one.kernel.expr.has(*DELTAS) for one in kernels):
            return not any(one.kernel.expr.has(sp.Integral) for one in kernels)
        return len(work.model.variables) == 1 and (
            not moves(kernels[0].kernel, work.twins) or only_shifts(kernels[0], replace(work, journal=Journal()))
        )

    def loss(self, work: Work) -> Chain:
        early = (one for rule in self.maps[:-1] for one in symbols_of(rule.operator, work.model)[0])
        kernels = (rule.operator.kernel for rule in self.maps[:-1] if isinstance(rule, KernelRule))
        if not any(map(work.twins.is_fitted, early)) and not any(moves(kernel, work.twins) for kernel in kernels):
            return _of_stages(self.maps, work)
        if not self._is_worth_composing(work):
            raise NoLoss(MOVING_KERNEL)
        # The later maps would see data that move with the parameters, so the theorem is not theirs to use one by one.
        if factor_of(self.operator) != 1 or (kernel := as_kernel(self.operator, work.model)) is None:
            raise NoLoss("an earlier map depends on the parameters, and so do the data that the later ones receive")
        work.journal.kernels.append(kernel)
        return rule_of(Conditional(kernel)).loss(work)
