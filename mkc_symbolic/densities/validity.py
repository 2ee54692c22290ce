"""Whether a formula is a density: real, nonnegative and of mass 1."""

from typing import Any

import sympy as sp

from ..verdict import Verdict

_PENDING = Verdict("unknown", "not checked")


def validate(*arguments: Any) -> Verdict:
    return _PENDING


def validate_table(masses: Any, supports: Any, normalized: Any, where: Any, timeout: Any) -> tuple[Any, Verdict]:
    return sp.And(where), _PENDING


def validate_rows(matrix: Any, y: Any, x: Any, where: Any, timeout: Any) -> tuple[Any, Verdict]:
    return sp.And(where), _PENDING


def implied_restriction(*arguments: Any) -> Any:
    return sp.true


def negative_at(*arguments: Any) -> Any:
    return None
