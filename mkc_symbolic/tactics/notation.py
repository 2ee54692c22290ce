"""The notation in which statements are written. All of it unfolds before the kernel sees it."""

from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, TypeAlias, overload

import sympy as sp

from ..errors import InputError
from ..terms import Eq, ForAll, Int, MeasureSpace, Named, NonNegative, Positive, Proposition, variable
from .statements import as_hypotheses, as_statement

Term: TypeAlias = Any  # a term, or a bare function, which is taken at the variables that are bound

_KL = r"\mathrm{KL}\left(#1 \,\|\, #2\right)", "KL(#1 ‖ #2)"
_MEAN = r"\mathbb{E}_{#1}\left[#2\right]", "E_{#1}[#2]"
_ENTROPY = r"H\left(#1\right)", "H(#1)"


class Familiar(Named):
    """Notation that needs no definition."""


def is_standard(named: Named) -> bool:
    """Whether readers know the notation without a definition."""
    return isinstance(named, Familiar) or (named.latex_template, named.text_template) in (_KL, _MEAN, _ENTROPY)


def laws_of(named: Named) -> list[Int]:
    """The total mass of each argument that such notation takes for a density."""
    count = {_KL: 2, _MEAN: 1, _ENTROPY: 1}.get((named.latex_template, named.text_template), 0)
    integral, binders = named.body.as_coeff_Mul()[1], []
    while count and isinstance(integral, Int):
        binders += [integral.var, integral.space]
        integral = integral.body
    return [iterated(law, *binders) for law in named.shown[:count] if binders]


def _split(names: str) -> list[str]:
    return names.replace(",", " ").split()


def variables(names: str) -> list[sp.Symbol]:
    return [variable(name) for name in _split(names)]


def sizes(names: str) -> list[sp.Symbol]:
    """Arbitrary whole numbers from 1 up: a dimension, or a number of cells."""
    return [sp.Symbol(name, integer=True, positive=True) for name in _split(names)]


def functions(names: str) -> list[sp.FunctionClass]:
    """Arbitrary measurable real functions."""
    return [sp.Function(name, real=True) for name in _split(names)]


def notation(latex: str, text: str, meaning: Callable[..., sp.Expr]) -> Callable[..., Named]:
    """An abbreviation. In the templates, #1, #2, ... stand for its arguments."""
    return lambda *arguments: Named(latex, text, meaning(*arguments), *arguments)


def require_binders(name: str, binders: Sequence[object]) -> None:
    """They come in pairs: a variable, and then its space."""
    for one in binders:
        if isinstance(one, sp.Set):
            raise InputError(f"{name} needs a space, not sympy's {one}: write Line, Ray, Between(a, b) or Indices(n)")
    kinds = cycle((sp.Symbol, MeasureSpace))
    if len(binders) % 2 or not all(map(isinstance, binders, kinds)):
        written = ", ".join(map(str, binders)) or "nothing"
        raise InputError(f"{name} needs each variable followed by its space, as in x, X; it got {written}")


def applied(name: str, binders: Sequence[object], *written: Term) -> list[sp.Expr]:
    """The terms, in which a bare function stands for its value at the variables."""
    require_binders(name, binders)
    if not binders:
        raise InputError(f"{name} needs a variable and its space after its terms, as in x, X")
    terms = []
    for one in written:
        is_bare = callable(one) and (isinstance(one, sp.Lambda) or not isinstance(one, sp.Basic))
        terms.append(one(*binders[::2]) if is_bare else one)
        if not isinstance(terms[-1], sp.Expr | int):
            raise InputError(f"{name} needs a term such as p(x), not {one}; the variables and spaces come last")
    return [*map(sp.sympify, terms)]


def iterated(body: Term, *binders: sp.Symbol | MeasureSpace) -> sp.Expr:
    """``iterated(f, x, X, y, Y)`` integrates over y first, and then over x."""
    if not binders:
        return body
    (term,) = applied("an integral", binders, body)
    return Int(iterated(term, *binders[2:]), *binders[:2])


@overload
def everywhere(statement: Proposition, *binders: sp.Symbol | MeasureSpace) -> Proposition: ...
@overload
def everywhere(statement: Sequence[object], *binders: sp.Symbol | MeasureSpace) -> list[Proposition]: ...
def everywhere(statement: Any, *binders: sp.Symbol | MeasureSpace) -> object:
    """``everywhere(P, x, X, y, Y)``: for all x in X and all y in Y. A list of statements gives a list."""
    if isinstance(statement, list | tuple):
        return [everywhere(one, *binders) for one in statement]
    require_binders("everywhere", binders)
    if binders:
        return ForAll(binders[0], binders[1], everywhere(statement, *binders[2:]))
    is_sign = isinstance(statement, sp.Rel) and 0 in statement.args
    return next(as_hypotheses(statement)) if is_sign else as_statement(statement)


def KL(p: Term, q: Term, *binders: sp.Symbol | MeasureSpace) -> Named:
    """``KL(p(x), q(x), x, X)``."""
    p, q = applied("KL", binders, p, q)
    return Named(*_KL, iterated(p * sp.log(p / q), *binders), p, q)


def Mean(p: Term, f: Term, *binders: sp.Symbol | MeasureSpace) -> Named:
    """``Mean(p(x), f(x), x, X)``: the expectation of f under p."""
    p, f = applied("Mean", binders, p, f)
    return Named(*_MEAN, iterated(p * f, *binders), p, f)


def Entropy(p: Term, *binders: sp.Symbol | MeasureSpace) -> Named:
    (p,) = applied("Entropy", binders, p)
    return Named(*_ENTROPY, -iterated(p * sp.log(p), *binders), p)


def density(p: Term, *binders: sp.Symbol | MeasureSpace, positive: bool = False) -> list[Proposition]:
    """The hypotheses that p is a probability density: it may have zeros unless it is ``positive``."""
    (p,) = applied("density", binders, p)
    return [everywhere((Positive if positive else NonNegative)(p), *binders), Eq(iterated(p, *binders), 1)]


def markov_kernel(
    T: Term, x: sp.Symbol, X: MeasureSpace, y: sp.Symbol, Y: MeasureSpace, positive: bool = False
) -> list[Proposition]:
    """The hypotheses that T is, for each x, a density in y."""
    require_binders("markov_kernel", (x, X, y, Y))
    (T,) = applied("markov_kernel", (y, Y, x, X), T)
    return [ForAll(x, X, statement) for statement in density(T, y, Y, positive=positive)]
