"""The terms that sympy lacks: integrals over any space, derivatives, limits, coordinates and notation."""

from typing import Self

from sympy import Basic, Expr, Symbol, sympify
from sympy.core.symbol import Str

from ..errors import InputError
from .binder import Binder, argument, arguments_from, free
from .spaces import Axis, BothSides, Direction, MeasureSpace


class _Inert(Expr):
    """A node that sympy's calculus treats as opaque: only a kernel rule goes inside."""

    is_commutative = True
    is_number = False

    def _eval_derivative(self, symbol: Symbol) -> Expr | None:
        return None if symbol in free(self) else sympify(0)

    def _eval_evalf(self, precision: int) -> None:
        return None


class Int(Binder, _Inert):
    """The Lebesgue integral, or sum, of ``body`` over ``space``. It has a value only if it converges absolutely."""

    space: MeasureSpace = argument(2)

    def __new__(cls, body: Expr | int, var: Symbol, space: MeasureSpace) -> "Int":
        if not isinstance(space, MeasureSpace):
            raise InputError(f"an integral needs a space, not {space}")
        return cls._bind(body, var, space)


class _Local(Binder, _Inert):
    """Depends on ``body`` only as ``var`` nears ``point`` along ``direction``."""

    direction: Direction = argument(2)
    point: Expr = argument(3)

    def __new__(
        cls, body: Expr | int, var: Symbol, direction: Direction = BothSides, point: Expr | int | None = None
    ) -> Self:
        if not isinstance(direction, Direction):
            raise InputError(f"{cls.__name__} needs a direction, not {direction}")
        return cls._bind(body, var, direction, var if point is None else point)


class Deriv(_Local):
    """The derivative of ``body`` in ``var``, at ``point`` (by default, at ``var`` itself)."""


class Lim(_Local):
    """The finite limit of ``body`` as ``var`` tends to ``point``, which may be infinite."""


def Partial(body: Expr | int, var: Symbol, index: Expr | int, dimension: Expr | int) -> Deriv:
    """The derivative along one coordinate of R^dimension."""
    return Deriv(body, var, Axis(index, dimension))


class _Pair(_Inert):
    def __new__(cls, first: Expr | int, second: Expr | int) -> Self:
        return Expr.__new__(cls, sympify(first, strict=True), sympify(second, strict=True))


class Coord(_Pair):
    """Coordinate i of a point x of R^d: ``Coord(x, i)``."""


class Delta(_Pair):
    """1 if its two arguments are equal, else 0."""


class Named(_Inert):
    """Notation: shown by its templates, filled with ``shown``, and meaning ``body``. The kernel never sees it."""

    body: Expr = argument(2)
    shown: tuple[Basic, ...] = arguments_from(3)

    def __new__(cls, latex: str | Str, text: str | Str, body: Expr | int, *shown: Basic | int) -> "Named":
        templates = (Str(template) if isinstance(template, str) else template for template in (latex, text))
        return Expr.__new__(cls, *templates, *(sympify(part, strict=True) for part in (body, *shown)))

    @property
    def latex_template(self) -> str:
        """``#1``, ``#2``, ... stand for the shown arguments."""
        return self.args[0].name

    @property
    def text_template(self) -> str:
        return self.args[1].name
