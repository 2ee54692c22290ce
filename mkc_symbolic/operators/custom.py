"""The rule of a user's own map: that of the Markov kernel that it is found to be."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, cast

import sympy as sp

from ..analysis.context import Context
from ..densities import Density, Kernel
from ..densities.indexed import has_symbolic_length
from ..densities.trials import from_formula
from ..derivation.chain import Chain, joined
from ..derivation.work import Work
from ..errors import MkcError
from ..supports import Supports
from .conditional import Conditional, KernelRule, kernel_of
from .likelihood import Likelihood, of_likelihood
from .mixture import Mixture
from .operator import Operator, factor_of, image
from .rules.hypotheses import Unproved
from .rules.linearity import as_kernel
from .rules.rule import (
    AtPoint,
    FixedLength,
    MapRule,
    Need,
    NoLoss,
    PrimitiveRule,
    SingleRule,
    inherited_rule,
    keeps,
    rule_for,
    rule_of,
)
from .rules.theorems import Instance, Theorems

if TYPE_CHECKING:
    from .matrices.channels import Inputs
    from .matrices.kernel_stages import Stage


@rule_for(Operator)
class CustomRule(MapRule, FixedLength):
    partition = "remains"
    where, reads = sp.true, "shape"

    def cited(self) -> list[Theorems]:
        return [KernelRule.theorems]

    def instance(self, work: Work) -> Instance:
        name = type(self.operator).__name__
        if (kernel := as_kernel(self.operator, work.model)) is None:
            raise Unproved(f"{name} is read as a matrix")
        instance = KernelRule(Conditional(kernel)).instance(work).given(f"that {name} is the theorem's kernel")
        return instance.given(*["that it may have its factor, for the theorem's is 1"] * (self.operator.factor != 1))

    def needs(self, model: Density, ranges: Supports) -> Iterable[Need]:
        if not Context().is_nonnegative(1 - self._load(model)):
            raise Unproved("no theorem covers this operator with its factor")
        return []

    def members(self, model: Density) -> list[PrimitiveRule]:
        if Context().is_positive(1 - self._load(model)):
            return rule_of(Likelihood()).members(model)
        if (mixed := self._as_mixture(model)) is not None:
            return rule_of(mixed).members(model)
        kernel = kernel_of(self.operator, model)
        return [] if kernel is None else [KernelRule(Conditional(kernel))]

    def on_states(self, inputs: "Inputs") -> "list[Stage]":
        if keeps(self.operator, "apply"):  # one of ours, with another factor
            return cast(SingleRule, inherited_rule(self.operator)).on_states(inputs)
        return [inputs.applying(self.operator)]

    def _load(self, model: Density) -> sp.Expr:
        """Its factor, times the share π that it keeps if it is a mixture. Up to 1, the map contracts."""
        if has_symbolic_length(model) or as_kernel(self.operator, model) is None:
            raise Unproved(
                f"{type(self.operator).__name__} was not found to be a Markov kernel, so no theorem covers it"
            )
        mixed = self._as_mixture(model)
        return factor_of(self.operator) * (1 if mixed is None else mixed.weight)

    def _as_mixture(self, model: Density) -> Mixture | None:
        """For a map that is a kernel."""
        arbitrary = Density.abstract("arbitrary", model.supports)
        try:
            result = image(self.operator, arbitrary)
        except MkcError:
            return None
        noise, kept = sp.expand_mul(result.expr).as_independent(arbitrary.expr.func, as_Add=True)
        share = kept / arbitrary.expr
        if result.supports != model.supports or not share.is_number or not 0 < share < 1:
            return None
        return Mixture(from_formula(noise / (1 - share), model.supports), share)

    def _kernel(self, model: Density) -> Kernel:
        if (kernel := as_kernel(self.operator, model)) is None:
            raise NoLoss(
                f"{type(self.operator).__name__} was not found to be linear in the density, "
                "so no theorem gives its contraction as a mean over the data"
            )
        return kernel

    def loss(self, work: Work) -> Chain:
        """With a factor β, the contraction is β times that of the kernel, plus 1 - β times KL itself."""
        kernel, factor = self._kernel(work.model), work.inward(factor_of(self.operator))
        if work.twins.depends(factor):
            raise NoLoss("the factor depends on the parameters, and it multiplies the entropy of the data's image")
        work.journal.unchecked(f"applied to an arbitrary density, {type(self.operator).__name__} is a Markov kernel")
        work.journal.kernels.append(kernel)
        loss = rule_of(Conditional(kernel)).loss(work)
        if factor == 1:
            return loss
        work.journal.unchecked("with a factor β, the contraction is β times the kernel's, plus 1 − β times KL itself")
        return work.tidied(joined([loss.times(factor), of_likelihood(work).times(1 - factor)]), work.problem.region)

    def mean_after(self, work: Work, at: AtPoint, outputs: list[sp.Expr]) -> sp.Expr:
        return KernelRule(Conditional(self._kernel(work.model))).mean_after(work, at, outputs)
