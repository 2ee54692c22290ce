"""What a search reports. Only the gate makes a verdict of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import sympy as sp

from ..bounded import within
from ..errors import TimeLimit
from ..kernel import Theorem
from ..limits import CHECK_STEP_SECONDS
from ..verdict import Status

T = TypeVar("T")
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


def shown(value: sp.Expr) -> str:
    """A value for a message: exactly if that is short, and else by its leading digits."""
    if sp.count_ops(value) < 40 and all(max(abs(n.p), n.q) < 10**30 for n in value.atoms(sp.Rational)):
        return str(value)
    return f"about {sp.N(value, 12)}" if value.is_number else "a long expression"
