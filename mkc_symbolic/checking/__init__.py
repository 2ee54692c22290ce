"""``check``: a verdict on a claim, with no proof written by the user."""

import sympy as sp

from ..analysis.context import Context
from ..bounded import run
from ..errors import Inconclusive
from ..limits import DEFAULT_TIMEOUT
from ..verdict import Verdict
from .arguments import Collapsed, read_assumptions, read_claim
from .concrete import decision as concrete
from .gate import verdict_on
from .question import read_question
from .sides.theorems import theorem_for


def check(
    lhs: object,
    relation: str | None = None,
    rhs: object = None,
    assuming: object = (),
    timeout: float | None = DEFAULT_TIMEOUT,
) -> Verdict:
    """Prove or refute ``lhs relation rhs``, for all values that its symbols allow and all abstract densities.

    ``relation`` is "==", "!=", ">=", "<=", ">" or "<"; or give one sympy relational, such as ``Eq(a, b)``.
    ``assuming`` is a condition or a list of them. A proof that needs one is "conditional", and lists it.
    A condition on f(x) holds for all x, unless x is free in the claim. A plain symbol or function is real.
    The verdict is "unknown" if a side is undefined, or if ``timeout`` seconds are not enough.
    """
    try:
        sides, assumptions = read_claim(lhs, relation, rhs), read_assumptions(assuming)
        return run(_decide, *sides, assumptions, timeout=timeout)
    except (Collapsed, Inconclusive) as reason:
        return Verdict("unknown", str(reason))


def _decide(lhs: sp.Expr, relation: str, rhs: sp.Expr, assumptions: tuple[sp.Basic, ...]) -> Verdict:
    question = read_question(lhs, relation, rhs, assumptions)
    if question.unknowns and not question.calls(sp.Tuple(lhs, rhs)):
        verdict = _decide(lhs, relation, rhs, tuple(one for one in assumptions if not question.calls(one)))
        if verdict.status in ("proved", "conditional"):
            return verdict
    if question.unknowns:
        from . import general  # it loads NumPy

        finding = general.decide(question)
    else:
        finding = concrete.decide(question)
    return verdict_on(question, finding, lambda goal: theorem_for(goal, Context(), finding.theorem))
