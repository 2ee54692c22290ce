"""Vectors whose entries all range over one support."""

from collections.abc import Sequence

import sympy as sp
from sympy.printing.printer import Printer

from ..errors import InputError
from ..inputs import expression
from ..numerics.wording import text
from ..terms import Euclidean, Line
from .period import Numbers
from .reading import as_support, read_support
from .support import Chart, Edge, Scalar, Support


class Power(sp.Basic, Support):
    """The support of an ``IndexedBase`` of ``length`` coordinates, each of which ranges over ``support``."""

    is_product = True

    def __new__(cls, support: object, length: object) -> "Power":
        entry, count = read_support(support), expression(length, "the length of a Power")
        if as_support(entry).shape:
            raise InputError(f"a Power of a {type(entry).__name__} is not supported: use one index")
        if count.is_integer is False or count.is_positive is False:
            raise InputError(f"the length of a Power must be a positive integer, not {text(count)}")
        return super().__new__(cls, entry, count)

    @property
    def support(self) -> sp.Basic:
        return self.args[0]

    @property
    def length(self) -> sp.Expr:
        return self.args[1]

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return (self.length,)

    @property
    def entry(self) -> Scalar:
        return as_support(self.support).entry

    @property
    def space(self) -> Euclidean:
        if self.entry.space != Line:
            raise InputError(f"there is no held integral over {text(self)}: give its length a value")
        return Euclidean(self.length)

    @property
    def measure(self) -> str:
        return f"{self.entry.measure} in {text(self.length)} dimensions"

    @property
    def edges(self) -> tuple[Edge, ...]:
        return self.entry.edges

    def chart(self, entries: Sequence[sp.Expr]) -> Chart:
        return self.entry.chart(entries)

    def as_points(self, values: Numbers) -> Numbers:
        return self.entry.as_points(values)

    def first_stray(self, values: Numbers) -> None:
        return None

    def doubts(self, name: str, values: Numbers) -> list[str]:
        return self.entry.doubts(name, values)

    def _sympystr(self, printer: Printer) -> str:
        return f"Power({text(self.support)}, {text(self.length)})"

    def _latex(self, printer: Printer) -> str:
        return rf"\left({printer._print(self.support)}\right)^{{{printer._print(self.length)}}}"
