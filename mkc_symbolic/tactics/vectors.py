"""Notation for ℝ^d. A vector is its entry at one index, so vectors add and scale as terms do."""

from dataclasses import dataclass

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from ..errors import InputError
from ..terms import Coord, Euclidean, Indices, Int, Named, Partial, Steps, free, is_variable, unfold, variable
from ..terms.printing.printers import Style
from ..terms.printing.templates import form
from .notation import Familiar

_LAST = variable("\0")  # notation that shows a symbol which it does not hold is printed last in a product


class _Indexed(Familiar):
    """Its first shown argument is the index."""

    @property
    def precedence(self) -> int:
        return int(PRECEDENCE["Mul" if _LAST in self.shown else "Atom"])


@form.register
def _(named: _Indexed, style: Style) -> str:
    index, *parts = named.shown
    if index in style.renamed and index in free(unfold(named)):  # a sum or a quantifier speaks of each entry
        return style._print(named.body)
    before = style.renamed, style.hidden
    style.renamed, style.hidden = {old: new for old, new in style.renamed.items() if old != index}, frozenset()
    printed = [style._print(part) for part in parts if part != _LAST]
    style.renamed, style.hidden = before
    return style.fill(named.latex_template, named.text_template, *printed)


@dataclass(frozen=True)
class Vectors:
    """``Vectors(d, i)``: the vectors of ℝ^d, each written by its entry at the index i."""

    dimension: sp.Expr | int
    index: sp.Symbol

    def __post_init__(self) -> None:
        size = sp.sympify(self.dimension)
        if not (size.is_integer and size.is_positive and isinstance(self.index, sp.Symbol) and is_variable(self.index)):
            raise InputError('Vectors takes a dimension, as from sizes("d"), and an index, as from variables("i")')

    @property
    def space(self) -> Euclidean:
        return Euclidean(self.dimension)

    @property
    def axes(self) -> Steps:
        return Indices(self.dimension)

    def vector(self, name: sp.Symbol | sp.FunctionClass, *arguments: sp.Expr) -> Named:
        """``vector(x)`` is a point as a vector. ``vector(f, x)`` is the field whose entries are f(i, x)."""
        if isinstance(name, sp.FunctionClass):
            return self._named(
                "#1", "#1", name(self.index, *arguments), name(*arguments) if arguments else variable(name.name)
            )
        self._require_numbers("vector", name)
        if arguments or name.is_Add or name.is_Mul:
            raise InputError(
                "vector takes one point, or a function and its arguments; write vector(x) - vector(y) for x - y"
            )
        return self._named("#1", "#1", Coord(name, self.index), name)

    def gradient(self, f: sp.Expr, x: sp.Symbol) -> Named:
        self._require_numbers("gradient", f, x)
        return self._operator(r"\nabla_{#2}", "∇_#2", self._partial(f, x), f, x)

    def divergence(self, field: sp.Expr, x: sp.Symbol) -> Named:
        self._require_vectors("divergence", field)
        return self._operator(r"\nabla_{#2} \cdot", "∇_#2 ·", self._total(self._partial(field, x)), field, x)

    def laplacian(self, f: sp.Expr, x: sp.Symbol) -> Named:
        self._require_numbers("laplacian", f, x)
        return self._operator(r"\Delta_{#2}", "Δ_#2", self._total(self._partial(self._partial(f, x), x)), f, x)

    def dot(self, u: sp.Expr, v: sp.Expr) -> Named:
        self._require_vectors("dot", u, v)
        return self._named(r"\left\langle #1,\, #2\right\rangle", "⟨#1, #2⟩", self._total(u * v), u, v)

    def squared_norm(self, v: sp.Expr) -> Named:
        self._require_vectors("squared_norm", v)
        return self._named(r"\left\|#1\right\|^2", "‖#1‖²", self._total(v**2), v)

    def normal(self, y: sp.Symbol, mean: sp.Expr, variance: sp.Expr | int) -> Named:
        """The Gaussian density at y. Its mean is a point or a vector, and its covariance a multiple of the identity."""
        self._require_numbers("normal", y, variance)
        centre = mean if mean == 0 or self._is_vector(mean) else self.vector(mean)
        bell = sp.exp(-self.squared_norm(self.vector(y) - centre) / (2 * variance))
        body = bell / (2 * sp.pi * variance) ** (sp.S(self.dimension) / 2)
        return Named(r"\mathcal{N}(#1;\, #2,\, #3\,I)", "N(#1; #2, #3·I)", body, y, mean, variance)

    def _partial(self, f: sp.Expr, x: sp.Symbol) -> sp.Expr:
        return Partial(f, x, self.index, self.dimension)

    def _total(self, entry: sp.Expr) -> Int:
        return Int(entry, self.index, self.axes)

    def _named(self, latex: str, text: str, body: sp.Expr, *shown: sp.Expr) -> Named:
        return _Indexed(latex, text, body, self.index, *shown)

    def _operator(self, latex: str, text: str, body: sp.Expr, f: sp.Expr, x: sp.Symbol) -> Named:
        is_open = sp.S(f).is_Add or sp.S(f).is_Mul or sp.S(f).is_Pow
        operand = (r"\left(#1\right)", "(#1)") if is_open else ("#1", "#1")
        return self._named(f"{latex} {operand[0]}", f"{text} {operand[1]}", body, f, x, _LAST)

    def _is_vector(self, term: sp.Expr | int) -> bool:
        return self.index in free(unfold(sp.S(term)))

    def _require_numbers(self, name: str, *terms: sp.Expr | int) -> None:
        for term in terms:
            if not isinstance(term, sp.Expr | int) or self._is_vector(term):
                raise InputError(
                    f"{name} needs a term that is free of the index {self.index}, such as f(x), not {term}"
                )

    def _require_vectors(self, name: str, *terms: sp.Expr) -> None:
        for term in terms:
            if not isinstance(term, sp.Expr) or not all(map(self._is_vector, sp.Add.make_args(term))):
                raise InputError(f"{name} needs a vector, and {term} is none: make one with .vector or .gradient")
