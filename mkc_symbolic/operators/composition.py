"""The rule of ``second @ first``, built from those of its maps."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, cast

import sympy as sp

from ..densities import Density
from ..densities.law import rebuilt
from ..densities.trials import from_formula
from ..derivation.chain import Chain, joined
from ..derivation.work import Work
from ..supports import Supports
from .conditional import Conditional, KernelRule, kernel_of
from .operator import Composition, factor_of, image, stages
from .rules.dissipation import lost_by_map
from .rules.linearity import as_kernel
from .rules.rule import FixedLength, MapRule, Need, NoLoss, PrimitiveRule, SingleRule, rule_for, rule_of, symbols_of
from .rules.theorems import Instance, Theorems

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
class CompositionRule(SingleRule, FixedLength):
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

    def loss(self, work: Work) -> Chain:
        early = (one for rule in self.maps[:-1] for one in symbols_of(rule.operator, work.model)[0])
        if not any(map(work.twins.is_fitted, early)):
            return _of_stages(self.maps, work)
        # The later maps would see data that move with the parameters, so the theorem is not theirs to use one by one.
        if factor_of(self.operator) != 1 or (kernel := as_kernel(self.operator, work.model)) is None:
            raise NoLoss("an earlier map depends on the parameters, and so do the data that the later ones receive")
        work.journal.kernels.append(kernel)
        return rule_of(Conditional(kernel)).loss(work)
