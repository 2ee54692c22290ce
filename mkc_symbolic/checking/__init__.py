"""``check``: a verdict on a claim, with no proof written by the user."""

from typing import Any

from ..bounded import run
from ..errors import Inconclusive
from ..limits import DEFAULT_TIMEOUT
from ..verdict import Verdict
from .arguments import Collapsed, read_assumptions, read_claim
from .concrete.decision import decide

__all__ = ["check"]


def check(
    lhs: Any, relation: Any = None, rhs: Any = None, assuming: Any = (), timeout: float | None = DEFAULT_TIMEOUT
) -> Verdict:
    """Prove or refute ``lhs relation rhs``, for all values that its symbols allow and all abstract densities.

    ``relation`` is "==", "!=", ">=", "<=", ">" or "<"; or give one sympy relational, such as ``Eq(a, b)``.
    ``assuming`` is a condition or a list of them. A proof that needs one is "conditional", and lists it.
    A condition on f(x) holds for all x, unless x is free in the claim. A plain symbol or function is real.
    The verdict is "unknown" if a side is undefined, or if ``timeout`` seconds are not enough.
    """
    try:
        sides, assumptions = read_claim(lhs, relation, rhs), read_assumptions(assuming)
        return run(decide, *sides, assumptions, timeout=timeout)
    except (Collapsed, Inconclusive) as reason:
        return Verdict("unknown", str(reason))
