"""The gradient of a contraction whose kernel depends on the parameters, as contrastive divergence splits it."""

from typing import NamedTuple

import sympy as sp

from ..analysis.integrate import integral, integrate
from ..densities import Density
from ..densities.alignment import widened
from ..densities.expectations import table_of
from ..densities.indexed import has_symbolic_length, spelled_out
from ..derivation.derivatives import derivative, score
from ..derivation.replay.steps import is_identity
from ..operators import Conditional, Operator
from ..operators.conditional import kernel_of
from ..operators.operator import image
from ..operators.rules.rule import rule_of
from ..supports.tables import value_at
from ..symbols import renamed
from .task import Task


class Update(NamedTuple):
    """The contraction's derivative is E_p[gradient] + dropped. The second holds the data's density, named p."""

    gradient: sp.Expr
    dropped: sp.Expr


def updates(task: Task) -> dict[sp.Expr, Update] | None:
    if has_symbolic_length(task.model):
        return None
    model = spelled_out(task.model)
    if any(isinstance(one, sp.IndexedBase) for one in task.parameters):
        return None  # a whole array has no one derivative
    parameters, summands = task.parameters, rule_of(task.operator).summands()
    members = [(_updates(rule.operator, model, parameters), weight) for rule, weight in summands]
    known = [(found, weight) for found, weight in members if found is not None and not weight.has(*parameters)]
    if len(known) < len(members):
        return None
    return {one: Update(*(sp.Add(*(w * found[one][n] for found, w in known)) for n in (0, 1))) for one in parameters}


def _updates(operator: Operator, model: Density, parameters: tuple[sp.Expr, ...]) -> dict[sp.Expr, Update] | None:
    if (kernel := kernel_of(operator, model)) is None:
        return None
    name = "p" + "'" * sum(str(call.func).rstrip("'") == "p" for call in model.expr.atoms(sp.Function))
    data, stepped = (image(Conditional(kernel), law) for law in (Density.abstract(name, model.supports), model))
    outputs, inside = widened(kernel.supports, model.supports)
    transition = kernel.expr if inside is sp.true else sp.Piecewise((kernel.expr, inside), (0, True))
    after = _as_model(stepped, model)

    def update(parameter: sp.Expr) -> Update:
        mean = integrate(
            transition * score(after, parameter), outputs, model.supports, model.where & kernel.where, False
        )
        drift = derivative(data.expr, parameter) * sp.log(data.expr / after)
        return Update(mean - score(model.expr, parameter), -integral(drift, outputs))

    return {parameter: update(parameter) for parameter in parameters}


def _as_model(stepped: Density, model: Density) -> sp.Expr:
    """The image's formula, which is the model's own if the kernel leaves the model as it is."""
    if list(stepped.supports.values()) != list(model.supports.values()):
        return stepped.expr
    own = renamed(model.expr, dict(zip(model.variables, stepped.variables, strict=True)))
    if (table := table_of(stepped)) is None:
        return own if is_identity(stepped.expr, own) else stepped.expr
    points = ((mass, dict(zip(stepped.variables, state, strict=True))) for state, mass in table.items())
    return own if all(is_identity(mass, value_at(own, point)) for mass, point in points) else stepped.expr
