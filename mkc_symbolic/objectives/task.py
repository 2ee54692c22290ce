"""What ``derive`` is asked, and what comes back from the worker that answers."""

from dataclasses import dataclass
from typing import Any

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction

from ..analysis.forms.sums import with_plain_sums
from ..analysis.twins import Twins
from ..densities import Density
from ..derivation.document import Derivation
from ..derivation.journal import Condition, Journal
from ..errors import InputError
from ..inputs import one_symbol_per_name
from ..operators import Operator
from ..operators.rule import NoLoss, rule_of
from ..operators.sites import loss_of
from ..supports import Power, is_discrete
from ..supports.angles import angles_in, periodic
from .gate import require_bound_indices, require_sound

_SCALE = (
    "Z does not cancel under a Mixture: the unnormalised model is taken as it stands, so it needs a free scale "
    "parameter, which plays the part of 1/Z"
)


@dataclass(frozen=True)
class Task:
    operator: Operator
    model: Density
    parameters: tuple[Any, ...]
    energies: tuple[Any, ...]  # the undefined functions that are trained

    def twins(self) -> Twins:
        return Twins(self.parameters, self.energies)


@dataclass(frozen=True)
class Outcome:
    loss: Any
    reason: str
    partition: str
    conditions: tuple[Condition, ...]
    where: Any
    self_normalising: bool
    derivation: Derivation


def task_for(operator: Operator, model: Density, parameters: Any) -> Task:
    terms = [model.expr] if model._table is None else model._table.values()
    energies = tuple(sorted({call.func for term in terms for call in term.atoms(AppliedUndef)}, key=str))
    if parameters is None:
        return Task(operator, model, _default_parameters(model), energies)
    is_listed = hasattr(parameters, "__iter__") and not isinstance(parameters, str | sp.IndexedBase)
    listed = list(parameters) if is_listed else [parameters]
    listed = list(sp.ordered(listed)) if isinstance(parameters, set | frozenset) else listed
    listed = [one.func if isinstance(one, AppliedUndef) else one for one in listed]
    for one in listed:
        if not isinstance(one, sp.Symbol | sp.Indexed | sp.IndexedBase | UndefinedFunction):
            raise InputError(f"parameters must list sympy symbols, not {one!r}")
    symbols = tuple(dict.fromkeys(one for one in listed if not isinstance(one, UndefinedFunction)))
    one_symbol_per_name(symbols, model.parameters, model.variables)
    known = {*model.parameters, *energies, *(getattr(one, "base", one) for one in model.parameters)}
    for one in listed:
        if one not in known:
            role = "a variable of the model" if one in model.supports else "not in the model"
            raise InputError(f"{one} is {role}, whose parameters are {list(model.parameters)}")
    entries = {one: [own for own in model.parameters if one in (own, getattr(own, "base", None))] for one in symbols}
    return Task(
        operator,
        model,
        tuple(own for one in symbols for own in entries[one]),
        tuple(f for f in energies if f in listed),
    )


def _default_parameters(model: Density) -> tuple[Any, ...]:
    """A length is never a parameter, and the number of states is one only if there is no other."""
    supports = set(model.supports.values())
    lengths = set().union(*(support.length.free_symbols for support in supports if isinstance(support, Power)))
    if lengths:
        lengths |= {
            one
            for fold in model.expr.atoms(sp.Sum, sp.Product)
            for _, *ends in fold.limits
            for end in ends
            for one in end.free_symbols
        }
    sizes = set().union(*(support.free_symbols for support in supports if is_discrete(support)))
    candidates = [one for one in model.parameters if one not in lengths]
    return tuple([one for one in candidates if one not in sizes] or candidates)


def solve(task: Task) -> Outcome:
    twins, journal = task.twins(), Journal()
    require_bound_indices(task.operator, task.model)
    try:
        loss, reason = loss_of(task.operator, task.model, twins, journal), ""
        loss = with_plain_sums(periodic(loss, angles_in(loss, task.model.supports)))
        require_sound(loss, task.model, [task.operator, *journal.kernels])
    except NoLoss as error:
        loss, reason, journal = None, str(error), Journal(partition=rule_of(task.operator).partition)
    for var, support in task.model.supports.items():
        if support.free_symbols and twins.is_fitted(support):
            journal.needs(
                "support", f"every value of {var} in the data lies in {support}; elsewhere the loss is infinite"
            )
    if journal.is_self_normalising:
        journal.needs("normalisation", reason := _SCALE)
    journal.rename(twins.outward)
    conditions = tuple(journal.conditions)
    derivation = Derivation(tuple(journal.theorems.values()), tuple(journal.steps), loss, reason, conditions)
    return Outcome(
        loss, reason, journal.partition, conditions, sp.And(*journal.where), journal.is_self_normalising, derivation
    )
