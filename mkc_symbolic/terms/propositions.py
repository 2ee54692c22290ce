"""Propositions. They are inert: sympy's own ``Eq(I, I)`` is true even when I diverges.

A relation is true only when each of its terms has a finite real value.
"""

from collections.abc import Callable
from typing import Any, NoReturn, Self, SupportsIndex

from sympy import Basic, Expr, Symbol

from ..errors import InputError
from .binder import Binder, argument, as_part
from .spaces import MeasureSpace


class Proposition(Basic):
    def __new__(cls, *arguments: Basic | int) -> Self:
        return Basic.__new__(cls, *map(as_part, arguments))

    def __bool__(self) -> NoReturn:
        raise InputError(f"{self} is a statement to be proved, not a truth value")


class Relation(Proposition):
    lhs: Expr = argument(0)
    rhs: Expr = argument(1)


class Eq(Relation):
    symbol = "="


class Ge(Relation):
    symbol = ">="


class Gt(Relation):
    symbol = ">"


def Le(lhs: Expr | int, rhs: Expr | int) -> Ge:
    return Ge(rhs, lhs)


def Lt(lhs: Expr | int, rhs: Expr | int) -> Gt:
    return Gt(rhs, lhs)


class In(Proposition):
    """``In(term, space)``."""

    term: Expr = argument(0)
    space: MeasureSpace = argument(1)


class Quantifier(Binder, Proposition):
    """Written (var, space, body), and stored like every binder as (body, var, space)."""

    space: MeasureSpace = argument(2)

    def __new__(cls, var: Symbol, space: MeasureSpace, body: Proposition) -> Self:
        if not isinstance(space, MeasureSpace) or not isinstance(body, Proposition):
            raise InputError(f"{cls.__name__} takes a variable, a space and a proposition")
        return cls._bind(body, var, space)

    @classmethod
    def _bind(cls, body: Basic, var: Symbol, *outside: Basic) -> Self:
        # Counting measure has no null set but the empty one.
        kind: Any = ForAll if outside[0].is_counting else cls
        return super(Quantifier, kind)._bind(body, var, *outside)

    @property
    def func(self) -> Callable[..., Proposition]:
        return self._bind

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[type, tuple[Basic, ...]]:
        return type(self), (self.var, self.space, self.body)


class ForAll(Quantifier):
    """The body holds at every point of the space."""


class AlmostAll(Quantifier):
    """The body holds off a null set of the space."""


class Splits(Proposition):
    """``Splits(whole, iterated)``: how one space is made of fibres.

    ``iterated`` is ``Int(Int(point, b, B), a, A)``, used as a frame only. It says that (a, b) -> point is a
    measure-preserving bijection onto ``whole``. B may depend on a.
    """

    whole: MeasureSpace = argument(0)
    frame: Expr = argument(1)


class SideCondition(Proposition):
    """What a kernel rule may record as a hypothesis."""

    term: Expr = argument(0)


class Positive(SideCondition):
    pass


class NonNegative(SideCondition):
    pass


class NonZero(SideCondition):
    pass


class Integrable(SideCondition):
    """The integral has a value: its body has one almost everywhere, and converges absolutely."""


class Smooth(SideCondition):
    """The derivative or limit exists and is finite."""


class Dominated(SideCondition):
    """Of ``Deriv(Int(f, x, X), t, ...)``: there are one null set and one integrable function of x such that, off that
    set, f has a two-sided derivative at every t near the point, bounded by that function. For a one-sided derivative,
    near means on that side, and the point itself needs the derivative from that side only."""
