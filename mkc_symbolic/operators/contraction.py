"""How much an operator lowers KL."""

import sympy as sp

from ..bounded import run
from ..densities import Density
from ..densities.covariates import covariates_of
from ..densities.density import require_density
from ..densities.divergences import aligned, compacted
from ..limits import DEFAULT_TIMEOUT
from ..notation import in_matrices
from .operator import Operator, require_operator, with_fixed
from .rules.rule import rule_of


def contraction(operator: Operator, p: Density, q: Density, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """KL(p‖q) - β·KL(Φp‖Φq) for a map; -d/dt KL(Φ_t p‖Φ_t q) at 0 for a flow; the weighted mean for an Average."""
    arguments = require_operator(operator, "the operator"), require_density(p, "p"), require_density(q, "q")
    return in_matrices(run(_contraction, *arguments, timeout=timeout))


def _contraction(operator: Operator, p: Density, q: Density) -> sp.Expr:
    operator = with_fixed(operator, covariates_of(p, q))
    q, p = aligned(q, p)  # operators are written in the model's variables
    return compacted(rule_of(operator).contraction(p, q), p, q)
