"""The terms of a model, such as x - m or y - a - b x, that stay small however far from 0 the data lie."""

import sympy as sp

from ...export.lowered.landmarks import degree
from ...terms import free
from .terms import gathered
from .unknowns import Unknowns

_REWRITTEN = 16  # residuals that are looked for in a loss


def residuals(problem: Unknowns) -> list[sp.Expr]:
    """Sums in the model that are linear in the parameters and have a term in the data alone."""
    symbols, variables = problem.moving, problem.lowering.variables.keys()
    density = problem.density
    exponents = {part.args[0] for part in sp.Mul.make_args(density) if isinstance(part, sp.exp)}

    def pick(term: sp.Basic) -> list[sp.Expr]:
        term = term.lhs - term.rhs if isinstance(term, sp.Lt | sp.Le | sp.Gt | sp.Ge) else term
        if not term.is_Add or term in exponents or degree(term, symbols) != 1:
            return []
        return [term] * any(free(part) & variables and not free(part) & symbols for part in term.args)

    return [term for term in gathered(pick, density) if free(term) & symbols and not problem.missing(term)]


def in_residuals(problem: Unknowns) -> sp.Expr:
    """The loss with (x - m)^2 for x^2 - 2 m x + m^2, which for a large x has no digits left."""
    loss, variables = problem.loss, problem.lowering.variables
    for residual in residuals(problem)[:_REWRITTEN]:
        variable = next((x for x in variables if (slope := residual.coeff(x)).is_number and slope != 0), None)
        if variable is not None and degree(residual, frozenset([variable])) == 1:
            loss = _collected(loss, residual, variable, free(residual) & problem.moving)
    return loss


def _collected(loss: sp.Expr, residual: sp.Expr, variable: sp.Symbol, parameters: frozenset[sp.Symbol]) -> sp.Expr:
    name, rewritten = sp.Dummy(real=True), {}
    solved = sp.expand(variable + (name - residual) / residual.coeff(variable))
    for total in loss.atoms(sp.Add) if variable not in free(solved) else ():
        spread = [term for term in total.args if not any(variable in free(part) for part in term.atoms(sp.Add))]
        part = sp.Add(*(term for term in spread if degree(term, frozenset([variable, *parameters])) < sp.oo))
        if degree(part, frozenset([variable])) >= 2 and free(part) & parameters:
            collected = sp.expand(part.xreplace({variable: solved}))
            if not free(collected) & parameters:
                rewritten[total] = total - part + collected.xreplace({name: residual})
    return loss.xreplace(rewritten)
