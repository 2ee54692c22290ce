"""Where a formula may fail to be smooth: on the zeros of its gaps."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import sympy as sp
from sympy.core.function import AppliedUndef
from sympy.functions.special.bessel import BesselBase

_SMOOTH = (
    *(sp.exp, sp.sin, sp.cos, sp.sinc, sp.sinh, sp.cosh, sp.tanh, sp.sech, sp.atan, sp.asinh),
    *(sp.erf, sp.erfc, sp.erfi, sp.Si, sp.airyai, sp.airybi, sp.Piecewise, sp.KroneckerDelta, AppliedUndef),
)
_AT_ZERO = sp.log, sp.acot, sp.coth, sp.csch, sp.acsch, sp.Ei, sp.Ci
_AT_ONE = sp.asin, sp.acos, sp.atanh, sp.acosh, sp.acoth, sp.asec, sp.acsc, sp.erfinv, sp.elliptic_k, sp.elliptic_e
_LAST_AT_ZERO = BesselBase, sp.expint, sp.uppergamma, sp.lowergamma


class Gap(NamedTuple):
    term: sp.Expr
    is_switch: bool  # the formula has one branch on each side; otherwise it has a pole or a branch point there


def gaps_of(formula: sp.Basic) -> list[Gap]:
    found = (
        gap for node in sp.ordered(formula.atoms(sp.Function, sp.Pow, sp.Rel, sp.Max, sp.Min)) for gap in _of(node)
    )
    signed = (Gap(-term if term.could_extract_minus_sign() else term, is_switch) for term, is_switch in found)
    return [gap for gap in dict.fromkeys(signed) if not gap.term.is_number]


def unknown_functions(formula: sp.Basic) -> list[sp.Function]:
    """The calls of whose smoothness nothing is known here."""
    return [
        call for call in sp.ordered(formula.atoms(sp.Function)) if not isinstance(call, _SMOOTH) and not any(_of(call))
    ]


def _of(node: sp.Basic) -> Iterator[Gap]:
    first, last = node.args[0], node.args[-1]
    if isinstance(node, sp.Abs | sp.sign | sp.Heaviside | sp.atan2):
        yield Gap(first, True)
    elif isinstance(node, sp.Rel | sp.Max | sp.Min):
        yield from (Gap(a - b, True) for a, b in combinations(node.args, 2) if not (a - b).has(sp.oo, -sp.oo))
    elif isinstance(node, sp.floor | sp.ceiling | sp.frac | sp.Mod):
        yield Gap(sp.sin(sp.pi * (first / last if isinstance(node, sp.Mod) else first)), True)
    elif isinstance(node, _AT_ZERO) or (node.is_Pow and not (last.is_integer and last.is_nonnegative)):
        yield from (Gap(one, False) for one in sp.Mul.make_args(first) if not isinstance(one, sp.Abs))
    elif isinstance(node, _AT_ONE):
        yield from (Gap(last - end, False) for end in (1, -1))
    elif isinstance(node, _LAST_AT_ZERO):
        yield Gap(last, False)
    elif isinstance(node, sp.tan | sp.sec | sp.cot | sp.csc):
        yield Gap(sp.cos(first) if isinstance(node, sp.tan | sp.sec) else sp.sin(first), False)
    elif isinstance(node, sp.gamma | sp.loggamma | sp.polygamma | sp.factorial | sp.beta):
        for argument in node.args if isinstance(node, sp.beta) else [last + int(isinstance(node, sp.factorial))]:
            yield Gap(argument, False)  # the first pole that the argument meets on its way down
