"""Entropies, mutual information and expectations, of some variables given others."""

import sympy as sp

from ..bounded import run
from ..inputs import ExprLike, expression
from ..limits import DEFAULT_TIMEOUT
from ..notation import in_matrices
from .alignment import chosen, read_variables
from .density import Density, require_density
from .divergences import divergence
from .expectations import mean_under
from .marginals import marginal_of

Variables = tuple[sp.Expr, ...]


def entropy(p: Density, *, of: object = None, given: object = (), timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """H(of | given) in nats: Shannon's entropy, or on a continuous support the differential entropy."""
    p = require_density(p, "p")
    named = p.variables if of is None else read_variables(of, "of")
    return in_matrices(run(_entropy, p, named, read_variables(given, "given"), timeout=timeout))


def mutual_information(
    p: Density, a: object, b: object, *, given: object = (), timeout: float | None = DEFAULT_TIMEOUT
) -> sp.Expr:
    """I(a; b | given) in nats. Each is a variable of p, or a list of them."""
    groups = read_variables(a, "a"), read_variables(b, "b"), read_variables(given, "given")
    return in_matrices(run(_information, require_density(p, "p"), *groups, timeout=timeout))


def expectation(p: Density, f: ExprLike, *, timeout: float | None = DEFAULT_TIMEOUT) -> sp.Expr:
    """E_p[f], for an expression in the variables of p."""
    return in_matrices(run(mean_under, require_density(p, "p"), expression(f, "f"), timeout=timeout))


def _joint_entropy(p: Density, variables: Variables) -> sp.Expr:
    named = chosen(variables, p)
    if not named:
        return sp.S.Zero
    law = p if len(named) == len(p.variables) else marginal_of(p, [one for one in p.variables if one in named])
    return divergence(law, law, 0)


def _entropy(p: Density, of: Variables, given: Variables) -> sp.Expr:
    return _joint_entropy(p, (*of, *given)) - _joint_entropy(p, given)


def _information(p: Density, a: Variables, b: Variables, given: Variables) -> sp.Expr:
    return _entropy(p, a, given) - _entropy(p, a, (*b, *given))
