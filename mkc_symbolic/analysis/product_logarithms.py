"""Logarithms of products as sums, where the signs allow it."""

from typing import Any

import sympy as sp

from .cases import is_nonnegative, sign_of
from .setting import Facts


def log_of(term: Any, facts: Facts) -> Any:
    """The logarithm of a term that is positive where it is used, with each factor of known sign split off."""
    parts, rest = [], []
    for factor in sp.Mul.make_args(term):
        base, exponent = factor.as_base_exp()
        if base is sp.E:
            parts.append(exponent)
        elif exponent.is_Rational and is_nonnegative(base, facts):
            parts.append(exponent * (log_of(base, facts) if base != factor else sp.log(base)))
        elif not exponent.is_Rational and sign_of(base, facts) == "positive":
            parts.append(exponent * log_of(base, facts))
        else:
            rest.append(factor)
    return sp.Add(*parts, sp.log(sp.Mul(*rest)))
