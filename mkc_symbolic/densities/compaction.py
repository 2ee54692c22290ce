"""Short forms of results."""

from typing import Any

from .setting import Facts


def compact(term: Any, facts: Facts) -> Any:
    return term


def log_sum(terms: Any) -> Any:
    import sympy as sp

    return sp.Add(*(a * sp.log(b) for a, b in terms))
