"""A conditional density as a plain one at each value of its covariates, and the way back."""

from dataclasses import replace
from typing import TypeVar

import sympy as sp
from sympy.logic.boolalg import Boolean

from ..errors import InputError
from ..numerics.wording import text
from ..supports import Supports, as_support
from ..supports.queries import bounds_of
from .content import ByFormula
from .density import Density
from .kernel import Kernel
from .law import standing

_Law = TypeVar("_Law", Density, Kernel)


def _bounds(covariates: Supports) -> list[Boolean]:
    return [
        bound for z, support in covariates.items() if not as_support(support).shape for bound in bounds_of(z, support)
    ]


def _with_given(law: _Law, given: Supports, where: Boolean) -> _Law:
    declared = replace(law._declared, content=ByFormula(law.expr), given=dict(given), where=where)
    return object.__new__(type(law))._set(declared, standing(law))


def at_each_value(density: Density) -> Density:
    """With its covariates as known constants, which ``where`` keeps between the ends of their supports."""
    return _with_given(density, {}, sp.And(density.where, *_bounds(density.given))) if density.given else density


def reading(kernel: Kernel, covariates: Supports) -> Kernel:
    """With the covariates among its inputs as known constants."""
    inputs = {x: support for x, support in kernel.given.items() if x not in covariates}
    return kernel if len(inputs) == len(kernel.given) else _with_given(kernel, inputs, kernel.where)


def conditional_on(density: Density, covariates: Supports) -> Density:
    """The way back."""
    if moved := [x for x in density.variables if {x, getattr(x, "base", x)} & covariates.keys()]:
        raise InputError(f"{moved[0]} is a covariate of the density, so it cannot be a variable of its image")
    return _with_given(density, covariates, sp.And(*set(sp.And.make_args(density.where)) - set(_bounds(covariates))))


def covariates_of(*densities: Density) -> Supports:
    """Those of any of them."""
    found: dict[sp.Expr, sp.Basic] = {}
    for z, support in (pair for density in densities for pair in density.given.items()):
        if found.setdefault(z, support) != support:
            raise InputError(f"the covariate {z} ranges over both {text(found[z])} and {text(support)}: choose one")
    return found
