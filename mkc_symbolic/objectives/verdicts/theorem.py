"""The theorem that a verdict holds: the operator's lemma, on the model's spaces, for arbitrary p and q."""

from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.relations import as_facts
from ...analysis.twins import Twins
from ...bounded import within
from ...certificates import sequent_of
from ...checking.ranges import core
from ...checking.routine import in_words
from ...densities import trials
from ...densities.law import hidden_in, rebuilt
from ...derivation.journal import Journal
from ...derivation.replay.equations import Replay
from ...derivation.replay.theorem import slots_of
from ...derivation.replay.translation import Translation
from ...derivation.work import Work
from ...errors import MkcError, ProofError
from ...kernel import Theorem
from ...kernel.substitution import Substitution
from ...limits import MAX_PROVED_STATES, SEARCH_STEPS
from ...operators.diffusion import cited_on
from ...operators.rules.hypotheses import ON_THE_MODEL, Unproved, fills_support
from ...operators.rules.rule import rule_of, symbols_of
from ...operators.rules.theorems import Instance
from ...supports import points, size, vector_lengths
from ...tactics.lemma import Lemma
from ...terms import Delta, Dominated, Eq, ForAll, Int, Lim, Points, Proposition, Space, Steps, free, unfold
from ...theory.generator import P, Q, Z, p, q
from ...verdict import InWords, Sequent, Verdict
from ..task import Task

_LAWS = p, q, P, Q
_TIED = "that what the equality case says of p/q ties all states together"
_MODEL_ZEROS = "the same for a q that is 0 where the model is"
_PAIR = "the contraction of this pair, which is computed exactly from its definition"


def certified(verdict: Verdict, task: Task, strictly: bool) -> Verdict:
    """``verdict`` has only the hypotheses on the operator's symbols, and as its reason any step past the lemmas."""
    if verdict.status == "refuted":
        return replace(verdict, unchecked=(_PAIR,))
    if verdict.status == "unknown":
        return verdict
    families = cited_on(task.operator, task.model.supports)
    cited = [one.equality if strictly else one.contracts for one in families]
    theorem, lemma, unchecked = _best(verdict, task, cited[0], strictly)
    unchecked += (verdict.reason,) * bool(verdict.reason)
    lemmas = {one.title: one for one in [*cited * bool(unchecked), lemma]}
    if task.covariates:
        from ...theory import covariates

        averaged = covariates.equality_case if strictly else covariates.contracts
        lemmas[averaged.title] = averaged
    for one in lemmas.values():
        one.prove()
    claim = "the contraction is 0 only at p = q" if strictly else "the contraction is never negative"
    reason = "by the kernel's theorems" if unchecked else f"the kernel derived that {claim}"
    reason += f" ({'; '.join(lemmas)}){_of_which_laws(task, strictly)}"
    shown = theorem.hypotheses if theorem and verdict.status == "proved" else ()
    hypotheses = tuple(dict.fromkeys([*verdict.hypotheses, *(one for one in shown if one.has(*_LAWS, Space))]))
    words = _in_words([one for one in hypotheses if one not in verdict.hypotheses])
    return Verdict(verdict.status, reason, hypotheses, theorem=theorem, unchecked=unchecked, _in_words=words)


def _in_words(hypotheses: list[Proposition]) -> tuple[InWords, ...]:
    """Of those that the lemma brings. What is supposed of this operator and model is printed in full."""
    phrases: dict[str, list[Proposition]] = {}
    for one in hypotheses:
        if isinstance(fact := core(one), Eq) and fact.lhs.has(P, Q) and not fact.lhs.has(Int, Lim):
            phrases.setdefault("P and Q are p and q as they move in time", []).append(one)
        elif isinstance(fact, Dominated):
            phrases.setdefault("the derivative may be taken under the integral", []).append(one)
        elif isinstance(fact, Eq) and isinstance(fact.lhs, Lim) and isinstance(fact.rhs, Lim):
            phrases.setdefault("the boundary terms cancel", []).append(one)
    return *in_words(hypotheses, (p, q)), *(InWords(phrase, tuple(own)) for phrase, own in phrases.items())


def _of_which_laws(task: Task, strictly: bool) -> str:
    """What p and q stand for, if the model has more symbols that range than its variables."""
    own, given = (", ".join(map(str, some)) for some in (task.model.variables, task.covariates))
    words = f"; p and q are laws of {own} given {given}" * bool(given)
    words += ", and agree only at values that the data take" * bool(given and strictly)
    if hidden := hidden_in(task.model):
        words += f"; {', '.join(map(str, hidden.supports))} is summed out of q"
        words += ", so different joints, and their parameters, may still give one q" * strictly
    return words


