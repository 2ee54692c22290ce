"""The nodes of a loss on its way to code. sympy leaves them alone, so a stable form stays stable."""

import sympy as sp

from ...terms import Binder, MeasureSpace, Steps


def bound_variable(name: str = "j") -> sp.Dummy:
    return sp.Dummy(name, real=True)


class Node(sp.Expr):
    is_commutative = True
    is_number = False

    def __new__(cls, *arguments: sp.Basic | int) -> sp.Basic:
        return sp.Expr.__new__(cls, *(sp.sympify(argument, strict=True) for argument in arguments))

    def _eval_evalf(self, precision: int) -> None:
        return None


class Coordinate(Node):
    """(vector, index), counted from 0."""


class Element(Node):
    """(array, *indices), counted from 0."""


class Position(sp.Symbol):
    """A free index, which takes ``size`` values from 0 along the ``axis``-th axis in front of the rows."""

    @staticmethod
    def of(shape: tuple[int, ...]) -> tuple["Position", ...]:
        return tuple(Position(f"at_{len(shape) - k}_{size}", real=True) for k, size in enumerate(shape))

    @property
    def axis(self) -> int:
        return int(self.name.split("_")[1])

    @property
    def size(self) -> int:
        return int(self.name.split("_")[2])

    @property
    def space(self) -> Steps:
        return Steps(0, self.size - 1)


class Subscript(sp.Dummy):
    """The index along an axis of an array program."""


class Pick(Node):
    """(index, *values): one of the values, counted from 0."""


class Holds(Node):
    """(condition): 1 where it holds, and else 0."""


def choice(condition: sp.Basic, value: sp.Expr, otherwise: sp.Expr) -> sp.Expr:
    """A Piecewise that sympy does not multiply out when it stands inside another's condition."""
    if condition in (sp.true, sp.false):
        return value if condition else otherwise
    return Pick(Holds(condition), otherwise, value)


def branches(expr: sp.Basic) -> list[tuple[sp.Expr, sp.Basic]]:
    """The values and conditions of a Piecewise or a choice; none for anything else."""
    if isinstance(expr, Pick) and isinstance(expr.args[0], Holds):
        return [(expr.args[2], expr.args[0].args[0]), (expr.args[1], sp.true)]
    return [tuple(pair) for pair in expr.args] if isinstance(expr, sp.Piecewise) else []


class Energy(Node):
    """(symbol of an undefined function, *arguments)."""


class Where(Node):
    """(condition, value, otherwise)."""


class Call(Node):
    """(name, *arguments): a function of the runtime."""

    @property
    def name(self) -> str:
        return self.args[0].name


def call(name: str, *arguments: sp.Basic | int) -> Call:
    return Call(sp.core.symbol.Str(name), *arguments)


class Total(Binder, Node):
    """The sum or integral of factor * exp(exponent), and itself such a pair.

    The body is (factor, exponent, whether the terms of a sum are smooth, *marks). The marks do not depend on the
    variable: they are the points where the formula has a kink or may have a narrow peak.
    """

    def __new__(cls, body: sp.Basic, var: sp.Symbol, space: MeasureSpace) -> sp.Basic:
        return cls._bind(body, var, space)

    @property
    def space(self) -> MeasureSpace:
        return self.args[2]


class Part(Node):
    """(total, 0) is its factor, and (total, 1) its exponent."""


class StandardNormal(MeasureSpace):
    """Vectors of the given length, with the standard normal law."""

    lo, hi = -sp.oo, sp.oo  # of each coordinate
