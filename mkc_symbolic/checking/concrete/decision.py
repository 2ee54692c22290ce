"""The order of work on a claim, and the assumptions that its proof needs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import chain, product
from typing import Any

import sympy as sp

from ...analysis import signs
from ...bounded import within
from ...errors import InputError, TimeLimit
from ...limits import CHECK_PROOF_STEPS, CHECK_STEP_SECONDS, SEARCH_STEPS, TRIAL_STEPS
from ...terms import Eq, NonNegative, NonZero, Positive
from ..finding import Finding, UndefinedSide
from ..question import Question
from ..sides.rewriting import alternatives, is_short_sum
from ..translation import HELD
from .branching import decide_exactly, joined, solved
from .numeric import Doubted, by_instances
from .subclaim import Subclaim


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
        with suppress(TimeLimit):
            spared = within(TRIAL_STEPS, _on_all, _cases(claim, fewer), lambda case: decide_exactly(case, True))
            finding = replace(spared, assumed=fewer) if spared.status == "proved" else finding
    if finding.assumed and all(next(case.points(), None) is None for case in cases):
        doubt = "but no values were found that meet the assumptions"
        return replace(finding, reason=", ".join(filter(None, [finding.reason, doubt])))
    return finding


def _on_all(cases: list[Subclaim], search: Callable[[Subclaim], Finding]) -> Finding:
    """A point where the claim is false says more than one where it is void."""
    found = []
    for case in cases:
        found.append(search(case))
        if found[-1].status == "refuted" or len(cases) == 1:
            return found[-1]
    return joined(found, "the cases that the assumptions allow were joined outside the kernel")


def _cases(claim: Subclaim, assumptions: tuple[Any, ...]) -> list[Subclaim]:
    claim, cases = replace(claim, question=replace(claim.question, assumptions=assumptions)), []
    for choice in product(*(alternatives(one, claim.question.twins) for one in assumptions)):
        if not _contradict(facts := tuple(chain(*choice))):
            case = claim.given(*facts)
            for fact in facts:
                case = solved(case, fact) if isinstance(fact, Eq) else case
            cases.append(case)
    return cases


def _contradict(facts: tuple[Any, ...]) -> bool:
    for fact in facts:
        if isinstance(fact, Eq | Positive | NonNegative):
            opposite = (
                NonZero(fact.lhs - fact.rhs)
                if isinstance(fact, Eq)
                else (NonNegative if isinstance(fact, Positive) else Positive)(-fact.term)
            )
            if signs.prove(opposite, [other for other in facts if other != fact], 1):
                return True
    return False


def _exactly(claim: Subclaim, with_bounds: bool, steps: int = CHECK_PROOF_STEPS) -> Finding:
    try:
        return within(steps, decide_exactly, claim, with_bounds, seconds=CHECK_STEP_SECONDS)
    except TimeLimit:
        return Finding("unknown", "the search for a proof used up its steps")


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
