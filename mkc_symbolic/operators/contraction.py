"""How much an operator lowers KL."""

from typing import Any

import sympy as sp

from ..analysis.integrate import added
from ..bounded import run
from ..densities import Density
from ..densities.density import require_density
from ..densities.divergences import aligned, compacted, divergence, plain_divergence
from ..densities.expectations import normalised
from ..errors import Inconclusive
from ..limits import DEFAULT_TIMEOUT
from ..terms import Int
from .average import Average
from .diffusion import Diffusion
from .dissipation import diffusion_rate, jump_rate
from .grafting import Grafting
from .jumps import Jumps
from .mixture import Mixture
from .operator import Operator, factor_of, image, require_operator, stages


def contraction(operator: Operator, p: Density, q: Density, *, timeout: float | None = DEFAULT_TIMEOUT) -> Any:
    """KL(p‖q) - β·KL(Φp‖Φq) for a map; -d/dt KL(Φ_t p‖Φ_t q) at 0 for a flow; the weighted mean for an Average."""
    arguments = require_operator(operator, "the operator"), require_density(p, "p"), require_density(q, "q")
    return run(_contraction, *arguments, timeout=timeout)


def _contraction(operator: Operator, p: Density, q: Density) -> Any:
    q, p = aligned(q, p)  # operators are written in the model's variables
    if isinstance(operator, Average):
        terms = ((weight, _contraction(member, p, q)) for member, weight in operator._members() if weight != 0)
        value = added(term if term is sp.oo else weight * term for weight, term in terms)
    elif isinstance(operator, Diffusion):
        value = diffusion_rate(operator, p, q)
    elif isinstance(operator, Jumps):
        value = jump_rate(operator, p, q)
    else:
        value = _of_a_map(operator, p, q)
    return compacted(value, p, q)


def _of_a_map(operator: Operator, p: Density, q: Density) -> Any:
    kinds = {type(stage) for stage in stages(operator)}
    if Mixture in kinds and Grafting not in kinds:
        before = plain_divergence(p, q)
        after = plain_divergence(*aligned(image(operator, p, p), image(operator, q, p)))
    else:
        before, p, q = divergence(p, q), normalised(p), normalised(q)
        after = divergence(image(operator, p, p), image(operator, q, p))
    return _difference(before, factor_of(operator), after)


def _difference(before: Any, factor: Any, after: Any) -> Any:
    if before is sp.oo and after is sp.oo:
        raise Inconclusive("the contraction is undefined: KL is infinite both before and after the operator")
    if after.has(sp.oo) and isinstance(after, sp.Piecewise) and before is sp.oo:
        return before - factor * after
    return (
        before
        if before is sp.oo and not after.has(Int)
        else sp.Add(before, -factor * after, evaluate=before is not sp.oo)
    )
