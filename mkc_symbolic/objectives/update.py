"""The gradient of a contraction whose kernel depends on the parameters, as contrastive divergence splits it."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import sympy as sp

from ..analysis.forms.sums import SumAsWritten, as_written
from ..analysis.integrate import integral, integrate
from ..densities import Density
from ..densities.alignment import widened
from ..densities.density import require_density
from ..densities.expectations import table_of
from ..densities.indexed import has_symbolic_length, spelled_out
from ..densities.law import rebuilt
from ..derivation.derivatives import derivative, score
from ..derivation.loss import Loss
from ..derivation.model import ModelSpec, Quantity, Role
from ..derivation.noise.held_updates import held_update
from ..derivation.noise.logarithm import logarithm, terms_of_sum
from ..derivation.noise.matrices import with_computed
from ..derivation.noise.means import domains_of, holds
from ..derivation.noise.walks import Walk
from ..derivation.replay.steps import is_identity
from ..errors import InputError
from ..limits import FEW_ENTRIES, SPELLED_WALK
from ..notation import computed_in, without_structure
from ..operators import Conditional, Operator
from ..operators.conditional import kernel_of
from ..operators.operator import Over, image
from ..operators.rules.rule import rule_of
from ..operators.whole.pairing import count_of_entries, paired, takes_a_vector
from ..operators.whole.walks import EndsElsewhere, walks_of
from ..supports import vector_lengths
from ..supports.tables import state_count, value_at
from ..symbols import renamed
from .task import Task


class Update(NamedTuple):
    """The contraction's derivative is E_p[gradient] + dropped. The second holds the data's density, named p.

    ``gradient`` is the mean slope of log q(y) - log q(x) over the kernel's outputs y, which are held still. Two terms
    are dropped: one for the way in which the data's image Φ{p} moves with the parameters, and the mean slope of
    log(Φ{q}/q) under that image. The second is 0 if the kernel leaves the model as it is, which a Langevin step does
    only nearly. If the outputs do not lie in the model's space, Φ{q}(y) takes the place of q(y).
    """

    gradient: sp.Expr
    dropped: sp.Expr


def contrast(task: Task) -> Loss | None:
    """log q, with the walks over which contrastive divergence takes its change."""
    model = require_density(task.posed[1], "the model")
    try:
        walks = _walks(task)
    except EndsElsewhere as error:
        raise InputError(f"there is no per-sample loss, and contrastive divergence does not apply: {error}") from None
    if walks is None:
        return None
    variables = domains_of(model, model.supports)
    terms = terms_of_sum(logarithm(model.expr, variables))
    log_model = sp.Add(*(term for term in terms if holds(term, variables)))
    spec = ModelSpec.of(model, task.parameters, log_model)
    quantities = dict(spec.quantities)
    for kernel, ranges, weight in {(one.kernel, w.ranges, w.weight): None for w in walks for _, one in w.steps}:
        law = rebuilt(kernel, partial(_summed_over, ranges), given={**kernel.given, **task.covariates})
        own = ModelSpec.of(law, (), with_computed(law.expr, ()), _summed_over(ranges, weight)).quantities  # type: ignore[arg-type]
        quantities = {one: quantity for one, quantity in own.items() if _is_given(one, quantity)} | quantities
    spec, distinct = replace(spec, quantities=quantities), {step for walk in walks for _, step in walk.steps}
    steps = {one: replace(one, log_density=with_computed(one.log_density, ())) for one in distinct}
    walks = [walk._replace(steps=tuple((sources, steps[one]) for sources, one in walk.steps)) for walk in walks]
    return Loss(log_model, spec, without_structure(model.where), walks=tuple(walks))


def _is_given(one: sp.Basic, quantity: Quantity) -> bool:
    """Whether the caller passes it by name."""
    return quantity.role is not Role.OBSERVED and (quantity.role is Role.ENERGY or not computed_in(one))


def _summed_over(ranges: tuple[Over, ...], term: sp.Expr) -> sp.Expr:
    return as_written(SumAsWritten(term, *reversed(ranges))) if ranges else term


def _walks(task: Task) -> list[Walk] | None:
    walks = walks_of(task.operator, task.model)
    return None if walks is None or any(task.twins().is_fitted(walk.weight) for walk in walks) else walks


def updates(task: Task) -> dict[sp.Expr, Update] | None:
    try:
        walks = _walks(task)
    except EndsElsewhere:
        walks = None
    scalars = tuple(one for one in task.parameters if not isinstance(one, sp.IndexedBase))
    found = {}
    if walks is None or _is_small(task, walks):
        if has_symbolic_length(task.model) or len(scalars) < len(task.parameters):
            return None
        if (closed := _in_coordinates(task, returns=walks is not None)) is None or walks is None:
            return closed
        found = closed
    for parameter in (one for one in (*task.parameters, *task.energies) if one not in found):
        parts = [
            part for walk in walks if (part := held_update(walk, task.model, parameter, _name_of_data(task.model)))
        ]
        if len(parts) < len(walks):
            return found or None
        indices = parts[0][0]
        totals = (
            sp.Add(*(_summed_over(walk.ranges, walk.weight * part[n]) for walk, part in zip(walks, parts, strict=True)))
            for n in (1, 2)
        )
        found[parameter] = Update(*(sp.Lambda(indices, total) if indices else total for total in totals))
    return found


def _is_small(task: Task, walks: list[Walk]) -> bool:
    """Whether the means over the kernel's outputs are worth writing out, or seeking closed forms for."""
    count, steps = count_of_entries(task.model.supports), max(len(walk.steps) for walk in walks)
    if not count.is_Integer or any(isinstance(one, sp.IndexedBase) for one in task.parameters):
        return False
    if takes_a_vector(task.model) or (vector_lengths(task.model.supports) and count > FEW_ENTRIES):
        return False
    if (states := state_count(spelled_out(task.model).supports)) is not None:
        return steps == 1 or states * steps <= SPELLED_WALK
    return steps == 1 or (count * steps <= 2 and not task.energies)


