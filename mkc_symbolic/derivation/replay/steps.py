"""A chain as steps, each with the kernel's word on it, and as one theorem where the model has one variable."""

from contextlib import suppress
from dataclasses import replace
from itertools import chain as concatenated

import sympy as sp
from sympy.core.function import AppliedUndef

from ...analysis.context import Context, guarded
from ...analysis.relations import as_facts
from ...analysis.twins import Twins
from ...bounded import within
from ...certificates import sequent_of
from ...errors import ProofError, TimeLimit
from ...kernel import Theorem
from ...limits import LONG_STEPS, SEARCH_STEPS
from ...tactics.lemma import unquantified
from ...terms import (
    Deriv,
    Dominated,
    Eq,
    ForAll,
    Int,
    Integrable,
    Lim,
    Named,
    NonNegative,
    NonZero,
    Positive,
    Proposition,
    Smooth,
    free,
)
from ...theory.generator import p
from ..chain import Chain, Change, Link
from ..document import CONTRACTION, LOSS, Derivation, Step
from ..factors import Factors
from ..journal import Cited, Condition, Journal
from .equations import Replay
from .theorem import loss_theorem
from .translation import Translation

_PUT = "put the model and the operator into the lemma"
_READ = "a delta picks one term of a sum, a case narrows its range, and a short sum is written out"
_COORDINATES = "reading a point as coordinates"
_SIGNS = {Positive: "is_positive", NonNegative: "is_nonnegative", NonZero: "is_nonzero"}
_BY_FORM: dict[type, tuple[str, str]] = {
    Integrable: ("integrability", "this converges absolutely"),
    Dominated: ("integrability", "the divergence may be differentiated in time under its integral"),
    Smooth: ("smoothness", "this derivative exists"),
    Eq: ("normalisation", "this mass is 1"),
}


def derivation_of(chain: Chain, model: Factors | None, twins: Twins, journal: Journal) -> Derivation:
    """In the chain's symbols. ``model`` is None for a vector whose coordinates are not spelled out."""
    reading = _COORDINATES
    if model is not None and len(model.spaces) == 1:
        reading = "reading the lemma's loss on this model"
        if chain.setup is not None and not journal.arguments:
            with suppress(ProofError, TimeLimit):
                return within(LONG_STEPS, _as_one_theorem, chain, model, journal)
    reading += "".join(f"; {how}" for how in journal.readings)
    why = "; ".join([f"{_PUT}, {reading}", *journal.arguments])
    steps = [Step(why, (*journal.slots, Eq(LOSS, chain.start)), False, before=CONTRACTION, after=chain.start)]
    for link, after in chain.steps():
        left = [None if twins.depends(one.dropped) else _side_conditions(one) for one in link.changes]
        hypotheses = tuple(dict.fromkeys(concatenated(*filter(None, left))))
        steps.append(replace(_step(steps[-1], link, after), checked=None not in left, hypotheses=hypotheses))
    unchecked = reading, *journal.arguments, *(f"the step “{step.why}”" for step in steps[1:] if not step.checked)
    cited = tuple(map(Cited.of, {lemma.title: lemma for lemma in journal.lemmas}.values()))
    conditions = *journal.summaries, *journal.conditions
    found = Derivation(cited, tuple(steps), tuple(dict.fromkeys(unchecked)), None, chain.loss, conditions)
    return found._restated(lambda statement: _with_sums_shown(statement, twins))


def _with_sums_shown(statement: sp.Basic, twins: Twins) -> sp.Basic:
    """A symbol that stands for a whole sum prints as that sum."""
    meanings = {symbol: twins.outward(symbol) for symbol in statement.atoms(sp.Dummy)}
    sums = {symbol: one for symbol, one in meanings.items() if isinstance(one, sp.Sum | sp.Product | sp.Piecewise)}
    return statement.xreplace({symbol: Named(r"\left[#1\right]", "[#1]", symbol, one) for symbol, one in sums.items()})


def _step(last: Step, link: Link, after: sp.Expr) -> Step:
    def equation(one: Change) -> Eq:
        right = one.after if one.dropped == 0 else one.after + Named(r"\text{const}", "const", one.dropped)
        return Eq(guarded(one.where, one.before), guarded(one.where, right))

    return Step(link.why, tuple(map(equation, link.changes)), True, before=last.after, after=after)


