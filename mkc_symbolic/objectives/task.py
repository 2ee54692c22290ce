"""What ``derive`` is asked, and what comes back from the worker that answers."""

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.logic.boolalg import Boolean

from ..analysis.forms.sums import with_plain_sums
from ..analysis.twins import Twins
from ..bounded.budget import forget
from ..densities import Density, Kernel
from ..densities.law import own_table, terms_in
from ..derivation.chain import Chain
from ..derivation.document import Derivation
from ..derivation.factors import Factors
from ..derivation.journal import Condition, Journal
from ..errors import Inconclusive, InputError
from ..inputs import as_symbol, one_symbol_per_name
from ..notation import matrix_of, whole_array
from ..operators import Operator
from ..operators.rules.rule import NoLoss, rule_of
from ..operators.rules.sites import loss_of
from ..supports import is_discrete, periods_of, repeated, vector_lengths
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
    posed: Density | None = field(default=None, compare=False)  # the model as the user holds it
    key: UUID = field(default_factory=uuid4, compare=False)

    def twins(self) -> Twins:
        return Twins(self.parameters, self.energies)


@dataclass(frozen=True)
class Outcome:
    loss: sp.Expr | None
    reason: str
    partition: str
    conditions: tuple[Condition, ...]  # in brief: a theorem's hypotheses replace them
    where: Boolean
    self_normalising: bool
    laws: tuple[Density | Kernel, ...]


# The latest derivation, which spares ``check`` the work of making it again.
_latest: dict[UUID, tuple[Chain, Factors | None, Twins, Journal]] = {}


def task_for(operator: Operator, model: Density, parameters: Any) -> Task:
    terms = (own_table(model) or {(): model.expr}).values()
    energies = tuple(sorted({call.func for term in terms for call in term.atoms(AppliedUndef)}, key=str))
    if parameters is None:
        return Task(operator, model, _default_parameters(model), energies)
    is_listed = hasattr(parameters, "__iter__") and not isinstance(parameters, str | sp.IndexedBase | sp.MatrixSymbol)
    listed = list(parameters) if is_listed else [parameters]
    listed = list(sp.ordered(listed)) if isinstance(parameters, set | frozenset) else listed
    listed = [one.func if isinstance(one, AppliedUndef) else as_symbol(one, "parameters") for one in listed]
    for one in listed:
        if not isinstance(one, sp.Symbol | sp.Indexed | sp.IndexedBase | UndefinedFunction):
            raise InputError(f"parameters must list sympy symbols, not {one!r}")
        if whole_array(one) != one:
            raise InputError(f"parameters lists an entry of {one.base}: list the whole matrix, which is one parameter")
    own = tuple(dict.fromkeys(map(whole_array, model.parameters)))
    symbols = tuple(dict.fromkeys(one for one in listed if not isinstance(one, UndefinedFunction)))
    one_symbol_per_name(symbols, model.parameters, model.variables)
    known = {*own, *energies, *(getattr(one, "base", one) for one in own)}
    for one in listed:
        if one not in known:
            role = "a variable of the model" if one in model.supports else "not in the model"
            raise InputError(f"{one} is {role}, whose parameters are {list(own)}")
    entries = {one: [part for part in own if one in (part, getattr(part, "base", None))] for one in symbols}
    return Task(
        operator,
        model,
        tuple(part for one in symbols for part in entries[one]),
        tuple(f for f in energies if f in listed),
    )


def _default_parameters(model: Density) -> tuple[Any, ...]:
    """A length is never a parameter, and the number of states is one only if there is no other."""
    supports = set(model.supports.values())
    lengths = set().union(*(length.free_symbols for length in vector_lengths(model.supports).values()))
    own = list(dict.fromkeys(map(whole_array, model.parameters)))
    folds = sp.Tuple(*terms_in(model)).atoms(sp.Sum, sp.Product)
    ends = [limit[1:] for fold in folds if lengths or fold.has(sp.Indexed) for limit in fold.limits]
    lengths |= sp.Tuple(*ends, *(matrix.shape for one in own if (matrix := matrix_of(one)) is not None)).free_symbols
    sizes = set().union(*(support.free_symbols for support in supports if is_discrete(support)))
    candidates = [one for one in own if one not in lengths]
    return tuple([one for one in candidates if one not in sizes] or candidates)


def solve(task: Task) -> Outcome:
    twins, journal = task.twins(), Journal()
    require_bound_indices(task.operator, task.model)
    _latest.clear()
    try:
        (chain, model), reason = loss_of(task.operator, task.model, twins, journal), ""
        loss = twins.outward(chain.loss)
        loss = with_plain_sums(repeated(loss, periods_of(task.model.supports, loss)))
        require_sound(loss, task.model, [task.operator, *journal.kernels])
        _latest[task.key] = chain, model, twins, journal
    except NoLoss as error:
        loss, reason, journal = None, str(error), Journal(partition=rule_of(task.operator).partition)
    for var, support in task.model.supports.items():
        if support.free_symbols and twins.is_fitted(support):
            journal.needs(
                "support", f"every value of {var} in the data lies in {support}; elsewhere the loss is infinite"
            )
    if journal.is_self_normalising:
        journal.needs("normalisation", reason := _SCALE)
    conditions = tuple(one.renamed(twins.outward) for one in (*journal.summaries, *journal.conditions))
    where = twins.outward(sp.And(*journal.where))
    return Outcome(loss, reason, journal.partition, conditions, where, journal.is_self_normalising, tuple(journal.laws))


def check(task: Task, loss: sp.Expr) -> Derivation:
    """The way to the loss that ``solve`` gave, as the kernel sees it."""
    from ..derivation.replay.steps import derivation_of

    if task.key not in _latest and str(solve(task).loss) != str(loss):  # as text, since each run has its own dummies
        raise Inconclusive("the loss took another form when it was derived again")
    forget()
    chain, model, twins, journal = _latest.pop(task.key)
    return derivation_of(chain, model, twins, journal)._renamed(
        lambda term: loss if term == chain.loss else twins.outward(term)
    )
