"""What ``derive`` is asked, and what comes back from the worker that answers."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import sympy as sp
from sympy.core.function import AppliedUndef, UndefinedFunction
from sympy.logic.boolalg import Boolean

from ..analysis.forms.sums import unbound, with_plain_sums, with_sums_over
from ..analysis.twins import Twins
from ..bounded.budget import attempt, forget, seconds_left
from ..densities import Density, Kernel
from ..densities.covariates import at_each_value
from ..densities.declaration import allowed, too_large
from ..densities.density import require_density
from ..densities.law import hidden_in, own_table, substituted, terms_in
from ..derivation.chain import Chain
from ..derivation.document import Derivation
from ..derivation.factors import Factors
from ..derivation.journal import Cited, Condition, Journal, open_condition
from ..errors import Inconclusive, InputError, TimeLimit
from ..inputs import as_symbol, one_symbol_per_name
from ..limits import MAX_HELD_VARIABLES, MAX_SPELLED_TERMS, QUICKLY_SPELLED_TERMS
from ..notation import matrix_of, whole_array
from ..operators import Operator
from ..operators.lengths import General
from ..operators.operator import ranges_of, terms_of, with_fixed
from ..operators.rules.rule import NeedsCoordinates, NoLoss, rule_of
from ..operators.rules.sites import has_arrays, loss_of
from ..supports import Supports, as_support, is_discrete, periods_of, repeated, vector_lengths
from .gate import (
    least_lengths,
    require_bound_indices,
    require_known_indices,
    require_no_held_vector,
    require_no_stray_entry,
    require_sound,
)
from .routes import routes, written_terms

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
    covariates: Supports  # to the operator and the model here they are known constants
    posed: tuple[Operator, Density] = field(compare=False)  # the two as the user holds them
    key: UUID = field(default_factory=uuid4, compare=False)

    @property
    def general(self) -> General:
        return General(self.operator, self.model, self.covariates, {})

    @property
    def at_each_value(self) -> str:
        """The step from a theorem without covariates to the conditional model."""
        names = ", ".join(map(str, self.covariates))
        return f"that the theorem is applied at each value of {names}, and then averaged over the data"

    def twins(self) -> Twins:
        return Twins(self.parameters, self.energies, self.covariates)


@dataclass(frozen=True)
class Outcome:
    loss: sp.Expr | None
    reason: str
    partition: str
    conditions: tuple[Condition, ...]  # in brief: a theorem's hypotheses replace them
    where: Boolean
    self_normalising: bool
    laws: tuple[Density | Kernel, ...]


class _Solution(NamedTuple):
    route: General
    chain: Chain
    model: Factors | None
    twins: Twins
    journal: Journal
    loss: sp.Expr  # in the route's sizes
    needs: Boolean  # of those sizes, and of the parameters

    def outward(self, term: sp.Basic) -> sp.Basic:
        return self.route.at_sizes(self.twins.outward(term))


# The latest derivation, which spares ``check`` the work of making it again.
_latest: dict[UUID, _Solution] = {}


def task_for(operator: Operator, posed: Density, parameters: Any) -> Task:
    model = require_density(posed, "the model")
    terms, covariates = (own_table(model) or {(): model.expr}).values(), dict(model.given)
    energies = tuple(sorted({call.func for term in terms for call in term.atoms(AppliedUndef)}, key=str))
    fitted = (_default_parameters(model), energies) if parameters is None else _listed(parameters, model, energies)
    return Task(with_fixed(operator, covariates), at_each_value(model), *fitted, covariates, (operator, posed))


def _listed(parameters: Any, model: Density, energies: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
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
            kind = "a variable" if one in model.supports else "a covariate" if one in model.given else None
            role = f"{kind} of the model" if kind else "not in the model"
            raise InputError(f"{one} is {role}, whose parameters are {list(own)}")
    entries = {one: [part for part in own if one in (part, getattr(part, "base", None))] for one in symbols}
    return tuple(part for one in symbols for part in entries[one]), tuple(f for f in energies if f in listed)


def _default_parameters(model: Density) -> tuple[Any, ...]:
    """A length is never a parameter, and the number of states is one only if there is no other."""
    supports = set(model.supports.values())
    lengths = sp.Tuple(*vector_lengths(model.supports).values()).free_symbols
    own = list(dict.fromkeys(map(whole_array, model.parameters)))
    folds = sp.Tuple(*terms_in(model)).atoms(sp.Sum, sp.Product)
    ends = [limit[1:] for fold in folds if lengths or fold.has(sp.Indexed) for limit in fold.limits]
    lengths |= sp.Tuple(*ends, *(matrix.shape for one in own if (matrix := matrix_of(one)) is not None)).free_symbols
    lengths |= sp.Tuple(*model.given.values()).free_symbols - sp.Tuple(*terms_in(model), *supports).free_symbols
    if hidden := hidden_in(model):
        lengths |= sp.Tuple(*vector_lengths(hidden.supports).values()).free_symbols
        supports |= set(hidden.supports.values())
    sizes = set().union(*(support.free_symbols for support in supports if is_discrete(support)))
    candidates = [one for one in own if one not in lengths]
    return tuple([one for one in candidates if one not in sizes] or candidates)


def solve(task: Task) -> Outcome:
    require_bound_indices(task.operator, task.model)
    require_no_stray_entry(task.model)
    require_no_held_vector(task.model)
    require_known_indices(task.operator, task.model, task.covariates)
    _latest.clear()
    try:
        found, reason = _by_best_route(task), ""
        loss = with_plain_sums(found.route.at_sizes(found.loss))
        _latest[task.key], journal, outward = found, found.journal, found.outward
        laws = tuple(substituted(law, found.route.sizes) if found.route.sizes else law for law in journal.laws)
    except NoLoss as error:
        loss, reason, journal = None, str(error), Journal(partition=rule_of(task.operator).partition)
        outward, laws = task.twins().outward, ()
    for var, support in task.model.supports.items():
        if support.free_symbols and task.twins().is_fitted(support):
            journal.needs(
                "support", f"every value of {var} in the data lies in {support}; elsewhere the loss is infinite"
            )
    if journal.is_self_normalising:
        journal.needs("normalisation", reason := _SCALE + " at each value of the covariates" * bool(task.covariates))
    conditions = tuple(_worded(one.renamed(outward), task) for one in (*journal.summaries, *journal.conditions))
    where = sp.And(*(one for one in sp.And.make_args(outward(sp.And(*journal.where))) if _is_of_constants(one, task)))
    where &= least_lengths(task.model) & on_sizes((one for one in conditions if one.kind == "support"), task)
    return Outcome(loss, reason, journal.partition, conditions, where, journal.is_self_normalising, laws)


def at_any_size(task: Task) -> tuple[General, sp.Expr, Boolean]:
    """The problem as it was derived, with its loss and what that needs before any size is put in."""
    found = _latest.get(task.key) or _by_best_route(task)
    return found.route, found.loss, found.needs


def on_sizes(conditions: Iterable[Condition], task: Task) -> Boolean:
    """What they ask of whole numbers that are not fitted, such as the length of a ring."""
    relations = (one.statement for one in conditions if isinstance(one.statement, sp.Rel))
    whole = (one for one in relations if not one.has(sp.Indexed) and all(n.is_integer for n in one.free_symbols))
    indices = (over[0] for over in ranges_of(task.operator))
    moving = *task.model.variables, *task.covariates, *task.parameters, *indices
    return sp.And(*(one for one in whole if one.free_symbols and not one.has(*moving, sp.Dummy)))


def _by_best_route(task: Task) -> _Solution:
    *first, last = routes(task.general)
    for route in first:
        try:
            return _by_route(task, route)
        except TimeLimit:
            raise
        except (InputError, Inconclusive) as error:
            if last.sizes:  # the first refusal speaks of the model as it was given
                with suppress(InputError):
                    return _by_route(task, last)
                raise
            if (count := written_terms(last)) <= allowed(QUICKLY_SPELLED_TERMS):
                continue
            is_past_limit = count > allowed(MAX_SPELLED_TERMS)
            if not isinstance(error, NeedsCoordinates):
                if not is_past_limit:  # the fault may be one of other sizes alone
                    with suppress(InputError, Inconclusive):
                        return attempt(_by_route, task, last, seconds=seconds_left() / 2)
                raise
            if is_past_limit or _needs_a_long_sum(last):
                raise too_large("model", count) from None
    return _by_route(task, last)


def _needs_a_long_sum(route: General) -> bool:
    """Whether Z is left in the loss, and is a sum over more variables than a loss may hold."""
    is_left = not route.model.normalized and rule_of(route.operator).partition != "cancels"
    return (
        is_left and sum(n for n in vector_lengths(route.model.supports).values() if n.is_Integer) > MAX_HELD_VARIABLES
    )


def _by_route(task: Task, route: General) -> _Solution:
    twins, journal, model = task.twins(), Journal(), route.model
    chain, factors = loss_of(route.operator, model, twins, journal)
    loss = twins.outward(chain.loss)
    loss = repeated(loss, periods_of(model.supports, loss))
    if has_arrays(model, task.covariates):
        spaces = [as_support(support).entry.space for support in model.supports.values()]
        loss = twins.outward(with_sums_over(loss, spaces))  # which names the indices that a held sum hid
    require_sound(loss, model, [route.operator, *journal.kernels])
    found = _Solution(route, chain, factors, twins, journal, loss, sp.true)
    if not route.sizes:
        return found
    where = (one for one in sp.And.make_args(twins.outward(sp.And(*journal.where))) if _is_of_constants(one, task))
    needs = sp.And(*where, on_sizes((one.renamed(twins.outward) for one in journal.conditions), task))
    _settle_sizes(found)
    return found._replace(needs=needs)


def _settle_sizes(found: _Solution) -> None:
    """What the general loss needs of the sizes is true or false at the given ones."""
    journal = found.journal
    for condition in list(journal.conditions):
        if (statement := condition.renamed(found.outward).statement) is sp.true:
            del journal.conditions[condition]
        elif statement is sp.false:
            raise NeedsCoordinates(f"at these sizes, the loss cannot be kept whole: {condition}")
    values = ", ".join(f"{symbol} = {size}" for symbol, size in found.route.sizes.items())
    journal.reads(f"the loss is derived for any size, and then {values} is put in")


def _is_of_constants(condition: Boolean, task: Task) -> bool:
    """One that holds the data, or the index of a site, is no restriction on the parameters alone."""
    known = set().union(*(unbound(term) - bound for term, bound in terms_of([task.operator, task.model])))
    indices = sp.Tuple(*(index for entry in condition.atoms(sp.Indexed) for index in entry.indices))
    return unbound(indices) & unbound(condition) <= known and not condition.has(*task.model.variables, *task.covariates)


def _worded(condition: Condition, task: Task) -> Condition:
    """A sign that rests on the covariates alone was taken as that of a constant, but it must hold in each row."""
    if condition.kind != "sign" or not isinstance(condition.statement, sp.Rel) or condition.is_open:
        return condition
    if not condition.statement.has(*task.covariates):
        return condition
    return open_condition("sign", f"{condition.text} at each value of the covariates", condition.statement)


def check(task: Task, loss: sp.Expr) -> Derivation:
    """The way to the loss that ``solve`` gave, as the kernel sees it."""
    from ..derivation.replay.steps import derivation_of

    if task.key not in _latest and str(solve(task).loss) != str(loss):  # as text, since each run has its own dummies
        raise Inconclusive("the loss took another form when it was derived again")
    forget()
    found = _latest.pop(task.key)
    derivation = derivation_of(found.chain, found.model, found.twins, found.journal)._renamed(
        lambda term: loss if term == found.chain.loss else found.outward(term)
    )
    derivation = derivation._restated(found.route.at_sizes) if found.route.sizes else derivation
    derivation = _with_hidden(derivation, task.model, found.journal)
    if not task.covariates:
        return derivation
    from ..theory.covariates import objective

    return replace(
        derivation,
        theorems=(*derivation.theorems, Cited.of(objective)),
        unchecked=(*derivation.unchecked, task.at_each_value),
        _conditions=tuple(_worded(one, task) for one in derivation._conditions),
    )


def _with_hidden(derivation: Derivation, model: Density, journal: Journal) -> Derivation:
    """The steps start from the marginal's formula, so the way to that is cited beside them."""
    if (hidden := hidden_in(model)) is None:
        return derivation
    from ..theory import hidden_units, lemma2_4_fibres

    names, vectors = (", ".join(map(str, some)) for some in (hidden.supports, hidden.factorised))
    lemmas, steps = [], [f"that the model is the joint with {names} summed out, which ordinary code did"]
    if vectors:
        lemmas = [hidden_units.factorises, *[hidden_units.objective] * (lemma2_4_fibres.per_sample in journal.lemmas)]
        steps.append(f"that the states of {vectors} are the product space which the theorem of hidden units describes")
    theorems = *derivation.theorems, *map(Cited.of, lemmas)
    return replace(derivation, theorems=theorems, unchecked=(*derivation.unchecked, *steps))
