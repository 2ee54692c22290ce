"""A proof of a general claim, with the hypotheses that it may be left with."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import sympy as sp
from sympy.core.function import AppliedUndef

from ... import kernel
from ...analysis.context import Context
from ...bounded import within
from ...errors import Inconclusive
from ...kernel import Theorem
from ...kernel.definedness import admit
from ...limits import CHECK_CONVERGENCE_STEPS, CHECK_PROOF_STEPS, CHECK_STEP_SECONDS
from ...terms import Binder, NonNegative, Positive, Smooth
from ..declarations import off_support
from ..finding import Finding, searched
from ..ranges import core
from ..translation import Unstated, claim_of
from .convergence import supposing_less
from .counting import state_by_state
from .gibbs import by_gibbs_terms, by_logarithms, by_shannon_inequalities, by_tilting
from .leftovers import require_reasonable
from .prover import GeneralProver
from .ratio import by_a_third_term, by_events, by_one_ratio
from .statement import Statement, has_fixed_ranges
from .states import by_states
from .tangents import by_cells, by_tangents_and_squares

_METHODS = (
    by_one_ratio,
    by_shannon_inequalities,
    by_cells,
    by_tilting,
    by_logarithms,
    by_gibbs_terms,
    by_events,
    by_a_third_term,
    by_tangents_and_squares,
    by_states,
)


def _searched(statement: Statement) -> tuple[GeneralProver, Theorem]:
    statement = replace(statement, lhs=state_by_state(statement.lhs), rhs=state_by_state(statement.rhs))
    admit(statement.lhs)
    admit(statement.rhs)
    if not has_fixed_ranges(sp.Tuple(statement.lhs, statement.rhs)):
        raise Inconclusive("proofs are sought for claims whose integrals have fixed ranges")
    prover = GeneralProver(statement, _METHODS)
    needs = list(prover.definedness())
    if bounds := list(_confined(prover, needs)):
        needs += (bound for bound, _ in bounds)
        confined = {bound.conclusion: source for bound, source in bounds}
        prover = GeneralProver(replace(statement, conditions=statement.conditions | confined), _METHODS)
    theorem = kernel.discharge(prover.theorem(), *needs)
    require_reasonable(statement, theorem.hypotheses, prover.point)
    return prover, theorem


def _confined(prover: GeneralProver, needs: list[Theorem]) -> Iterator[tuple[Theorem, sp.Basic]]:
    """The bounds on symbols that assumptions on functions give, as s < 1 if s is a probability."""
    for need in needs:
        goal, given = need.conclusion, prover.statement.conditions.items()
        sources = [typed for fact, typed in given if fact in need.hypotheses and fact.has(AppliedUndef)]
        is_bound = isinstance(goal, Positive | NonNegative) and goal.term.is_Add and not goal.has(AppliedUndef, Binder)
        if sources and is_bound and prover.conditions.holds(Positive(goal.term)):
            yield prover.conditions.shown(Positive(goal.term)), sources[0]


def proved(statement: Statement) -> Finding:
    prover, theorem = within(CHECK_PROOF_STEPS, _searched, statement, seconds=CHECK_STEP_SECONDS)
    theorem = searched(CHECK_CONVERGENCE_STEPS, supposing_less, prover, theorem) or theorem
    question = statement.question
    used = [fact for fact in statement.conditions if fact in theorem.hypotheses]
    if any(off_support(question, one, Context.of(used)) for one in theorem.hypotheses.difference(used)):
        used += statement.context  # which keep a point on a support
    steps: tuple[str, ...] = ()
    with suppress(Unstated):  # then the gate names the step
        if sp.Tuple(question.lhs, question.rhs).has(sp.Derivative) and theorem.conclusion != claim_of(question):
            steps = ("sympy worked out the derivatives inside the integrals",)
    kind = "positive densities" if any(statement.signatures.values()) else "functions"
    if any(isinstance(core(one), Smooth) and core(one).has(AppliedUndef) for one in theorem.hypotheses):
        kind = f"differentiable {kind}"
    assumed = tuple(statement.conditions[fact] for fact in used)
    return Finding("proved", f"for all {kind}", theorem=theorem, unchecked=steps, assumed=assumed)
