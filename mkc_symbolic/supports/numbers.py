"""The support of a quantity that may take any real values."""

import sympy as sp

from .power import Power


def any_numbers(length: sp.Expr | None) -> sp.Basic:
    """Of a vector of that length, or of one number."""
    return sp.Reals if length is None else Power(sp.Reals, length)
