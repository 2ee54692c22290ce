"""A diffusion on the sphere or the simplex, for a symbolic d, written with the derivatives of R^d.

The metric is a(x) G, with G = I − xxᵀ or diag(x) − xxᵀ. Each G is a sum over pairs (i, j) of the square of one
direction: the rotation of their plane, or the edge e_i − e_j. Integration by parts runs along those directions.
A vector y of R^d stands for the tangent vector G y, so the drift is G b. For i = j the flux is 0, and any lines serve.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sympy import S, pi

from .. import kernel
from ..kernel import Theorem
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import everywhere, functions, iterated, notation
from ..tactics.scope import Scope
from ..terms import Between, Coord, Eq, ForAll, Indices, Int, NonNegative, Positive, Smooth, variable
from .coordinate_weights import DiffusionInSubregion, Subregion, i
from .divergence_theorem import Field, fix_almost_every
from .generator import X, p, x
from .lemma5_diffusion import a, b, dimension
from .lines import Lines, u

j = variable("j")
y, h, k, length = functions("y h k r")
entries = Indices(dimension)


def entry(index: Any) -> Any:
    return Coord(x, index)


def any_field(index: Any) -> Any:
    return y(index, x)


@dataclass(frozen=True)
class LevelSet(Subregion, ABC):
    """The points with Σ x_i n_i = 1 for the normal n. There G = diag(x / n) − xxᵀ."""

    @abstractmethod
    def normal(self, i: Any) -> Any: ...

    @abstractmethod
    def bend(self, i: Any) -> Any:
        """The divergence of column i of G, on the surface."""

    @abstractmethod
    def across(self, field: Field) -> Any:
        """The part of G y in the direction of the pair (i, j)."""

    @abstractmethod
    def slope(self, term: Any) -> Any:
        """The derivative in that direction."""

    @property
    @abstractmethod
    def side(self) -> Between: ...

    def diagonal(self, i: Any) -> Any:
        return entry(i) / self.normal(i)

    @property
    def level(self) -> Any:
        return self.total(lambda i: entry(i) * self.normal(i))

    @property
    def inside(self) -> list[Any]:
        return [*super().inside, ForAll(x, X, Eq(self.level, 1))]

    @property
    def lines(self) -> Lines:
        return Lines((i, entries, j, entries), self.side)

    def has_slopes(self, term: Any) -> Any:
        return everywhere(Smooth(self.d(term, j)), *self.lines.over)

    def radial(self, field: Field) -> Any:
        return self.total(lambda i: entry(i) * field(i))

    def square(self, field: Field) -> Any:
        """yᵀ G y."""
        return self.total(lambda i: self.diagonal(i) * field(i) ** 2) - self.radial(field) ** 2

    def divergence(self, field: Field) -> Any:
        """That of G y on the surface: the trace of G ∇y, and a term for the change in G."""
        outwards = Int(entry(j) * self.d(field(i), j), j, entries)
        return self.total(
            lambda i: self.diagonal(i) * self.d(field(i), i) - entry(i) * outwards + self.bend(i) * field(i)
        )

    def flux_hypotheses(self, flux: Field) -> list[Any]:
        return self.lines.flux_hypotheses(self.slope(self.across(flux)))

    def flux_premises(self, flux: Field) -> list[Any]:
        return self.lines.flux_premises(self.across(flux), self.slope(self.across(flux)))

    def divergence_vanishes(self, s: Scope, flux: Field) -> list[Theorem]:
        return [s.use(self.divergence_theorem, {any_field(i): flux(i)})]

    @cached_property
    def pairs_add_up(self) -> Lemma:
        over_pairs = iterated(self.slope(self.across(any_field)), *self.lines.over)
        statement = Eq(self.divergence(any_field), over_pairs / 2)

        @lemma(
            "The divergence is a sum of derivatives, one for each pair of entries",
            ForAll(x, X, statement),
            given=[self.inside, ForAll(x, X, self.has_slopes(any_field(i)))],
        )
        def proof(s: Scope) -> Theorem:
            point = s.every(x, X)
            turned = point.swap(self.radial(lambda i: Int(entry(j) * self.d(any_field(j), i), j, entries)))
            return point.close(point.have(statement, by=turned, why="the product rule, and the surface's equation"))

        return proof

    @cached_property
    def divergence_theorem(self) -> Lemma:
        outflow, flux = Int(self.divergence(any_field), x, X), self.across(any_field)

        @lemma(
            "The divergence theorem",
            Eq(outflow, 0),
            given=[self.pairs_add_up.hypotheses, self.flux_hypotheses(any_field)],
            premises=self.flux_premises(any_field),
        )
        def proof(s: Scope) -> Theorem:
            nothing = self.lines.total_vanishes(s, flux, self.slope(flux))
            by_pairs = s.accept(kernel.linear(s.use(self.pairs_add_up), [(S.Half, nothing.conclusion.lhs)]))
            why = "on each line, a derivative adds up to the difference between the ends"
            return s.accept(kernel.algebra(s.goal, [(1, by_pairs), (S.Half, nothing)]), why)

        return proof


class OnSphere(LevelSet):
    """A line is a circle on which entries i and j turn, and v is the angle."""

    side = Between(-pi, pi)

    def normal(self, i: Any) -> Any:
        return entry(i)

    def bend(self, i: Any) -> Any:
        return (1 - self.dimension) * entry(i)

    def across(self, field: Field) -> Any:
        return entry(i) * field(j) - entry(j) * field(i)

    def slope(self, term: Any) -> Any:
        return entry(i) * self.d(term, j) - entry(j) * self.d(term, i)


class OnSimplex(LevelSet):
    """A line is a segment on which entry i is v and entry j is r − v, so it ends on two faces."""

    side = Between(0, length(i, j, u))

    @property
    def inside(self) -> list[Any]:
        return [*super().inside, everywhere(Positive(entry(i)), x, X, i, entries)]

    def normal(self, i: Any) -> Any:
        return S.One

    def bend(self, i: Any) -> Any:
        return 1 - self.dimension * entry(i)

    def across(self, field: Field) -> Any:
        return entry(i) * entry(j) * (field(i) - field(j))

    def slope(self, term: Any) -> Any:
        return self.d(term, i) - self.d(term, j)


@dataclass(frozen=True)
class DiffusionOnSurface(DiffusionInSubregion):
    region: LevelSet

    def divergence(self, flux: Field) -> Any:
        return self.region.divergence(flux)

    def square(self, field: Field) -> Any:
        return a(x) * self.region.square(field)

    @property
    def semidefinite(self) -> list[Any]:
        return [ForAll(x, X, NonNegative(a(x)))]

    def _square_is_nonnegative(self, s: Scope) -> list[Scope]:
        scopes, region = fix_almost_every(s, x, X), self.region
        point, centre = scopes[-1], region.radial(self.gap)
        spread = region.total(lambda i: region.diagonal(i) * (self.gap(i) - region.normal(i) * centre) ** 2)
        sign = point.have(NonNegative(p(x) * self.square(self.gap)), by=(p(x) * a(x), NonNegative(spread)))
        point.integrate(sign)
        return scopes

    @cached_property
    def any_extension(self) -> Lemma:
        """The scores of two extensions differ by a normal vector, and by one that is 0 on the surface."""
        region = self.region

        def changed(index: Any) -> Any:
            level = Int(entry(j) * region.normal(j), j, entries)
            return any_field(index) + h(x) * region.normal(index) + (level - 1) * k(index, x)

        def loss(score: Field) -> Any:
            return self.square(score) + 2 * self.divergence(self.weighted(score))

        def other(index: Any) -> Any:
            return notation(r"\tilde y_{#1}(#2)", "ỹ_#1(#2)", lambda index, _: changed(index))(index, x)

        smooth = [region.along(i, Smooth(region.d(f(x), i))) for f in (a, h)]
        smooth += [region.has_slopes(f(i, x)) for f in (y, k)]
        same = Eq(loss(other), loss(any_field))

        @lemma(
            "The loss is the same for each extension of the model",
            ForAll(x, X, same),
            given=[region.inside, [ForAll(x, X, one) for one in smooth]],
        )
        def proof(s: Scope) -> Theorem:
            point = s.every(x, X)
            return point.close(point.have(same, why="G sends the normal to 0"))

        return proof


def _diffusion(surface: LevelSet, name: str) -> DiffusionOnSurface:
    return DiffusionOnSurface(surface, lambda i: [(i, a(x))], lambda i: b(i, x), f" on the {name}")


on_sphere = _diffusion(OnSphere(x, dimension), "sphere")
on_simplex = _diffusion(OnSimplex(x, dimension), "simplex")
