"""Losses written out by hand, so that export and fitting are tested apart from `derive`."""

import sympy as sp

from mkc_symbolic.densities.density import assemble
from mkc_symbolic.derivation.loss import Loss
from mkc_symbolic.derivation.model import ModelSpec
from mkc_symbolic.verdict import Verdict

x, y, z, a, b, J, mu, nu = sp.symbols("x y z a b J mu nu", real=True)
r, u, lam, kappa = sp.symbols("r u lam kappa", positive=True)
k, j, i = sp.symbols("k j i", integer=True)
d = sp.Symbol("d", integer=True, positive=True)
SPINS = sp.FiniteSet(-1, 1)
COUNTS, LINE = {k: sp.Naturals0}, {x: sp.Reals}


def spec(loss, supports, model=None, where=sp.true, parameters=None):
    """Without a model, the loss stands in for its energy."""
    expr = sp.exp(-loss) if model is None else model
    density = assemble(expr, supports, False, where, Verdict("unknown", "written by hand"))
    return Loss(
        loss, ModelSpec.of(density, density.parameters if parameters is None else parameters, loss), density.where
    )


def if_positive(count, value):
    return sp.Piecewise((value, count > 0), (0, True))


def birth_death(ratio):
    """Births at rate 1 and deaths at rate k, where ratio(k) = q(k) / q(k - 1)."""
    return sp.log(ratio(k + 1)) + (k + 1) * ratio(k + 1) + if_positive(k, 1 / ratio(k) - k * sp.log(ratio(k)))


def heat(log_model, *variables):
    return sp.Add(*(log_model.diff(v) ** 2 / 2 + log_model.diff(v, 2) for v in variables))


PURE_DEATH = u * (k + r) - if_positive(k, k * sp.log(u * (k + r - 1)))
NEGATIVE_BINOMIAL = sp.gamma(k + r) * u**k / sp.factorial(k)
