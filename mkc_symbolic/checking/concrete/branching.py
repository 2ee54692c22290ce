"""Deciding a concrete claim exactly, case by case on the signs that its parameters leave open."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import sympy as sp

from ...analysis import signs
from ...analysis.cases import sign_cases
from ...analysis.signs.zeros import is_admitted, is_tame
from ...kernel.definedness import obligations
from ...limits import CHECK_QUESTIONS
from ...terms import Binder, free
from ..finding import Finding, UndefinedSide
from ..sides.theorems import glued
from .case import Case
from .subclaim import Subclaim


def decide_exactly(claim: Subclaim, with_bounds: bool = False, depth: int = CHECK_QUESTIONS) -> Finding:
    """The finding is never numeric. ``with_bounds``, integrals with no closed form are compared too."""
    case = Case(claim, with_bounds)
    finding = case.finding()
    if finding.status != "unknown" or depth == 0 or (isinstance(finding, UndefinedSide) and not finding.witness):
        return finding
    if (question := next(_open(case.questions(), claim), None)) is None:
        return finding
    facts = sign_cases(question, claim.context)
    found = until_refuted(decide_exactly(claim.given(fact), with_bounds, depth - 1) for fact in facts)
    whole = joined(found, f"the cases of the sign of {question} were joined outside the kernel")
    theorems = {fact: one.theorem for fact, one in zip(facts, found, strict=False) if one.theorem}
    is_stated = whole.status == "proved" and len(theorems) == len(facts)
    theorem = glued(question, theorems, claim.supposed) if is_stated else None
    return replace(whole, theorem=theorem, unchecked=()) if theorem else whole


def until_refuted(findings: Iterable[Finding]) -> list[Finding]:
    found = []
    for finding in findings:
        found.append(finding)
        if finding.status == "refuted":
            break
    return found


def joined(findings: list[Finding], step: str) -> Finding:
    """On all of some cases. ``step`` says that they were joined with no theorem."""
    order = ["refuted", "unknown", "numeric"]  # a point where the claim is false says more than one where it is void
    if unproved := [one for one in findings if one.status != "proved"]:
        return min(unproved, key=lambda one: (order.index(one.status), not isinstance(one, UndefinedSide)))
    # A closed form holds in its own case only, so the reasons of the cases are not passed on.
    steps = dict.fromkeys([step, *(own for one in findings for own in one.unchecked)])
    return Finding("proved", "case by case" if findings else "as no values meet the assumptions", unchecked=(*steps,))


def _open(questions: Iterator[sp.Expr], claim: Subclaim) -> Iterator[sp.Expr]:
    """The simplest factors whose signs are not known."""
    for question in questions:
        if free(question) and free(question) <= claim.symbols and is_admitted(question) and not question.has(Binder):
            for factor in sp.Mul.make_args(sp.factor(question) if is_tame(question) else question):
                base = factor.base if factor.is_Pow else factor.args[0] if isinstance(factor, sp.Abs) else factor
                base = base.args[0] - 1 if isinstance(base, sp.log) else base
                has_values = all(signs.prove(one, claim.context, 1) for one in obligations(base))
                if free(base) and has_values and len(claim.context.signs(base)) > 1:
                    yield base
