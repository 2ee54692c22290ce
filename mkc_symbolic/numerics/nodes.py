"""The nodes that keep sympy from spoiling a value, and what the machine asks about any term."""

from functools import lru_cache

import sympy as sp
from sympy.printing.printer import Printer

from ..terms import Binder
from .wording import text


class Boxed(sp.AtomicExpr):
    """A constant that sympy cannot look into."""

    is_commutative = True
    is_number = False
    value: sp.Expr

    def __new__(cls, value: sp.Expr) -> "Boxed":
        boxed = super().__new__(cls)
        boxed.value = value
        return boxed

    def __getnewargs__(self) -> tuple[sp.Expr]:
        return (self.value,)

    def _hashable_content(self) -> tuple[sp.Expr, ...]:
        return (self.value,)

    def _eval_derivative(self, symbol: sp.Symbol) -> sp.Expr:
        return sp.S.Zero

    def _sympystr(self, printer: Printer) -> str:
        return text(self.value) if self.value.is_Integer else f"({text(self.value)})"


class Tail(sp.Function):
    """erfc, kept from sympy's erfc(-z) = 2 - erfc(z), in which every digit of a far tail cancels."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        return -2 * sp.exp(-(self.args[0] ** 2)) / sp.sqrt(sp.pi)

    def _eval_is_positive(self) -> bool:
        return True


def plain(term: sp.Expr) -> sp.Expr:
    """What a boxed constant holds; any other term itself."""
    return term.value if isinstance(term, Boxed) else term


@lru_cache(maxsize=1 << 15)
def holds(expr: sp.Basic, kinds: type | tuple[type, ...]) -> bool:
    """Whether a node of one of these types occurs in the term."""
    return isinstance(expr, kinds) or any(holds(arg, kinds) for arg in expr.args)


def yields_to_zero(factor: sp.Expr) -> bool:
    """Whether a zero cofactor makes the product zero even where this factor has no value, as in 0*log(0)."""
    return holds(factor, (sp.log, Binder)) and not (factor.is_Pow and factor.exp.is_negative)
