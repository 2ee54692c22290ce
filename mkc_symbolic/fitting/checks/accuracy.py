"""Whether the numbers of a loss with held integrals or callables can be trusted."""

import warnings
from collections.abc import Callable

from ...terms import Deriv, Int
from ..problem.unknowns import Unknowns


def own_doubts(problem: Unknowns, evaluate: Callable[[], object]) -> list[str]:
    """What the exported code says of its own accuracy. Only at the estimate does that matter."""
    if not problem.loss.has(Int, Deriv):
        return []
    with warnings.catch_warnings(record=True, action="always") as caught:
        evaluate()
    messages = {str(one.message) for one in caught or () if one.filename.startswith("<loss")}
    return [f"The estimates and errors cannot be trusted: {message}." for message in sorted(messages)]


def approximation(error: float) -> list[str]:
    """``error`` is how far a finer quadrature would move the estimate, in units of the standard error from one row."""
    return [f"A held integral is approximate: the estimates may be off by {error:.0e} of their scale."] * (error > 1e-6)
