"""Where a diffusion lives, and the divergence theorem there: a box, or R^d for a symbolic d."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from sympy import Add, S, Symbol

from .. import kernel
from ..kernel import Theorem
from ..kernel.definedness import inhabited
from ..tactics.notation import everywhere, iterated
from ..tactics.scope import Scope
from ..terms import (
    Axis,
    Deriv,
    Dominated,
    Eq,
    Euclidean,
    ForAll,
    FromLeft,
    FromRight,
    In,
    Indices,
    Int,
    Integrable,
    Lim,
    Partial,
    unfold,
    variable,
)

Field = Callable[[Any], Any]  # a vector, as the map from an index to a component


def fix_almost_every(s: Scope, *binders: Any) -> list[Scope]:
    """The scope, and one more under each binder in turn."""
    return [s, *fix_almost_every(s.almost_every(*binders[:2]), *binders[2:])] if binders else [s]


@dataclass(frozen=True)
class Box:
    """A product of open intervals, ``(x1, X1, x2, X2, ...)``. A circle is an interval whose two ends are one point."""

    binders: tuple[Any, ...]

    @property
    def indices(self) -> range:
        return range(len(self.binders) // 2)

    def d(self, term: Any, i: int) -> Any:
        return Deriv(term, self.binders[2 * i])

    def total(self, field: Field) -> Any:
        return Add(*map(field, self.indices))

    def along(self, i: int, statement: Any) -> Any:
        return statement

    def _side(self, flux: Field, i: int) -> tuple[Any, ...]:
        """The earlier binders, coordinate i and its interval, and the flux along it summed over the later ones."""
        return self.binders[: 2 * i], *self.binders[2 * i : 2 * i + 2], iterated(flux(i), *self.binders[2 * i + 2 :])

    def flux_hypotheses(self, flux: Field) -> list[Any]:
        """The integrability and domination that the divergence theorem needs."""
        found = [Integrable(iterated(self.d(flux(i), i), *self.binders)) for i in self.indices]
        found += [one for side in self.binders[1::2] for one in inhabited(side) if one.free_symbols]
        for i in self.indices:
            for later in self.indices[i + 1 :]:
                outer, face = self.binders[: 2 * later], iterated(flux(i), *self.binders[2 * later :])
                found += [everywhere(one, *outer) for one in (Integrable(face), Dominated(self.d(face, i)))]
        return found

    def flux_premises(self, flux: Field) -> list[Any]:
        """That the flux is the same at both ends of each side: zero at a wall, and periodic on a circle."""
        sides = (self._side(flux, i) for i in self.indices)
        return [
            everywhere(Eq(Lim(face, var, FromLeft, side.hi), Lim(face, var, FromRight, side.lo)), *outer)
            for outer, var, side, face in sides
        ]

    def divergence_vanishes(self, s: Scope, flux: Field) -> list[Theorem]:
        """Each term of the divergence has integral 0."""
        found = []
        for i, balance in zip(self.indices, self.flux_premises(flux), strict=True):
            outer, var, side, face = self._side(flux, i)
            scopes = fix_almost_every(s, *outer)
            ends = scopes[-1].accept(kernel.fundamental(unfold(face), var, side))
            along = iterated(self.d(flux(i), i), *self.binders[2 * i :])
            theorem = scopes[-1].have(Eq(along, 0), by=[ends, s.fact(balance)])
            for scope in scopes[:0:-1]:
                theorem = scope.integrate(theorem)
            found.append(theorem)
        return found


@dataclass(frozen=True)
class WholeSpace:
    """R^d. It has no boundary: an integrable flux with an integrable derivative carries nothing away."""

    point: Symbol
    dimension: Any
    index: ClassVar[Symbol] = variable("i")

    @property
    def binders(self) -> tuple[Any, ...]:
        return self.point, Euclidean(self.dimension)

    @property
    def indices(self) -> list[Symbol]:
        return [self.index]

    def d(self, term: Any, i: Any) -> Any:
        return Partial(term, self.point, i, self.dimension)

    def total(self, field: Field) -> Any:
        return Int(field(self.index), self.index, Indices(self.dimension))

    def along(self, i: Symbol, statement: Any) -> Any:
        """A statement about coordinate i, made of every coordinate."""
        return ForAll(i, Indices(self.dimension), statement)

    def flux_hypotheses(self, flux: Field) -> list[Any]:
        i = self.index
        return [self.along(i, Integrable(Int(term, *self.binders))) for term in (flux(i), self.d(flux(i), i))]

    def flux_premises(self, flux: Field) -> list[Any]:
        return []

    def divergence_vanishes(self, s: Scope, flux: Field) -> list[Theorem]:
        i, indices = self.index, Indices(self.dimension)
        axis = s.every(i, indices)
        along = kernel.divergence(unfold(flux(i)), self.point, Axis(i, self.dimension), axis.fact(In(i, indices)))
        each_is_zero = axis.close(axis.accept(along))
        terms = unfold(self.total(lambda i: self.d(flux(i), i)))
        point = s.almost_every(*self.binders)
        point.close(point.have(Integrable(terms)))
        turned = kernel.swap(S.One, each_is_zero.conclusion.body.lhs, i, indices)
        return [s.have(Eq(Int(terms, *self.binders), 0), by=[s.accept(turned), each_is_zero])]