def _name_of_data(model: Density) -> str:
    return "p" + "'" * sum(str(call.func).rstrip("'") == "p" for call in model.expr.atoms(sp.Function))


def _in_coordinates(task: Task, returns: bool) -> dict[sp.Expr, Update] | None:
    model, parameters, summands = spelled_out(task.model), task.parameters, rule_of(task.operator).summands()
    if task.energies and not parameters:
        return {} if returns else None
    members = [(_updates(rule.operator, model, parameters, returns), weight) for rule, weight in summands]
    known = [(found, weight) for found, weight in members if found is not None and not weight.has(*parameters)]
    if len(known) < len(members):
        return None
    return {one: Update(*(sp.Add(*(w * found[one][n] for found, w in known)) for n in (0, 1))) for one in parameters}


def _updates(
    operator: Operator, model: Density, parameters: tuple[sp.Expr, ...], returns: bool
) -> dict[sp.Expr, Update] | None:
    """``returns`` is whether the outputs lie in the model's space."""
    if (kernel := kernel_of(operator, model)) is None:
        return None
    abstract = Density.abstract(_name_of_data(model), model.supports)
    data, stepped = (image(Conditional(kernel), law) for law in (abstract, model))
    outputs, inside = widened(kernel.supports, model.supports)
    transition = kernel.expr if inside is sp.true else sp.Piecewise((kernel.expr, inside), (0, True))
    after = followed = stepped.expr
    if returns:
        names = paired(domains_of(model, model.supports), domains_of(stepped, stepped.supports), False)
        followed = renamed(model.expr, names)
        after = followed if _is_formula_of(stepped, followed) else after

    def update(parameter: sp.Expr) -> Update:
        slope = score(followed, parameter)
        mean = integrate(transition * slope, outputs, model.supports, model.where & kernel.where, False)
        drift = derivative(data.expr, parameter) * sp.log(data.expr / after)
        drift += data.expr * (slope - score(after, parameter))
        return Update(mean - score(model.expr, parameter), -integral(drift, outputs))

    return {parameter: update(parameter) for parameter in parameters}


def _is_formula_of(stepped: Density, own: sp.Expr) -> bool:
    """Whether the kernel leaves the model as it is."""
    if (table := table_of(stepped)) is None:
        return is_identity(stepped.expr, own)
    points = ((mass, dict(zip(stepped.variables, state, strict=True))) for state, mass in table.items())
    return all(is_identity(mass, value_at(own, point)) for mass, point in points)
