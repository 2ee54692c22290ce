"""The kernel's proof that a law is valid. Nothing here is trusted: a theorem counts only if it says what it should."""

from contextlib import suppress
from dataclasses import replace

import sympy as sp

from ... import kernel
from ...analysis.context import Context, held
from ...analysis.integrals import closed_form
from ...analysis.integrals.replay import settled, shown
from ...bounded import run, within
from ...certificates import sequent_of
from ...errors import Inconclusive, InputError, ProofError
from ...kernel import Theorem
from ...kernel.concrete.identities import absolute
from ...kernel.integration import binders_in
from ...limits import LONG_STEPS, MAX_CHECKED_ENTRIES, MAX_CHECKED_STATES
from ...supports import vector_lengths
from ...terms import Eq, In, NonNegative, Proposition
from ...verdict import Sequent, Status, Verdict
from ..declaration import Declaration
from .statement import Summand, ValidityStatement, bars, excess, for_all, is_proof, negative_part, statements_of


def certified(law: Declaration, standing: Verdict) -> Verdict:
    """The verdict with the theorem for as much of it as the kernel confirms, and with the rest as unchecked."""
    lengths = vector_lengths(law.supports).values()
    is_small = len(law.content.table or ()) <= MAX_CHECKED_STATES and not vector_lengths(law.given)
    is_short = all(length.is_Integer for length in lengths) and sum(lengths) <= MAX_CHECKED_ENTRIES
    theorems = []
    # The mass of a law of vectors is not sought when it is built, so "unknown" is no sign that the search would fail.
    if is_small and is_short and (lengths or standing.status in ("proved", "conditional")):
        with suppress(Inconclusive, InputError):
            theorems = run(_theorems, law)
    if unchecked := tuple(f"that {claim}" for claim in law.claims[len(theorems) :]):
        return replace(standing, theorem=theorems[-1] if theorems else None, unchecked=unchecked)
    reason = f"the kernel derived that {', and '.join(law.claims)}"
    status: Status = "conditional" if standing.hypotheses else "proved"
    return Verdict(status, reason, standing.hypotheses, theorem=theorems[-1])


def _theorems(law: Declaration) -> list[Sequent]:
    """For the sign, and then for the sign and the mass, as far as they are proved."""
    found: dict[int, Sequent] = {}

    def search() -> None:
        for statement in statements_of(law):
            whole = statement.has_unit_mass() if law.normalized else statement.has_finite_mass()
            with suppress(ProofError):
                facts = statement.facts.inside(*statement.inputs)
                parts = [_no_negative_part(summand, facts) for summand in statement.summands]
                keep(0, statement, statement.is_not_negative(), parts)
                if law.normalized:
                    return keep(1, statement, whole, parts + [_no_excess(row, facts) for row in statement.rows])
                return keep(1, statement, whole, parts + [_has_value(one, facts) for one in statement.summands])

    def keep(place: int, statement: ValidityStatement, goal: Proposition, parts: list[Theorem]) -> None:
        if not is_proof(theorem := _generalized(statement, goal, parts), goal, statement.facts):
            raise ProofError("the theorem is not the one that was asked for")
        found[place] = sequent_of(theorem, f"That {', and '.join(law.claims[: place + 1])}")

    with suppress(Inconclusive, ProofError):
        within(LONG_STEPS, search)
    return list(found.values())


def _generalized(statement: ValidityStatement, goal: Proposition, parts: list[Theorem]) -> Theorem:
    for _ in statement.inputs:
        goal = goal.body
    theorem = _concluded(goal, parts, statement.facts.inside(*statement.inputs))
    for var, space in reversed(statement.inputs):
        theorem = kernel.generalize(theorem, var, space)
    return settled(theorem, statement.facts)


def _no_negative_part(summand: Summand, facts: Context) -> Theorem:
    term, frames = summand
    sign = shown(for_all(frames, NonNegative(term)), facts)
    for var, space in frames:
        sign = kernel.specialize(sign, kernel.assume(In(var, space)))
    theorem = kernel.algebra(Eq(negative_part(term), 0), [(1, kernel.discharge(absolute(bars(term), False), sign))])
    for var, space in reversed(frames):
        theorem = kernel.linear(kernel.generalize(theorem, var, space), [])
    return settled(theorem, facts)


def _value(summand: Summand, facts: Context) -> Theorem:
    if not summand.frames:
        return settled(kernel.algebra(Eq(summand.term, summand.term)), facts)
    if (found := closed_form(held(*summand), facts)) is None or found.theorem is None:
        raise ProofError("the mass has no closed form")
    return settled(found.theorem, facts)


def _has_value(summand: Summand, facts: Context) -> Theorem:
    """That its mass equals itself: by its growth, or else by its closed form."""
    same = kernel.algebra(Eq(mass := held(*summand), mass))
    with suppress(ProofError):
        return settled(same, facts)
    return kernel.discharge(same, kernel.defined(_value(summand, facts), mass))


def _no_excess(row: list[Summand], facts: Context) -> Theorem:
    gap, values = excess(row), [_value(summand, facts) for summand in row]
    total = shown(Eq(sp.Add(*(value.conclusion.rhs for value in values)), 1), facts)
    zero = _concluded(Eq(gap, 0), [*values, total], facts)
    unbarred = kernel.discharge(absolute(bars(gap), False), _concluded(NonNegative(gap), [zero], facts))
    return _concluded(Eq(bars(gap), 0), [unbarred, zero], facts)


def _concluded(goal: Proposition, parts: list[Theorem], facts: Context) -> Theorem:
    """The goal as the sum of the parts. An integral has a value if a part that does not suppose so holds it."""
    theorem = kernel.algebra(goal, [(1, part) for part in parts])
    for part in parts:
        theorem = kernel.discharge(theorem, *(kernel.defined(part, one) for one in binders_in(part.conclusion)))
    return settled(theorem, facts)
