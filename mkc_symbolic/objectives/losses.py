"""The loss of any operator: each is a map or a flow with a theorem, or is built from such."""

from typing import Any

import sympy as sp

from ..analysis.context import guarded
from ..analysis.forms.shortest import scaled
from ..analysis.pieces.branches import branches, held
from ..analysis.twins import Twins
from ..densities import Density
from ..densities.indexed import spelled_out
from ..derivation.journal import Journal
from ..derivation.work import Work
from ..operators import (
    Average,
    Conditional,
    Diffusion,
    Grafting,
    Jumps,
    Likelihood,
    Lumping,
    Marginalization,
    Mixture,
    Operator,
)
from ..operators.operator import Composition, factor_of, image, stages
from . import flows, maps, sites
from .custom import as_kernel, is_custom
from .dependence import MOVING_WEIGHTS, NoLoss, fixed_equivalent
from .instances import symbols_of

_MAPS: dict[Any, Any] = {
    Conditional: maps.of_kernel,
    Marginalization: maps.of_marginal,
    Lumping: maps.of_lumping,
    Grafting: maps.of_graft,
    Mixture: maps.of_mixture,
    Likelihood: maps.of_likelihood,
}


def loss_of(operator: Operator, model: Density, twins: Twins, journal: Journal) -> Any:
    """The loss in the user's symbols. Raises ``NoLoss``."""
    if sites.are_needed(model):
        return sites.loss_over(operator, model, twins, journal, _loss)
    return twins.outward(_loss(operator, Work.on(spelled_out(model), twins, journal)))


def partition_without_loss(operator: Operator) -> str:
    """Z leaves the gradient under a kernel or a flow, even one that depends on the parameters."""
    if isinstance(operator, Average | Composition):
        members = operator.operators if isinstance(operator, Average) else stages(operator)
        return max(map(partition_without_loss, members))
    return "remains" if is_custom(operator) or isinstance(operator, Mixture | Grafting | Likelihood) else "cancels"


def _loss(operator: Operator, work: Work) -> Any:
    if is_custom(operator):
        return _of_custom(operator, work)
    if isinstance(operator, Average):
        return _of_average(operator, work)
    if isinstance(operator, Composition):
        if not any(
            work.twins.is_fitted(one) for early in stages(operator)[:-1] for one in symbols_of(early, work.model)[0]
        ):
            return _of_stages(stages(operator), work)
        # The later maps would see data that move with the parameters, so the theorem is not theirs to use one by one.
        if factor_of(operator) != 1 or (kernel := as_kernel(operator, work.model)) is None:
            raise NoLoss("an earlier map depends on the parameters, and so do the data that the later ones receive")
        work.journal.kernels.append(kernel)
        return _loss(Conditional(kernel), work)
    operator = fixed_equivalent(operator, work)
    if isinstance(operator, Jumps):
        return flows.of_jumps(operator._jumps_on(work.model), work)
    if isinstance(operator, Diffusion):
        return flows.of_diffusion(flows.variance_of(operator, work), work)
    return next(rule for kind, rule in _MAPS.items() if isinstance(operator, kind))(operator, work)


def _of_average(operator: Average, work: Work) -> Any:
    members = [(member, work.inward(weight)) for member, weight in operator._members() if weight != 0]
    if any(work.twins.depends(weight) for _, weight in members):
        raise NoLoss(MOVING_WEIGHTS)
    work.journal.unchecked("the contraction of an average is the weighted mean of the contractions, and so is its loss")
    return sp.Add(*(scaled(weight, _loss(member, work)) for member, weight in members))


def _of_custom(operator: Operator, work: Work) -> Any:
    """With a factor β, the contraction is β times that of the kernel, plus 1 - β times KL itself."""
    kernel, factor = as_kernel(operator, work.model), work.inward(factor_of(operator))
    if kernel is None:
        raise NoLoss(
            f"{type(operator).__name__} was not found to be linear in the density, "
            "so no theorem gives its contraction as a mean over the data"
        )
    if work.twins.depends(factor):
        raise NoLoss("the factor depends on the parameters, and it multiplies the entropy of the data's image")
    work.journal.unchecked(f"applied to an arbitrary density, {type(operator).__name__} is a Markov kernel")
    work.journal.kernels.append(kernel)
    loss = _loss(Conditional(kernel), work)
    if factor == 1:
        return loss
    work.journal.unchecked("with a factor β, the contraction is β times the kernel's, plus 1 − β times KL itself")
    return work.tidied(factor * loss + (1 - factor) * _loss(Likelihood(), work), work.problem.region)


def _of_stages(operators: list[Operator], work: Work) -> Any:
    """The contraction of the first map, plus its factor times the contraction of the others between the images."""
    first, *others = operators
    loss = _loss(first, work)
    if not others:
        return loss
    data = Density.abstract("p", work.model.supports) if isinstance(first, Grafting) else None
    middle = image(first, work.model, data)
    if len(middle.variables) == 1 and middle.supports[middle.variables[0]] == sp.FiniteSet(0):
        return loss
    later = Work.on(middle, work.twins.fork(), work.journal)
    rest = _mean_after(first, work, later, _of_stages(others, later))
    work.journal.unchecked("the contraction of a composition telescopes, and the later loss is averaged over the image")
    loss = work.tidied(loss + work.inward(factor_of(first)) * rest, work.problem.region)
    if data is not None and work.twins.outward(loss).has(data.expr.func):
        raise NoLoss("the graft puts the data's own density into the model, where the next map does not cancel it")
    return loss


def _mean_after(first: Operator, work: Work, later: Work, loss: Any) -> Any:
    """The mean of a function of the map's output, given its input."""
    outputs = [later.inward(var) for var in later.model.variables]

    def at(point: Any) -> Any:
        return loss.xreplace(dict(zip(outputs, point, strict=True)))

    if is_custom(first):
        first = Conditional(as_kernel(first, work.model))  # type: ignore[arg-type]
    if isinstance(first, Conditional):
        formula, spaces = maps.transition(first, work)
        formula = formula.as_cases() if hasattr(formula, "as_cases") else formula
        found = branches(formula, spaces, work.problem.region, lambda var, branch: None)
        return sp.Add(*(guarded(one.guard, one.total(at([one.values[var] for var in spaces]))) for one in found))
    if isinstance(first, Lumping):
        rows = [(at([sp.Integer(n)]), work.inward(cell)) for n, cell in enumerate(first.cells)]
        return sp.Piecewise(*rows[:-1], (rows[-1][0], True))
    kept = at(map(work.inward, later.model.variables))
    if not isinstance(first, Mixture):
        return kept
    noise, _, spaces = maps.noise_of(first, work)
    weight = work.inward(first.weight)
    return weight * kept + (1 - weight) * held(noise * at(spaces), spaces)
