"""``maximum_entropy``: the law closest to a base among those with given moments."""

from collections.abc import Mapping
from typing import Any

import sympy as sp

from ...bounded import run
from ...inputs import ExprLike
from ...limits import DEFAULT_TIMEOUT
from ...supports import Supports
from ..density import Density
from .moments import read_problem
from .solution import MaximumEntropy, solve


def maximum_entropy(
    supports: Supports,
    moments: Mapping[sp.Basic, ExprLike],
    base: Density | ExprLike | None = None,
    *,
    timeout: float | None = DEFAULT_TIMEOUT,
) -> MaximumEntropy:
    """The law of greatest entropy with ``{feature: mean}``: base · exp(Σ multiplier · feature) / Z.

    A feature is an expression in the variables, or a condition. ``base`` is a ``Density`` or a positive formula. By
    default it is the uniform law on a finite support, and 1 on any other.
    """
    return run(solve, read_problem(supports, moments, base, timeout), timeout=timeout)
