"""What a search reports. Only the gate makes a verdict of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import sympy as sp

from ..bounded import within
from ..errors import TimeLimit
from ..kernel import Theorem
from ..limits import CHECK_STEP_SECONDS
from ..terms import Binder
from ..verdict import Status

T = TypeVar("T")
_AT_A_GLANCE, _LONG = 16, 48  # characters of a value
_DIGITS = 6, 9, 12, 20, 30
Witness = Mapping[sp.Basic | str, object]  # a number for each typed symbol, and under its name each function or law


@dataclass(frozen=True)
class Finding:
    """``unchecked`` has the steps that the search took outside the kernel, and ``assumed`` the assumptions it used."""

    status: Status
    reason: str = ""
    witness: Witness | None = None
    theorem: Theorem | None = None
    unchecked: tuple[str, ...] = ()
    assumed: tuple[sp.Basic, ...] = ()


class UndefinedSide(Finding):
    """An "unknown" that more work will not change, since a side has no value."""


class NoValue(Exception):
    """A term has no value at a witness, or none that a table can give."""


def searched(steps: float, search: Callable[..., T | None], *arguments: object) -> T | None:
    """None if the steps run out."""
    try:
        return within(steps, search, *arguments, seconds=CHECK_STEP_SECONDS)
    except TimeLimit:
        return None


def undefined(reason: str, witness: Witness | None = None) -> UndefinedSide:
    return UndefinedSide("unknown", reason, witness or None)


def shown(value: sp.Expr, digits: int = 12) -> str:
    """A value for a message: exactly if that is short, and else by its leading digits."""
    is_short = sp.count_ops(value) < 40 and all(max(abs(n.p), n.q) < 10**30 for n in value.atoms(sp.Rational))
    if is_short and not (_has_digits(value) and len(str(value)) > _LONG):
        return str(value)
    return f"about {sp.N(value, digits)}" if _has_digits(value) else "a long expression"


def sides_shown(left: sp.Expr, right: sp.Expr) -> str:
    """With enough digits to tell the two apart, unless a glance does."""
    sides, digits = (left, right), 6
    if all(map(_has_digits, sides)):
        digits = next((n for n in _DIGITS if str(sp.N(left, n - 1)) != str(sp.N(right, n - 1))), digits)
    texts = [shown(side, digits) for side in sides]
    if max(map(len, texts)) > _AT_A_GLANCE:
        for n, side in enumerate(sides):
            if _has_digits(side) and not side.is_Integer and not texts[n].startswith("about"):
                texts[n] += f" ≈ {sp.N(side, digits)}"
    return f"the left side is {texts[0]} and the right side is {texts[1]}"


def _has_digits(value: sp.Expr) -> bool:
    return bool(value.is_number) and not value.has(Binder, sp.oo, -sp.oo)
