"""The loss of a Mixture as two terms: one to average over the data, and one over rows of its noise."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from ...bounded import attempt
from ...densities import Density
from ...densities.alignment import common_supports, formula_on
from ...densities.law import rebuilt
from ...derivation.loss import Loss
from ...errors import InputError, TimeLimit
from ...limits import SYMPY_SECONDS
from ...terms import Int, free


def split_at_noise(loss: Loss) -> tuple[Loss, Loss]:
    """The second is on supports that hold those of the model and of the noise."""
    noise, density = next(iter(loss.laws), None), loss.model.density
    if len(loss.laws) != 1 or not isinstance(noise, Density) or noise.variables != density.variables:
        raise InputError("noise= is for an objective whose operator is a Mixture, and this one has no such noise")
    wider = rebuilt(density, supports=common_supports(density, noise))
    of_data, of_noise = _held_mean(loss) or _from_the_odds(loss, noise, wider)
    return replace(loss, term=of_data), replace(loss, term=of_noise, model=replace(loss.model, density=wider))


def _held_mean(loss: Loss) -> tuple[sp.Expr, sp.Expr] | None:
    variables = {str(x): x for x in loss.model.density.variables}
    for term in sp.Add.make_args(loss.term):
        for total in (part for part in sp.Mul.make_args(term) if isinstance(part, Int)):
            if mean := loss.expectation(total):
                own = {var: variables[var.name.rstrip("'")] for var in mean.spaces}
                return loss.term - term, term / total * mean.body.xreplace(own)
    return None


def _from_the_odds(loss: Loss, noise: Density, wider: Density) -> tuple[sp.Expr, sp.Expr]:
    """Where the mean is a series, or was closed or written out. With ν rows of noise g for each row of data, the loss
    is log(1 + ν g/q) + ν E_g log(1 + q/(ν g)), and its first term still shows ν."""
    q, g = loss.model.density.expr, noise.expr
    known = set(noise.variables) | set(loss.model.density.parameters)
    for odds in _odds(loss.term):
        count = _constant(odds * q / g, known)
        if count is not None:
            q_wide = formula_on(loss.model.density, wider.supports)
            return sp.log(1 + count * g / q), count * sp.log(1 + q_wide / (count * g))
    raise InputError(
        "noise= is for an objective whose operator is a Mixture alone, and no mean under the noise was found in this "
        "loss: leave noise= out, and the exact mean is used"
    )


def _odds(term: sp.Expr) -> Iterator[sp.Expr]:
    for part in sp.Add.make_args(term):
        if isinstance(part, sp.log) and part.args[0].is_Add:
            for one in part.args[0].args:
                yield from (one / (part.args[0] - one), (part.args[0] - one) / one)


def _constant(ratio: sp.Expr, varying: set[sp.Expr]) -> sp.Expr | None:
    try:
        value = attempt(sp.simplify, ratio, seconds=SYMPY_SECONDS)
    except TimeLimit:
        return None
    return None if free(value) & varying else value
