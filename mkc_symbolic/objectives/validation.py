"""A check of a loss that does not use its derivation: the contraction itself, for data from outside the model."""

from collections.abc import Iterator
from itertools import islice
from random import Random
from typing import NamedTuple

import mpmath
import sympy as sp
from sympy.logic.boolalg import Boolean

from ..analysis.integrate import integral
from ..analysis.probing import value_sets
from ..bounded import hurried
from ..densities import Density, trials
from ..densities.expectations import normalised, table_of
from ..densities.indexed import substituted
from ..densities.law import own_table
from ..errors import Inconclusive, MkcError
from ..numerics import evaluate_all
from ..operators import contraction
from ..operators.jumps import off_the_zeros
from ..operators.operator import instance
from ..operators.rules.rule import symbols_of
from ..supports import as_support
from ..supports.tables import value_at
from ..symbols import renamed, unrolled
from ..verdict import Verdict
from .instances import at_small_length, concrete_model, lengths, with_energies
from .task import Task

_DIGITS, _SETTINGS = 10, 3


class Trial(NamedTuple):
    values: dict[sp.Expr, sp.Expr]
    data: Density
    contraction: mpmath.mpf
    mean_loss: mpmath.mpf


def validate(task: Task, loss: sp.Expr, where: Boolean) -> Verdict:
    problems: list[str] = []
    found = list(islice(_trials(task, loss, where, problems), _SETTINGS))
    if len(found) < 2:
        why = problems[-1] if problems else "there are no two that meet their restrictions"
        return Verdict("unknown", f"the contraction could not be computed at two values of the parameters: {why}")
    first, *others = found
    with mpmath.workdps(2 * _DIGITS):
        for other in others:
            moved, predicted = other.contraction - first.contraction, other.mean_loss - first.mean_loss
            size = max(abs(value) for one in (first, other) for value in (one.contraction, one.mean_loss, 1))
            if abs(moved - predicted) > size / 10**_DIGITS:
                changes = f"by {mpmath.nstr(moved, 6)}, and the mean loss by {mpmath.nstr(predicted, 6)}"
                witness = {"p": first.data, "from": first.values, "to": other.values}
                return Verdict(
                    "refuted", f"between two values of the parameters the contraction moves {changes}", witness=witness
                )
    count = len(others) + 1
    return Verdict(
        "numeric",
        f"contraction − E_p[loss] is one number, to {_DIGITS} digits, at {count} values of the parameters, "
        f"for p = {first.data}",
    )


def _trials(task: Task, general_loss: sp.Expr, where: Boolean, problems: list[str]) -> Iterator[Trial]:
    operator, abstract = at_small_length(task.operator, task.model)
    length = lengths(task.model)
    general_loss = unrolled(general_loss.subs(length))
    symbols, asked = symbols_of(operator, abstract)
    fitted = {one for one in abstract.parameters if {one, getattr(one, "base", None)} & set(task.parameters)}
    settings = list(value_sets({*abstract.parameters, *symbols}, abstract.where & asked & renamed(where, length), 8))
    data, tried = None, []
    for turn, values in enumerate(settings * (_SETTINGS if task.energies else 1)):
        values = values | {known: value for known, value in settings[0].items() if known not in fitted}
        variant = turn if task.energies else 0
        if (values, variant) in tried:
            continue
        tried.append((values, variant))
        try:
            member = substituted(concrete_model(abstract, variant), values)
            data = data or _outsider(member)
            loss = renamed(with_energies(general_loss, abstract, variant), values)
            with hurried():
                exact = contraction(off_the_zeros(instance(operator, values), member), data, member)
            sides = evaluate_all([exact, _mean(data, loss)], _DIGITS + 3, True)
            if not all(map(mpmath.isfinite, sides)):
                raise Inconclusive("it is infinite")
        except MkcError as error:
            problems.append(str(error))
        else:
            yield Trial(values, data, *sides)


def _outsider(model: Density) -> Density:
    """A positive law with light tails that vanishes quickly at every edge, so that no boundary term arises."""
    if (states := trials.few_states(model.supports)) is not None:
        masses = table_of(model) or {}
        allowed = [state for state in states if masses.get(state, 0) != 0]
        return trials.from_weights({state: Random(n).randint(1, 9) for n, state in enumerate(allowed)}, model.supports)
    factors = (as_support(s).entry.tame_weight(x, n) for n, (x, s) in enumerate(model.supports.items(), 1))
    return normalised(trials.from_formula(sp.Mul(*factors), model.supports, normalized=False))


def _mean(data: Density, loss: sp.Expr) -> sp.Expr:
    if (table := own_table(data)) is None:
        return integral(data.expr * loss, data.supports)
    return sp.Add(*(m * value_at(loss, dict(zip(data.variables, state, strict=True))) for state, m in table.items()))
