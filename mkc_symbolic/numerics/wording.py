"""Terms in messages. Python refuses to print an integer of thousands of digits, and nobody would read one."""

from collections.abc import Mapping
from typing import Any

import sympy as sp
from mpmath import libmp

_SHOWN_BITS = 1000


def abridged(thing: Any) -> Any:
    """The term, or container of terms, with each very long number replaced by a symbol that shows its first digits."""
    if isinstance(thing, Mapping):
        return {abridged(key): abridged(value) for key, value in thing.items()}
    if type(thing) in (list, tuple, set, frozenset):
        return type(thing)(map(abridged, thing))
    if isinstance(thing, int) and thing.bit_length() > _SHOWN_BITS:
        return _first_digits(sp.Integer(thing))
    if not isinstance(thing, sp.Basic):
        return thing
    numbers = (n for n in thing.atoms(sp.Rational) if max(abs(n.p), n.q).bit_length() > _SHOWN_BITS)
    return thing.xreplace({number: _first_digits(number) for number in numbers})


def _first_digits(number: sp.Rational) -> sp.Expr:
    digits = libmp.to_str(libmp.from_rational(abs(number.p), number.q, 64), 15)
    shown = sp.Symbol(f"≈{digits}", positive=True, integer=number.q == 1 or None)
    return shown if number.p > 0 else -shown


def text(thing: Any) -> str:
    return repr(abridged(thing))
