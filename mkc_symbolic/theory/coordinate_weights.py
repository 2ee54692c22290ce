"""A diffusion on a box or orthant of a symbolic dimension, with the weight a(i, x) for coordinate i."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from sympy import log

from ..kernel import Theorem
from ..tactics.notation import everywhere, functions, notation
from ..tactics.scope import Scope
from ..terms import Between, Euclidean, ForAll, In, Indices, Integrable, Ray, Smooth
from .divergence_theorem import Field, WholeSpace
from .generator import X, p, q, x
from .lemma5_diffusion import DiffusionLemmas, a, b, dimension
from .lines import Lines

i = WholeSpace.index


@dataclass(frozen=True)
class Subregion(WholeSpace):
    """A part X of R^d, with a measure of its own. Derivatives are those of R^d, at the points of X."""

    @property
    def binders(self) -> tuple[Any, ...]:
        return self.point, X

    @property
    def inside(self) -> list[Any]:
        return [ForAll(self.point, X, In(self.point, Euclidean(self.dimension)))]

    def has_slopes(self, term: Any) -> Any:
        """That a term, which may hold the index i, has the partial derivatives that a divergence takes."""
        return self.along(i, Smooth(self.d(term, i)))


@dataclass(frozen=True)
class Sides(Subregion):
    """The product of d intervals. ``side`` is that of coordinate i."""

    side: Between

    @property
    def lines(self) -> Lines:
        return Lines((i, Indices(self.dimension)), self.side)

    def flux_hypotheses(self, flux: Field) -> list[Any]:
        return self.lines.flux_hypotheses(self.d(flux(i), i))

    def flux_premises(self, flux: Field) -> list[Any]:
        return self.lines.flux_premises(flux(i), self.d(flux(i), i))

    def divergence_vanishes(self, s: Scope, flux: Field) -> list[Theorem]:
        return [self.lines.total_vanishes(s, flux(i), self.d(flux(i), i))]


def _component(latex: str, text: str, field: Field, index: Any) -> Any:
    return notation(f"{latex}_{{#1}}(#2)", f"{text}_#1(#2)", lambda index, _: field(index))(index, x)


@dataclass(frozen=True)
class DiffusionInSubregion(DiffusionLemmas):
    """Nothing is asked of p, q or a off X. So a second derivative is never multiplied out, but is said to exist."""

    region: Subregion

    def current(self, f: Any) -> Field:
        return lambda index: _component(f"J^{f}", f"J{f}", DiffusionLemmas.current(self, f), index)

    def entropy_flux(self, i: Any) -> Any:
        return _component("H", "H", super().entropy_flux, i)

    def score_flux(self, i: Any) -> Any:
        return _component("F", "F", super().score_flux, i)

    def _differentiable(self, *others: Any) -> list[Any]:
        region, ((_, weight),) = self.region, self.row(i)
        first = [region.along(i, Smooth(region.d(term, i))) for term in (p(x), q(x), weight)]
        return [region.inside, [everywhere(one, x, X) for one in (*first, *map(region.has_slopes, others))]]

    @property
    def regular(self) -> list[Any]:
        ((_, weight),) = self.row(i)
        return self._differentiable(self.drift(i), *(self.region.d(weight * f(x), i) for f in (p, q)))

    @cached_property
    def by_parts_setting(self) -> list[Any]:
        return [
            self.flow.positive,
            self._differentiable(self.region.d(log(q(x)), i)),
            Integrable(self.constant),
            Integrable(self.fisher),
            self.region.flux_hypotheses(self.score_flux),
        ]


@cache
def with_sides(side: Between) -> DiffusionInSubregion:
    """With arbitrary functions a(i, x) and b(i, x). The ends of ``side`` may hold the index i."""
    place = " on an orthant" if side == Ray else " on a box"
    return DiffusionInSubregion(Sides(x, dimension, side), lambda i: [(i, a(i, x))], lambda i: b(i, x), place)


lower, upper = functions("l r")
on_orthant, on_bounded_box = with_sides(Ray), with_sides(Between(lower(i), upper(i)))
