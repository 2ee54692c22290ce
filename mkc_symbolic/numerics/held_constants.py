"""Constants kept from sympy, which would write out 2**(10**18), guess a sign from two digits, or cancel 1/0 - 1/0."""

from functools import cached_property, lru_cache
from math import isqrt
from typing import Self

import sympy as sp

from ..bounded import attempt
from ..errors import Inconclusive, TimeLimit
from ..limits import QUICK_SYMPY_SECONDS
from ..terms import Binder, free
from .failures import Undefined
from .machine import Machine, environment
from .nodes import Boxed, holds

_SMALL = 200  # sympy is left to evaluate a function at a fraction whose terms are no larger
_EXACT_BITS = 1 << 15  # of a power of a fraction that is written out
_ROOT_BITS = 30  # of a fraction that sympy may factor, to simplify its square root


class Held(Boxed):
    """A constant, of which sympy knows only the sign that the machine finds."""

    @cached_property
    def sign(self) -> int | None:
        return known_sign(self.value)

    def _eval_is_real(self) -> bool | None:
        return True if self.sign is not None else None

    def _eval_is_integer(self) -> bool | None:
        return self.value.is_Integer if self.value.is_Rational and self.sign is not None else None

    def _eval_is_positive(self) -> bool | None:
        return None if self.sign is None else self.sign > 0

    def _eval_is_negative(self) -> bool | None:
        return None if self.sign is None else self.sign < 0


class Suspect(Held):
    """A constant at which a term has no value. sympy knows nothing of it, and no two are equal, so none cancel."""

    sign = None

    def _hashable_content(self) -> tuple[int]:
        return (id(self),)


class HeldZero(Suspect):
    """Zero, which sympy leaves alone instead of turning log(0) into zoo."""

    def __new__(cls, value: sp.Expr = sp.S.Zero) -> Self:
        return super().__new__(cls, value)


def is_constant(term: sp.Basic) -> bool:
    """Whether it is a number that takes no integral to find."""
    return isinstance(term, sp.Expr) and not free(term) and not holds(term, (Binder,))


def held(term: sp.Expr) -> sp.Expr:
    """The term as an argument that sympy cannot look into, unless it is safe for sympy to do so."""
    if isinstance(term, Held) or not is_constant(term) or _is_small(term) or term in (sp.oo, -sp.oo):
        return term
    if holds(term, (Suspect,)):
        return Suspect(term)
    return sp.S.Zero if known_sign(term) == 0 else Held(term)


def _is_small(term: sp.Expr) -> bool:
    return term.is_NumberSymbol or (term.is_Rational and max(abs(term.p), term.q) <= _SMALL)


def is_exact_power(base: sp.Expr, exponent: sp.Expr) -> bool:
    """Whether both are fractions, and sympy can write the power out at once."""
    if not (base.is_Rational and exponent.is_Rational):
        return False
    bits = max(abs(base.p).bit_length(), base.q.bit_length())
    if exponent.q == 1:
        return bits == 1 or abs(exponent.p) == 1 or bits * abs(exponent.p) <= _EXACT_BITS
    if base.p <= 0 or exponent.q != 2 or bits * abs(exponent.p) > _EXACT_BITS:
        return False
    return bits <= _ROOT_BITS or all(isqrt(part) ** 2 == part for part in (base.p, base.q))


def fractions_in(term: sp.Expr) -> set[sp.Rational]:
    return term.atoms(sp.Rational).union(*(fractions_in(part.value) for part in term.atoms(Held)))


def released(term: sp.Expr) -> sp.Expr:
    """The term with its held constants shown to sympy again, but for those that could take it for ever."""
    if not holds(term, (Held,)) or isinstance(term, Suspect):
        return term
    if isinstance(term, Held):
        return released(term.value)
    args = [released(arg) for arg in term.args]
    if term.is_Pow or (isinstance(term, sp.Function) and not isinstance(term, sp.log)):
        numbers = (args[1] if term.is_Pow else sp.Tuple(*args)).atoms(sp.Rational)
        is_risky = any(abs(number) > 10 * _SMALL for number in numbers)
        if is_risky or (term.is_Pow and args[0].is_number and args[1].is_Rational and args[1].q > _SMALL):
            return term
    return term.func(*args)


@lru_cache(maxsize=1 << 12)
def known_sign(constant: sp.Expr) -> int | None:
    """None if it is not known, or if there is no finite value."""
    if constant.is_Rational:
        return (constant.p > 0) - (constant.p < 0)
    machine, env = Machine({}), environment(64)
    try:
        side = machine.sign(constant, env)
        return None if constant.has(sp.oo, -sp.oo) or machine.is_infinite(constant, env) else side
    except Undefined:
        return None
    except Inconclusive:
        return 0 if cancels(constant) else None


def has_no_value(constant: sp.Expr) -> bool:
    try:
        Machine({})[constant](environment(64))
    except Inconclusive as failure:
        return isinstance(failure, Undefined)
    return False


def cancels(term: sp.Expr) -> bool:
    """Whether a constant whose digits are all zero is zero by algebra too."""
    if holds(term, (Binder, Suspect)):
        return False
    try:
        return attempt(lambda: sp.expand(sp.expand_log(released(term), factor=True)) == 0, seconds=QUICK_SYMPY_SECONDS)
    except TimeLimit:
        return False