def _best(
    verdict: Verdict, task: Task, general: Lemma, strictly: bool
) -> tuple[Sequent | None, Lemma, tuple[str, ...]]:
    """An instance of a lemma; or the lemma itself if none can be written; or none, if the operator may not fit it."""
    try:
        work = _arbitrary_model(verdict, task)
        instance = rule_of(task.operator).instance(work)
    except MkcError as obstacle:
        step = f"that the operator is an instance of the theorem: {obstacle}"
        return sequent_of(general.prove().theorem, general.title), general, (step, *[_TIED] * strictly)
    instance, own = instance.given(*[_MODEL_ZEROS] * (not fills_support(task.model))), instance.theorems
    for lemma in filter(None, [own.strict, own.equality] if strictly else [own.contracts]):
        steps = (*instance.unchecked, *[_TIED] * (strictly and lemma is not own.strict))
        lemma.prove()
        with suppress(MkcError):
            return within(SEARCH_STEPS, instantiated, lemma, instance, work), lemma, steps
    return None, lemma, (f"that the operator meets the hypotheses of “{lemma.title}”", *steps)


def _arbitrary_model(verdict: Verdict, task: Task) -> Work:
    """Only the supports count, and what is supposed of the symbols. Raises ``Unproved``."""
    model = task.model
    if len(model.variables) > 2 or vector_lengths(model.supports):
        raise Unproved("a point is read as coordinates")
    if ON_THE_MODEL in verdict.hypotheses:
        raise Unproved("its space is read as the set where the model is positive")
    supposed = (one for one in verdict.hypotheses if isinstance(one, sp.Rel) and not one.has(*model.variables))
    where = sp.And(model.where, symbols_of(task.operator, model)[1], *supposed)
    plain = rebuilt(trials.from_formula(sp.S.One, model.supports, False), where=where)
    work = Work.on(plain, Twins((), ()), Journal())
    for space in work.problem.spaces.values():
        if not free(space).isdisjoint(work.problem.spaces):
            raise Unproved("the range of one coordinate depends on another")
        if isinstance(space, Points) and len(space.args) > MAX_PROVED_STATES:
            raise Unproved(f"more than {MAX_PROVED_STATES} states are listed")
    return work


def instantiated(lemma: Lemma, instance: Instance, work: Work) -> Sequent:
    """Each hypothesis that is left speaks of p or q, or is a restriction on the symbols. Raises ``ProofError``."""
    general, translation = lemma.prove().theorem, Translation()
    values = slots_of(instance.setup({}, {}), instance.theorems.contracts.prove().theorem, translation)
    values |= {
        name: Points(*points(one)) for name, one in values.items() if _is_short(one) and not general.conclusion.has(P)
    }
    statement = sp.Tuple(general.conclusion, *general.hypotheses)
    names = {call.func for call in statement.atoms(AppliedUndef)} | free(statement)
    filled = {slot.func if slot.args else slot for slot in values if not isinstance(slot, Space)}
    if (names ^ filled) - {*_LAWS, Z, *free(sp.Tuple(*work.problem.spaces.values()))}:
        raise ProofError(f"the operator does not fit “{lemma.title}”")
    theorem = kernel.instantiate(general, values | {Z: sp.S.One})
    facts = tuple(fact for one in work.problem.where for fact in as_facts(one) or ())
    # A hypothesis that the proof does without still says what such an operator is.
    stated = (Substitution(values).walk(unfold(one)).term for one in lemma.hypotheses if not one.has(*_LAWS, Z))
    own = [one for one in sp.ordered({*theorem.hypotheses, *stated}) if not one.has(*_LAWS)]
    theorem = kernel.discharge(theorem, *(_proof(one, facts) for one in own))
    stated_theorem = sequent_of(theorem, f"{lemma.title}, for this operator")
    return stated_theorem._reworded(lambda one: work.twins.outward(translation.shown(one)))


def _is_short(value: sp.Basic) -> bool:
    """As a list of points, a range can be taken point by point."""
    return isinstance(value, Steps) and 0 < (size(value) or 0) <= MAX_PROVED_STATES


@lru_cache(maxsize=32)
def _proof(goal: Proposition, facts: tuple[Proposition, ...]) -> Theorem:
    """Both verdicts ask for the same ones."""
    replay = Replay(facts)
    with suppress(ProofError):
        if (theorem := _by_parts(goal, replay)).hypotheses <= set(facts):
            return theorem
    if (found := replay.prove(goal)) is None or not found.hypotheses <= set(facts):
        raise ProofError(f"it is not shown that {goal}")
    return found


def _by_parts(goal: Proposition, replay: Replay) -> Theorem:
    """That a sum of deltas is not negative, with no case for each state."""
    if isinstance(goal, ForAll) and goal.has(Delta):
        var, inside = replay.inside(goal.space)
        return kernel.generalize(_by_parts(goal.at(var), inside), var, goal.space)
    theorem = kernel.sign(goal)
    return replay.settled(
        kernel.discharge(theorem, *(_by_parts(h, replay) for h in theorem.hypotheses if h.has(Delta)))
    )
