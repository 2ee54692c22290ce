"""The notation in which statements are written. All of it unfolds before the kernel sees it."""

from collections.abc import Callable, Sequence
from typing import overload

import sympy as sp

from ..terms import Eq, ForAll, Int, MeasureSpace, Named, NonNegative, Positive, Proposition, variable

_KL = r"\mathrm{KL}\left(#1 \,\|\, #2\right)", "KL(#1 ‖ #2)"
_MEAN = r"\mathbb{E}_{#1}\left[#2\right]", "E_{#1}[#2]"
_ENTROPY = r"H\left(#1\right)", "H(#1)"


def is_standard(named: Named) -> bool:
    """Whether readers know the notation without a definition."""
    return (named.latex_template, named.text_template) in (_KL, _MEAN, _ENTROPY)


def laws_of(named: Named) -> list[Int]:
    """The total mass of each argument that such notation takes for a density."""
    count = {_KL: 2, _MEAN: 1, _ENTROPY: 1}.get((named.latex_template, named.text_template), 0)
    integral, binders = named.body.as_coeff_Mul()[1], []
    while count and isinstance(integral, Int):
        binders += [integral.var, integral.space]
        integral = integral.body
    return [iterated(law, *binders) for law in named.shown[:count] if binders]


def variables(names: str) -> list[sp.Symbol]:
    return [variable(name) for name in names.split()]


def sizes(names: str) -> list[sp.Symbol]:
    """Arbitrary whole numbers from 1 up: a dimension, or a number of cells."""
    return [sp.Symbol(name, integer=True, positive=True) for name in names.split()]


def functions(names: str) -> list[sp.FunctionClass]:
    """Arbitrary measurable real functions."""
    return [sp.Function(name, real=True) for name in names.split()]


def notation(latex: str, text: str, meaning: Callable[..., sp.Expr]) -> Callable[..., Named]:
    """An abbreviation. In the templates, #1, #2, ... stand for its arguments."""
    return lambda *arguments: Named(latex, text, meaning(*arguments), *arguments)


def iterated(body: sp.Expr, *binders: sp.Symbol | MeasureSpace) -> sp.Expr:
    """``iterated(f, x, X, y, Y)`` integrates over y first, and then over x."""
    return Int(iterated(body, *binders[2:]), *binders[:2]) if binders else body


@overload
def everywhere(statement: Proposition, *binders: sp.Symbol | MeasureSpace) -> Proposition: ...
@overload
def everywhere(statement: Sequence[object], *binders: sp.Symbol | MeasureSpace) -> list[Proposition]: ...
def everywhere(statement: object, *binders: sp.Symbol | MeasureSpace) -> object:
    """``everywhere(P, x, X, y, Y)``: for all x in X and all y in Y. A list of statements gives a list."""
    if isinstance(statement, list | tuple):
        return [everywhere(one, *binders) for one in statement]
    return ForAll(binders[0], binders[1], everywhere(statement, *binders[2:])) if binders else statement


def KL(p: sp.Expr, q: sp.Expr, *binders: sp.Symbol | MeasureSpace) -> Named:
    """``KL(p(x), q(x), x, X)``."""
    return Named(*_KL, iterated(p * sp.log(p / q), *binders), p, q)


def Mean(p: sp.Expr, f: sp.Expr, *binders: sp.Symbol | MeasureSpace) -> Named:
    """``Mean(p(x), f(x), x, X)``: the expectation of f under p."""
    return Named(*_MEAN, iterated(p * f, *binders), p, f)


def Entropy(p: sp.Expr, *binders: sp.Symbol | MeasureSpace) -> Named:
    return Named(*_ENTROPY, -iterated(p * sp.log(p), *binders), p)


def density(p: sp.Expr, *binders: sp.Symbol | MeasureSpace, positive: bool = False) -> list[Proposition]:
    """The hypotheses that p is a probability density: it may have zeros unless it is ``positive``."""
    return [everywhere((Positive if positive else NonNegative)(p), *binders), Eq(iterated(p, *binders), 1)]


def markov_kernel(
    T: sp.Expr, x: sp.Symbol, X: MeasureSpace, y: sp.Symbol, Y: MeasureSpace, positive: bool = False
) -> list[Proposition]:
    """The hypotheses that T is, for each x, a density in y."""
    return [ForAll(x, X, statement) for statement in density(T, y, Y, positive=positive)]
