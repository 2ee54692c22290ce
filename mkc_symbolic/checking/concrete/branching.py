"""Deciding a concrete claim exactly, case by case on the signs that its parameters leave open."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import sympy as sp

from ...analysis import signs
from ...analysis.signs.prover import context_of, within_budget
from ...analysis.signs.zeros import is_admitted, is_tame, linear_in, zeros
from ...errors import ProofError
from ...kernel.definedness import obligations
from ...kernel.substitution import Substitution
from ...terms import Binder, Eq, NonNegative, NonZero, Positive, free
from ..finding import Finding, UndefinedSide
from ..sides.theorems import glued
from ..sides.values import value_of
from .case import Case
from .subclaim import Subclaim

_DEEPEST = 5  # questions about the parameters that may be open at once


def decide_exactly(claim: Subclaim, with_bounds: bool = False, depth: int = 0) -> Finding:
    """The finding is never numeric. ``with_bounds``, integrals with no closed form are compared too."""
    values = {name: value_of(held, claim.facts) for name, held in claim.held.items()}
    case = Case(claim, values, with_bounds)
    finding = case.finding()
    if finding.status != "unknown" or depth == _DEEPEST or (isinstance(finding, UndefinedSide) and not finding.witness):
        return finding
    question = next(_open(case.questions(), claim), None)
    if question is None:
        return finding
    found = {}
    for fact, branch in _branches(claim, question):
        found[fact] = decide_exactly(branch, with_bounds, depth + 1)
        if found[fact].status == "refuted":
            return found[fact]
    whole = joined(list(found.values()), f"the cases of the sign of {question} were joined outside the kernel")
    theorems = {fact: one.theorem for fact, one in found.items() if one.theorem}
    theorem = glued(question, theorems, claim.supposed) if 0 < len(theorems) == len(found) else None
    return replace(whole, theorem=theorem, unchecked=()) if theorem else whole


def joined(findings: list[Finding], step: str) -> Finding:
    """On all of some cases, of which none is refuted. ``step`` says that they were joined with no theorem."""
    order = ["unknown", "numeric"]
    if unproved := [one for one in findings if one.status != "proved"]:
        return min(unproved, key=lambda one: (not isinstance(one, UndefinedSide), order.index(one.status)))
    # A closed form holds in its own case only, so the reasons of the cases are not passed on.
    steps = dict.fromkeys([step, *(own for one in findings for own in one.unchecked)])
    return Finding("proved", "case by case" if findings else "as no values meet the assumptions", unchecked=(*steps,))


def _open(questions: Iterator[Any], claim: Subclaim) -> Iterator[Any]:
    """The simplest factors whose signs are not known."""
    context = context_of(claim.facts)
    for question in questions:
        if free(question) and free(question) <= claim.symbols and is_admitted(question) and not question.has(Binder):
            for factor in sp.Mul.make_args(sp.factor(question) if is_tame(question) else question):
                base = factor.base if factor.is_Pow else factor.args[0] if isinstance(factor, sp.Abs) else factor
                base = base.args[0] - 1 if isinstance(base, sp.log) else base
                has_values = all(signs.prove(one, claim.facts, 1) for one in obligations(base))
                if free(base) and has_values and within_budget(lambda base=base: context.sign(base)) is None:  # type: ignore[misc]
                    yield base


def _branches(claim: Subclaim, term: Any) -> Iterator[tuple[Any, Subclaim]]:
    for way in 1, -1:
        if not signs.prove(NonNegative(-way * term), claim.facts, 2):
            yield Positive(way * term), claim.given(Positive(way * term))
    if not signs.prove(NonZero(term), claim.facts, 2):
        yield Eq(term, 0), solved(claim.given(Eq(term, 0)), Eq(term, 0))


def solved(claim: Subclaim, equation: Eq) -> Subclaim:
    """The claim with one symbol put out of its held terms by an equation, if nothing is lost by cancelling."""
    zero = equation.lhs - equation.rhs
    for symbol in sp.ordered(free(zero)):
        for value in zeros(zero, symbol):
            line = linear_in(zero, symbol)
            if not (line and signs.prove(NonZero(line[0]), claim.facts, 1)) and not _is_only(
                symbol, value, zero, claim
            ):
                continue
            moved = {name: found for name, held in claim.held.items() if (found := _moved(held, symbol, value))}
            if len(moved) == len(claim.held) and all(
                signs.prove(one, claim.facts) for _, lost in moved.values() for one in lost
            ):
                facts = (*(fact for fact in claim.facts if fact != equation), Eq(symbol - value, 0))
                held = {name: held for name, (held, _) in moved.items()}
                return replace(claim, held=held, facts=facts, solved=(*claim.solved, (symbol, value)))
    return claim


def _moved(held: Binder, symbol: sp.Symbol, value: sp.Expr) -> tuple[Binder, frozenset[Any]] | None:
    """With the conditions that cancel. Of a term that the kernel does not admit, every need is proved apart."""
    try:
        return Substitution({symbol: value}).apply(held, asserted=False)
    except ProofError:
        moved = held.xreplace({symbol: value})
        return None if free(value) or (is_admitted(held) and is_admitted(moved)) else (moved, frozenset())


def _is_only(symbol: Any, value: Any, zero: Any, claim: Subclaim) -> bool:
    others = [fact for fact in claim.facts if not isinstance(fact, Eq)]
    sides = (
        signs.prove(NonZero(zero), [*others, Positive(way * (symbol - value))], 2)
        or signs.prove(NonNegative(way * (value - symbol)), others, 1)
        for way in (1, -1)
    )
    return all(sides)
