"""An operator that is made of kernels, as the walks that contrastive divergence takes from the data."""

from collections.abc import Iterator

import sympy as sp

from ...densities import Density, Kernel
from ...derivation.noise.logarithm import logarithm
from ...derivation.noise.means import Domain, Variables, domains_of
from ...derivation.noise.walks import KernelStep, Slot, Sources, Walk
from ...errors import InputError
from ...numerics.wording import text
from ...supports import covers
from ..average import Average
from ..conditional import Conditional, kernel_of
from ..operator import Operator, Over, stages
from ..rules.rule import keeps
from .pairing import are_alike, paired, require_apart, spaces_differ


class EndsElsewhere(InputError):
    """The last kernel ends outside the model's space."""


def walks_of(operator: Operator, model: Density) -> list[Walk] | None:
    """None unless it is a kernel, a composition of kernels or an average of those."""
    variables, transitions, walks = domains_of(model, model.supports), {}, []
    for member, weight, ranges in _members(operator, sp.S.One, ()):
        if (kernels := _kernels(member, model)) is None:
            return None
        state, steps = variables, []
        for kernel in kernels:
            if kernel not in transitions:
                require_apart(kernel, model)
                transitions[kernel] = _transition(kernel)
            steps.append((_sources(domains_of(kernel, kernel.given), state, True), transitions[kernel]))
            state = dict(zip(kernel.supports, transitions[kernel].outputs.values(), strict=True))
        try:
            walks.append(Walk(weight, ranges, tuple(steps), _sources(variables, state, False)))
        except InputError as error:
            raise EndsElsewhere(f"the kernel does not end in the model's space, since {error}") from None
    return walks


def _members(
    operator: Operator, weight: sp.Expr, ranges: tuple[Over, ...]
) -> Iterator[tuple[Operator, sp.Expr, tuple[Over, ...]]]:
    if not isinstance(operator, Average):
        yield operator, weight, ranges
        return
    for rule, share in operator._written():
        yield from _members(rule.operator, weight * share, (*ranges, operator.over) if operator.over else ranges)


def _kernels(operator: Operator, model: Density) -> list[Kernel] | None:
    parts = stages(operator)
    if all(isinstance(part, Conditional) and keeps(part, "apply", "factor") for part in parts):
        return [part.kernel for part in parts]  # type: ignore[attr-defined]
    if any(domain.length is not None for domain in domains_of(model, model.supports).values()):
        return None
    return None if (kernel := kernel_of(operator, model)) is None else [kernel]


def _transition(kernel: Kernel) -> KernelStep:
    domains = domains_of(kernel, {**kernel.given, **kernel.supports})
    names = {x: domain.new_variable(str(x)) for x, domain in domains.items()}
    inputs, outputs = ({names[x]: domains[x].xreplace(names) for x in some} for some in (kernel.given, kernel.supports))
    return KernelStep(kernel, logarithm(kernel.expr, domains).xreplace(names), inputs, outputs)


def _sources(wanted: Variables, state: Variables, may_be_fewer: bool) -> Sources:
    """Where each of the wanted variables is in the state, whose every value it must be able to take."""
    if are_alike(*({x: domain.typed for x, domain in some.items()} for some in (wanted, state))):
        own, slots = {x: [x] for x in wanted}, {x: Slot(position) for position, x in enumerate(state)}
    else:
        own = {x: list(_entries(x, domain)) for x, domain in wanted.items()}
        slots = {
            entry: Slot(position, None if domain.length is None else k)
            for position, (x, domain) in enumerate(state.items())
            for k, entry in enumerate(_entries(x, domain))
        }
        wanted, state = (
            {entry: Domain.of(domain.entry.typed) for x, domain in some.items() for entry in _entries(x, domain)}
            for some in (wanted, state)
        )
    rule = paired(wanted, state, may_be_fewer)
    for x, y in rule.items():
        if wanted[x].length != state[y].length or not covers(wanted[x].entry.typed, state[y].entry.typed):
            raise spaces_differ(x, wanted[x], y, state[y])
    return tuple(tuple(slots[rule[entry]] for entry in entries) for entries in own.values())


def _entries(variable: sp.Expr, domain: Domain) -> list[sp.Expr]:
    if domain.length is None:
        return [variable]
    if not (domain.length.is_Integer and domain.support.is_product):
        raise InputError(
            f"the spaces differ: {variable} ranges over {text(domain.typed)}, and has no vector to pair with"
        )
    return [variable[domain.first + k] for k in range(domain.length)]
