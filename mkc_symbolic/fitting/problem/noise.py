"""The loss of a Mixture as two terms: one to average over the data, and one over rows of its noise."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp

from ...bounded import attempt
from ...densities import Density
from ...densities.alignment import common_supports, formula_on
from ...densities.indexed import spelled_out
from ...densities.law import own_table, rebuilt
from ...derivation.loss import Loss
from ...errors import InputError, TimeLimit
from ...limits import SYMPY_SECONDS
from ...supports import Supports, as_support
from ...symbols import unknowns
from ...terms import Int

_STATES = 4  # of a noise that is a table, at which the odds are read


def split_at_noise(loss: Loss) -> tuple[Loss, Loss]:
    """The second is on supports that hold those of the model and of the noise."""
    noise, density = next(iter(loss.laws), None), loss.model.density
    if (
        len(loss.laws) != 1
        or not isinstance(noise, Density)
        or {*map(_whole, noise.variables)} != {*map(_whole, density.variables)}
    ):
        raise InputError("noise= is for an objective whose operator is a Mixture, and this one has no such noise")
    model = density if noise.variables == density.variables else spelled_out(density)
    common = common_supports(model, noise)
    of_data, of_noise = _held_mean(loss, noise) or _from_the_odds(loss.term, model, noise, common)
    wider = rebuilt(density, supports={x: _widened(x, support, common) for x, support in density.supports.items()})
    return replace(loss, term=of_data), replace(loss, term=of_noise, model=replace(loss.model, density=wider))


def _whole(variable: sp.Basic) -> sp.Basic:
    return variable.base if isinstance(variable, sp.Indexed) else variable


def _widened(variable: sp.Basic, support: sp.Basic, common: Supports) -> sp.Basic:
    """A short vector is mixed entry by entry."""
    if variable in common:
        return common[variable]
    ranges = {one for entry, one in common.items() if _whole(entry) == variable}
    return support.func(*ranges, *support.args[1:]) if len(ranges) == 1 and as_support(support).is_product else support


def _held_mean(loss: Loss, noise: Density) -> tuple[sp.Expr, sp.Expr] | None:
    variables = {str(x): x for x in noise.variables}
    for term in sp.Add.make_args(loss.term):
        for total in (part for part in sp.Mul.make_args(term) if isinstance(part, Int)):
            if mean := loss.expectation(total):
                own = {var: variables[var.name.rstrip("'")] for var in mean.spaces}
                return loss.term - term, term / total * mean.body.xreplace(own)
    return None


def _from_the_odds(term: sp.Expr, model: Density, noise: Density, common: Supports) -> tuple[sp.Expr, sp.Expr]:
    """Where the mean is a series, or was closed or written out. With ν rows of noise g for each row of data, the loss
    is log(1 + ν g/q) + ν E_g log(1 + q/(ν g)), and its first term still shows ν."""
    q, g = model.expr, noise.expr
    known = {*noise.variables, *model.parameters} - {*noise.parameters}
    for odds in _odds(term):
        count = _constant(odds * q / g, noise, known)
        if count is not None:
            q_wide = formula_on(model, common)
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


def _constant(ratio: sp.Expr, noise: Density, varying: set[sp.Expr]) -> sp.Expr | None:
    states = [
        dict(zip(noise.variables, state, strict=True)) for state, mass in (own_table(noise) or {}).items() if mass
    ]
    ratios = [ratio.subs(state) for state in states[:_STATES]]
    ratios = [one for one in ratios if not one.has(sp.nan, sp.zoo)] or [ratio]
    try:
        value, *others = {attempt(sp.simplify, one, seconds=SYMPY_SECONDS) for one in ratios}
    except TimeLimit:
        return None
    return None if others or unknowns(value) & varying else value