def _side_conditions(change: Change) -> list[Proposition] | None:
    """What the kernel needs for the change, beyond what the symbols' declarations show; None if it finds no proof."""
    translation = Translation()

    def proof() -> Theorem:
        before, after, dropped = map(translation.inward, (change.before, change.after, change.dropped))
        return replay.by_cases(lambda here: here.equal(before, after + dropped), is_settled=False)

    replay = Replay(change.region.facts(change.before))
    try:
        left = within(SEARCH_STEPS, proof).hypotheses.difference(replay.facts)
    except (ProofError, TimeLimit):
        return None
    evident = {one: getattr(one.term, _SIGNS[type(one)]) if type(one) in _SIGNS else None for one in left}
    return (
        None if False in evident.values() else [translation.shown(one) for one in sp.ordered(left) if not evident[one]]
    )


def is_identity(left: sp.Expr, right: sp.Expr) -> bool:
    """Whether the kernel shows two terms equal wherever both have values."""
    return _side_conditions(Change(left, right, sp.S.Zero, Context())) is not None


def _as_one_theorem(chain: Chain, model: Factors, journal: Journal) -> Derivation:
    assert chain.setup is not None
    translation, listed = Translation(next(iter(model.spaces)).name), {}
    for condition in (*journal.summaries, *journal.conditions):
        if isinstance(condition.statement, Proposition):
            listed[Eq(*map(translation.inward, condition.statement.args))] = condition
    restrictions = [fact for one in (*model.where, *journal.where) for fact in as_facts(one) or ()]
    theorem, loss = loss_theorem(chain, model, [*restrictions, *listed], translation)
    conditions, unshown, own = [], [], free(sp.Tuple(*(slot.rhs for slot in chain.setup.slots())))
    for hypothesis in sorted(theorem.hypotheses.difference(restrictions), key=str):
        core, shown = unquantified(hypothesis), translation.shown(hypothesis)
        if not _says_what_a_letter_is(core, own):
            conditions.append(listed.get(hypothesis) or Condition(*_kind_and_text(core), shown))
            is_concrete = not (shown.has(AppliedUndef) or isinstance(core, Integrable))
            unshown += [hypothesis] * (is_concrete and (core is not hypothesis or core.has(Int) or not free(core)))
    loss = translation.shown(loss)
    steps = [Step(_PUT, (*chain.setup.slots(), Eq(LOSS, loss)), True, before=CONTRACTION, after=loss)]
    if loss != chain.start:
        steps.append(Step(_READ, (Eq(LOSS, chain.start),), True, before=loss, after=chain.start))
    for link, after in chain.steps():
        steps.append(_step(steps[-1], link, after))
    stated = sequent_of(theorem, "The contraction is the mean of the loss, up to a constant")._reworded(
        translation.shown
    )
    return Derivation(
        (Cited.of(chain.setup.lemma),),
        tuple(steps),
        ("that the model and the operator meet some side conditions, which are among the conditions",) * bool(unshown),
        replace(stated, hypotheses=tuple(one for one in stated.hypotheses if not _is_trivial(one))),
        chain.loss,
        tuple(dict.fromkeys([*sorted(conditions, key=lambda one: one.kind), *journal.conditions])),
    )


def _is_trivial(statement: Proposition) -> bool:
    """As the definition of a letter is, once the letter is spelled out."""
    return isinstance(statement, ForAll) and isinstance(statement.body, Eq) and statement.body.lhs == statement.body.rhs


def _says_what_a_letter_is(statement: Proposition, own: frozenset[sp.Symbol]) -> bool:
    """p is a density, the model is q/Z, and P and Q are the laws of the process."""
    if isinstance(statement, Eq):
        return isinstance(statement.lhs, AppliedUndef | Deriv) or (statement.has(p) and isinstance(statement.lhs, Int))
    if isinstance(statement, Positive) and statement.term.is_Symbol:
        return statement.term not in own
    return isinstance(statement, NonNegative) and statement.term.func == p


def _kind_and_text(statement: Proposition) -> tuple[str, str]:
    if isinstance(statement, Eq) and isinstance(statement.lhs, Lim):
        return "boundary", "a flux is the same at both ends, as it is at walls or with a period"
    if statement.has(p) and type(statement) in _SIGNS:
        return "support", "the data density meets"
    return _BY_FORM.get(type(statement), ("sign", "the model and the operator meet"))
