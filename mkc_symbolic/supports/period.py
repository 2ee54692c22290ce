"""A formula on a periodic support is read on one turn, and repeats from there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import sympy as sp
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from ..terms import Binder

if TYPE_CHECKING:
    from numpy.typing import NDArray

Numbers: TypeAlias = "NDArray[Any]"


@dataclass(frozen=True)
class Period:
    """The turn from the number ``lo`` to the number ``hi``. These two are one point, the seam."""

    lo: sp.Expr
    hi: sp.Expr

    @property
    def length(self) -> sp.Expr:
        return self.hi - self.lo

    @property
    def length_text(self) -> str:
        return _in_prose(self.length)

    @property
    def seam_text(self) -> str:
        return "±" * (self.lo == -self.hi) + _in_prose(self.hi)

    def phase(self, value: sp.Expr) -> sp.Expr:
        """The value in radians."""
        return 2 * sp.pi / self.length * value

    def vanishing_at(self, var: sp.Expr, point: sp.Expr) -> sp.Expr:
        """A smooth periodic term that is 0 at the point, and positive on the rest of the turn."""
        return 1 - sp.cos(self.phase(var - point))

    def winding(self, value: sp.Expr) -> sp.Expr:
        """How far past ``lo`` the value lies, in turns."""
        return value / self.length - self.lo / self.length

    def wrap(self, value: sp.Expr) -> sp.Expr:
        """The same point in [lo, hi). sympy's Mod is not used, since it simplifies wrongly when nested."""
        return value - self.length * sp.floor(self.winding(value), evaluate=False)

    def wrap_numbers(self, values: Numbers) -> Numbers:
        """The same points in [lo, hi]. Those that lie there already keep every bit."""
        lo, hi = float(self.lo), float(self.hi)
        wrapped, outside = values.astype(float), (values < lo) | (values > hi)
        wrapped[outside] = (values[outside] - lo) % (hi - lo) + lo
        return wrapped

    def unreduced(self, value: sp.Expr) -> sp.Expr:
        """The same point, without the Mod that keeps it on one turn."""
        terms = sp.Add.make_args(value)
        return sp.Add(
            *(one.args[0] if isinstance(one, sp.Mod) and one.args[1] == self.length else one for one in terms)
        )

    def turns(self, term: sp.Expr, var: sp.Expr, unit: sp.Expr) -> sp.Expr | None:
        """The whole number of units that a term gains in one turn of ``var``, if there is one."""
        count = sp.expand_mul((term.xreplace({var: var + self.length}) - term) / unit)
        count = sp.expand_mul(count.replace(sp.floor, _with_whole_part_outside))
        return count if count.is_integer and not count.has(var) else None


def _in_prose(number: sp.Expr) -> str:
    return str(number).replace("*pi", "π").replace("pi", "π")


def _with_whole_part_outside(argument: sp.Expr) -> sp.Expr:
    whole = sp.floor(argument.as_coeff_Add()[0])
    return whole + sp.floor(argument - whole)


def repeated(term: sp.Basic, periods: Mapping[sp.Expr, Period]) -> sp.Basic:
    """The periodic extension: the term with each of these variables wrapped, wherever a turn would change its value.

    Derivatives of an undefined function stay as they are: a diffusion needs that function to be periodic.
    """

    def walk(node: sp.Basic, loose: set[sp.Expr]) -> sp.Basic:
        if node in loose:
            return periods[node].wrap(node)
        if not loose or not node.args or isinstance(node, sp.Derivative | sp.Subs):
            return node
        if node.is_Add and node.has(sp.floor):  # it may have been wrapped already
            loose = {var for var in loose if node.has(var) and periods[var].turns(node, var, sp.S.One) != 0}
        if isinstance(node, TrigonometricFunction):
            loose = {var for var in loose if node.has(var) and periods[var].turns(node.args[0], var, 2 * sp.pi) is None}
        inside = loose - {node.var} if isinstance(node, Binder) else loose
        parts = [walk(part, inside if n < 2 else loose) for n, part in enumerate(node.args)]
        return node if parts == list(node.args) else node.func(*parts)

    return walk(term, set(periods))
