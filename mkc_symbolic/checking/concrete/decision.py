"""The order of work on a claim, and the assumptions that its proof needs."""

from dataclasses import replace
from typing import Any

import sympy as sp

from ...analysis import signs
from ...analysis.signs.witness import PointSearch
from ...bounded import attempt, seconds_left
from ...errors import InputError, TimeLimit
from ...terms import Eq, NonNegative, NonZero, Positive
from ...verdict import Verdict
from ..question import Question, read_question
from ..translation import HELD, alternatives, is_short_sum
from .branching import decide_exactly, joined, solved
from .numeric import Doubted, by_instances
from .subclaim import Subclaim, UndefinedSide

_NO_LIMIT = 1e6  # seconds


def decide(lhs: sp.Expr, relation: str, rhs: sp.Expr, assumptions: tuple[Any, ...]) -> Verdict:
    question = read_question(lhs, relation, rhs, assumptions)
    if not question.unknowns:
        return _concrete(question)
    from .. import general

    if not question.calls(sp.Tuple(lhs, rhs)):
        about_symbols = tuple(one for one in assumptions if not question.calls(one))
        verdict = _concrete(read_question(lhs, relation, rhs, about_symbols))
        if verdict.status in ("proved", "conditional"):
            return verdict
    return general.decide(question)


def _concrete(question: Question) -> Verdict:
    claim = Subclaim.of(question)
    cases = _cases(claim, question.assumptions)
    if not cases:
        raise InputError("the assumptions contradict each other, so the claim would hold for nothing")
    verdict = joined(map(_decide_case, cases))
    needed = _needed(claim) if verdict.status == "proved" else question.assumptions * (verdict.status == "numeric")
    if verdict.status == "proved" and needed:
        is_met = any(_has_point(case) for case in cases)
        reason = verdict.reason + ("" if is_met else "; but no values were found that meet the assumptions")
        return Verdict("conditional", reason, needed)
    return Verdict(verdict.status, verdict.reason, needed, verdict.witness)


def _cases(claim: Subclaim, assumptions: tuple[Any, ...]) -> list[Subclaim]:
    claim, cases = replace(claim, question=replace(claim.question, assumptions=assumptions)), []
    for facts in alternatives(assumptions, claim.question.twins):
        if not _contradict(facts):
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


def _has_point(case: Subclaim) -> bool:
    facts = list(map(signs.as_condition, case.facts))
    is_testable = all(isinstance(fact, signs.CHECKABLE) for fact in facts)
    return is_testable and next(PointSearch([], facts).points(), None) is not None


def _exactly(claim: Subclaim, with_bounds: bool, share: float = 0.6) -> Verdict:
    try:
        return attempt(decide_exactly, claim, with_bounds, seconds=min(share * seconds_left(), _NO_LIMIT))
    except TimeLimit:
        return Verdict("unknown", "time ran out in the search for a proof")


def _decide_case(claim: Subclaim) -> Verdict:
    """The cheap ways come first: a few digits often refute what no bound could prove."""
    typed = sp.Tuple(*claim.question.sides.values())
    if claim.held and claim.symbols and all(map(is_short_sum, typed.atoms(*HELD))):
        written = _exactly(replace(claim, names={}, held={}), with_bounds=False, share=0.3)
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


def _needed(claim: Subclaim) -> tuple[Any, ...]:
    """The assumptions, less each that a proof is soon found without."""
    needed = claim.question.assumptions
    for assumption in claim.question.assumptions:
        fewer = tuple(other for other in needed if other != assumption)
        try:
            verdicts = (decide_exactly(case, with_bounds=True) for case in _cases(claim, fewer))
            if attempt(
                lambda rest=verdicts: all(one.status == "proved" for one in rest), seconds=min(1, seconds_left() / 4)
            ):
                needed = fewer
        except TimeLimit:
            continue
    return needed
