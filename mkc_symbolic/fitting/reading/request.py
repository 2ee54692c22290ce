"""All that one fit is asked, in arrays of the right shapes."""

from dataclasses import dataclass, replace

import sympy as sp

from ...densities.law import rebuilt
from ...derivation.loss import Loss
from ...derivation.model import Quantity, Role
from ...errors import InputError
from ...export.lowered.lowering import name_of
from ...export.runtime.columns import Columns, columns_of, match_columns, spellings
from ...symbols import unknowns
from ..data import Array, Sample, read_sample
from .groups import read_groups, split_off_groups
from .values import Values, in_shapes, read_values, settled_sizes


@dataclass(frozen=True)
class Request:
    loss: Loss
    sample: Sample
    noise: Sample | None
    start: Values
    fixed: Values  # with the sizes
    l1: Values
    l2: Values


def read_request(loss: Loss, data: object, weights: Array, groups: Array, noise: object, **given: object) -> Request:
    """``given`` has start, fixed, l1 and l2."""
    model = loss.model
    known = sorted(model.quantities.keys() - model.supports.keys(), key=str)
    values = {
        what: read_values(one, known if what == "fixed" else model.having(Role.PARAMETER), model, what)
        for what, one in given.items()
    }
    columns, labels = split_off_groups(columns_of(data), groups, model)
    loss, sample = _read_what_is_needed(loss, data, columns, weights)
    sample = replace(sample, groups=read_groups(labels, len(sample.rows)))
    sizes = settled_sizes(loss.model, sample.sizes, values)
    values = {what: in_shapes(some, loss.model, sizes, what) for what, some in values.items()}
    for what in ("l1", "l2"):
        if held := [name_of(one) for one in values[what] if one in values["fixed"]]:
            raise InputError(f"{what} has a penalty for {held[0]}, which is fixed: leave it out of one of the two")
    values["fixed"] |= sizes
    return Request(loss, sample, None if noise is None else _read_noise(noise, loss, sample), **values)


def covariate_hints(loss: Loss, data: object, fixed: object, *taken: object) -> list[str]:
    """For each column with the name of a parameter, or of a constant that has no value. ``taken`` may name columns
    that serve another end."""
    model, columns = loss.model, columns_of(data) or []
    labels = {spellings(label)[1] for label, _ in columns} - set(model.widths)
    labels -= {spellings(key)[1] for key, _ in columns_of(fixed) or ()}
    labels -= {spellings(one)[1] for one in taken if isinstance(one, str) or hasattr(one, "name")}
    return [
        f"The data have a column named {name}, but in the model {name} is a {role.name.lower()}, and is not read from "
        f"the data. If it is a covariate, declare it: Density(..., given={{{name}: support}})."
        for one, (role, *_) in model.quantities.items()
        if role in (Role.PARAMETER, Role.CONSTANT) and one not in model.sizes and (name := name_of(one)) in labels
    ]


def _read_what_is_needed(loss: Loss, data: object, columns: Columns | None, weights: Array) -> tuple[Loss, Sample]:
    """The data may leave out the variables that the loss does not hold."""
    try:
        return loss, read_sample(data, columns, weights, loss.model)
    except InputError as error:
        model, failure = loss.model, error
        named = match_columns(columns or [], list(model.widths))
        held = {getattr(one, "base", one) for one in unknowns(loss.term, *(s.typed for s in model.supports.values()))}
        absent = [x for x in model.supports if getattr(x, "base", x) not in held and x.name not in named]
        if len(absent) in (0, len(model.supports)):
            raise
    supports, given = (
        {x: support for x, support in some.items() if x not in absent}
        for some in (model.density.supports, model.density.given)
    )
    quantities = {**model.quantities, **{x: Quantity(Role.CONSTANT, *model.quantities[x][1:]) for x in absent}}
    model = replace(model, density=rebuilt(model.density, supports=supports, given=given), quantities=quantities)
    try:
        return replace(loss, model=model), read_sample(data, columns, weights, model)
    except InputError as error:
        raise (failure if columns is None else error) from None


def _read_noise(noise: object, loss: Loss, sample: Sample) -> Sample:
    try:
        drawn = read_sample(noise, columns_of(noise), None, loss.model)
    except InputError as error:
        raise InputError(f"noise= takes rows like those of the data, but for these {error}") from None
    if drawn.sizes != sample.sizes:
        names = ", ".join(map(sp.sstr, loss.model.supports))
        raise InputError(f"the noise has shape {drawn.rows.shape}, but the data for {names} have {sample.rows.shape}")
    return drawn
