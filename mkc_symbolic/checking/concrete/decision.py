"""The order of work on a claim, and the assumptions that its proof needs."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain, product

import sympy as sp

from ...analysis.context import Context
from ...analysis.relations import STATED, gap_of
from ...errors import InputError
from ...limits import CHECK_PROOF_STEPS, SEARCH_STEPS, TRIAL_STEPS
from ...terms import Proposition
from ..finding import Finding, UndefinedSide, searched
from ..question import Question
from ..sides.rewriting import alternatives, is_short_sum
from ..translation import HELD
from .branching import decide_exactly, joined, until_refuted
from .numeric import Doubted, by_instances
from .subclaim import Subclaim

_EXHAUSTED = "the search for a proof used up its steps"


def decide(question: Question) -> Finding:
    claim = Subclaim.of(question)
    cases = _cases(claim, question.assumptions)
    if not cases:
        raise InputError("the assumptions contradict each other, so the claim would hold for nothing")
    finding = replace(_on_all(cases, _decide_case), assumed=question.assumptions)
    if finding.status != "proved":
        return finding
    for assumption in question.assumptions:  # each is dropped if a proof is soon found without it
        fewer = tuple(other for other in finding.assumed if other != assumption)
        spared = searched(TRIAL_STEPS, _on_all, _cases(claim, fewer), lambda case: decide_exactly(case, True))
        finding = replace(spared, assumed=fewer) if spared and spared.status == "proved" else finding
    if finding.assumed and all(next(case.points(), None) is None for case in cases):
        doubt = "but no values were found that meet the assumptions"
        return replace(finding, reason=", ".join(filter(None, [finding.reason, doubt])))
    return finding


def _on_all(cases: list[Subclaim], search: Callable[[Subclaim], Finding]) -> Finding:
    found = until_refuted(map(search, cases))
    step = "the cases that the assumptions allow were joined outside the kernel"
    return found[0] if len(cases) == 1 else joined(found, step)


def _cases(claim: Subclaim, assumptions: tuple[sp.Basic, ...]) -> list[Subclaim]:
    claim = replace(claim, question=replace(claim.question, assumptions=assumptions))
    choices = product(*(alternatives(one, claim.question.twins) for one in assumptions))
    return [claim.given(*facts) for choice in choices if not _contradict(facts := [*chain(*choice)])]


def _contradict(facts: list[Proposition]) -> bool:
    for fact in (fact for fact in facts if type(fact) in STATED):
        others = Context(effort=1).given(*(other for other in facts if other != fact))
        if others.signs(gap_of(fact)).isdisjoint(STATED[type(fact)]):
            return True
    return False


def _exactly(claim: Subclaim, with_bounds: bool, steps: int = CHECK_PROOF_STEPS) -> Finding:
    return searched(steps, decide_exactly, claim, with_bounds) or Finding("unknown", _EXHAUSTED)


def _decide_case(claim: Subclaim) -> Finding:
    """The cheap ways come first: a few digits often refute what no bound could prove."""
    typed = sp.Tuple(*claim.question.sides.values())
    if claim.held and claim.symbols and all(map(is_short_sum, typed.atoms(*HELD))):
        written = _exactly(replace(claim, names={}, held={}), with_bounds=False, steps=SEARCH_STEPS)
        if written.status != "unknown" or isinstance(written, UndefinedSide):
            return written
    exact = _exactly(claim, with_bounds=False)
    if exact.status != "unknown" or (isinstance(exact, UndefinedSide) and not (claim.symbols and claim.held)):
        return exact
    if claim.held and not isinstance(exact, UndefinedSide):
        glance = by_instances(claim, exact.reason, is_brief=True)
        if glance.status == "refuted" or (isinstance(glance, Doubted) and not claim.symbols):
            return glance
        if not isinstance(glance, UndefinedSide) and (bounded := _exactly(claim, with_bounds=True)).status != "unknown":
            return bounded
    sampled = by_instances(claim, exact.reason)
    return exact if isinstance(exact, UndefinedSide) and sampled.status != "refuted" else sampled
