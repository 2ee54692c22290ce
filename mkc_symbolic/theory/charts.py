"""The sphere and the simplex for d = 2 and 3, in charts that keep measure. So nothing is supposed of any lines.

The chart is a box, on which Lemma 5 holds outright. The derivatives of R^d enter as functions of the chart's variables
that obey the chain rule, as those of every smooth extension off the surface do.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sympy import Add, S, cos, log, pi, sin, sqrt

from .. import kernel
from ..kernel import Theorem
from ..kernel.concrete.identities import pythagoras
from ..tactics.lemma import Lemma, flattened, lemma
from ..tactics.normaliser import Normaliser, difference
from ..tactics.notation import everywhere, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import Between, Coord, Deriv, Eq, unfold
from .divergence_theorem import Box, Field, fix_almost_every
from .generator import p, q, x
from .lemma5_diffusion import DiffusionLemmas, a, b, on_box
from .loss_lemma import LossLemma, loss_lemma
from .surfaces import LevelSet, on_simplex, on_sphere

data_score, score, hessian, growth = functions("sigma s S alpha")
_ANY_SIDES = Between(*variables("l_1 r_1")), Between(*variables("l_2 r_2"))


def _multiple_of_identity(polynomial: Any, sine: Any) -> Any:
    """The quotient by sin² + cos² − 1, of a sum of monomials."""
    rest, split = 1 - cos(*sine.args) ** 2, (term.as_coeff_exponent(sine) for term in Add.make_args(polynomial))
    return Add(*(c * sine ** (n - 2 - 2 * k) * rest**k for c, n in split for k in range(n // 2)))


@dataclass(frozen=True)
class ChartLemmas:
    """``point`` lists the entries of x, and ``metric`` the diagonal of G in the chart's own coordinates."""

    surface: LevelSet
    binders: tuple[Any, ...]
    point: tuple[Any, ...]
    metric: tuple[Any, ...]

    @property
    def entries(self) -> range:
        return range(1, len(self.point) + 1)

    def at(self, function: Any, *indices: int) -> Any:
        return function(*indices, *self.binders[::2])

    @cached_property
    def in_chart(self) -> DiffusionLemmas:
        box = Box(self.binders)
        return DiffusionLemmas(box, lambda k: [(k, self.at(a) * self.metric[k])], lambda k: self.at(b, k + 1))

    @property
    def _on_box(self) -> DiffusionLemmas:
        return on_box(_ANY_SIDES[: len(self.metric)])

    def _use(self, s: Scope, general: Lemma) -> Theorem:
        """A lemma of the box, whose arbitrary sides, noise and drift become those of the chart."""
        box, own = self._on_box, self.in_chart
        names = dict(zip(self.binders[::2], box.region.binders[::2], strict=True))
        values = {box.drift(k): own.drift(k) for k in box.region.indices}
        values |= {box.row(k)[0][1]: own.row(k)[0][1] for k in box.region.indices}
        for side, actual in zip(_ANY_SIDES, self.binders[1::2], strict=False):
            values |= zip(side.args, actual.args, strict=True)
        return s.use(general, {name: value.xreplace(names) for name, value in values.items()})

    def _of_surface(self, field: Field, i: int) -> Any:
        return field(i).xreplace({Coord(x, i): self.point[i - 1], self.surface.dimension: len(self.point)})

    def _vector(self, function: Any, *indices: int) -> Field:
        return lambda i: self.at(function, *indices, i)

    def _radial(self, field: Field) -> Any:
        return Add(*(entry * field(i) for i, entry in zip(self.entries, self.point, strict=True)))

    def _named(self, latex: str, text: str, diagonal: Field, outer: Any) -> Any:
        """A name for the sum of G_ij M_ij, given the diagonal of M and xᵀ M x."""
        meaning = Add(*(self._of_surface(self.surface.diagonal, i) * diagonal(i) for i in self.entries)) - outer
        metric = f"G_{len(self.point)}"
        return notation(latex.replace("G", metric), text.replace("G", metric), lambda: meaning)()

    def _product(self, latex: str, text: str, first: Field, second: Field) -> Any:
        return self._named(latex, text, lambda i: first(i) * second(i), self._radial(first) * self._radial(second))

    @cached_property
    def fisher(self) -> Any:
        def gap(i: int) -> Any:
            return self.at(data_score, i) - self.at(score, i)

        return self.at(a) * self._product(r"(\sigma - s)^\top G (\sigma - s)", "(σ − s)ᵀ G (σ − s)", gap, gap)

    @cached_property
    def loss(self) -> Any:
        s = self._vector(score)
        square = self._product(r"s^\top G s", "sᵀ G s", s, s)
        mixed = self._product(r"\alpha^\top G s", "αᵀ G s", self._vector(growth), s)
        outer = self._radial(lambda i: self._radial(self._vector(hessian, i)))
        trace = self._named(r"\operatorname{tr}(G S)", "tr(G S)", lambda i: self.at(hessian, i, i), outer)
        bend = Add(*(self._of_surface(self.surface.bend, i) * s(i) for i in self.entries))
        return self.at(a) * (square + 2 * trace + 2 * bend) + 2 * mixed

    def chain_rule(self, term: Any, gradient: Any, *indices: int) -> list[Any]:
        """That these functions are the derivatives in R^d of some extension of the term."""

        def along(var: Any) -> Any:
            return Add(*(self.at(gradient, *indices, j) * self.point[j - 1].diff(var) for j in self.entries))

        return [everywhere(Eq(Deriv(term, var), along(var)), *self.binders) for var in self.binders[::2]]

    def _means_agree(self, s: Scope, ambient: Any, own: Any, chain_rules: list[Any]) -> Theorem:
        """Two terms are equal by the chain rule, and so are their means. That of the second is known to be finite."""
        scopes = fix_almost_every(s, *self.binders)
        goal = unfold(Eq(self.at(p) * ambient, self.at(p) * own))
        normaliser = Normaliser(scopes[-1], frozenset(flattened(chain_rules)))
        residual = normaliser.term(difference(normaliser.expand, goal))
        using = [(_multiple_of_identity(residual, sine), pythagoras(*sine.args)) for sine in residual.atoms(sin)]
        theorem = scopes[-1].accept(normaliser.algebra(goal, using))
        for scope in scopes[:0:-1]:
            theorem = scope.both_sides(theorem)
        return theorem

    @cached_property
    def dissipation(self) -> Lemma:
        own = self.in_chart
        gradients = [self.chain_rule(log(self.at(p)), data_score), self.chain_rule(log(self.at(q)), score)]

        @lemma(
            f"For d = {len(self.point)}, the rate is the Fisher divergence in the metric a G",
            Eq(own.flow.rate, own.mean(self.fisher)),
            given=own.dissipation.hypotheses,
            premises=[own.dissipation.premises, gradients],
        )
        def proof(s: Scope) -> Theorem:
            rate = self._use(s, self._on_box.dissipation)
            s.accept(rate, "the rate of a diffusion in the chart", own.dissipation.statement)
            same = self._means_agree(s, self.fisher, own.square(own.gap), gradients)
            return s.accept(kernel.algebra(unfold(s.goal), [(1, rate), (-1, same)]), "the chain rule", s.goal)

        return proof

    @cached_property
    def objective(self) -> LossLemma:
        own, general = self.in_chart, self.in_chart.objective
        gradients = [self.chain_rule(log(self.at(q)), score), self.chain_rule(self.at(a), growth)]
        gradients += [self.chain_rule(self.at(score, i), hessian, i) for i in self.entries]

        @loss_lemma(
            f"For d = {len(self.point)}, the loss in the derivatives of the whole space",
            own.flow.rate,
            (self.at(p), *self.binders),
            self.loss,
            own.constant,
            given=general.hypotheses,
            premises=[general.premises, gradients],
        )
        def proof(s: Scope) -> Theorem:
            rate = self._use(s, self._on_box.objective)
            s.accept(rate, "the loss in the chart", general.statement)
            same = self._means_agree(s, self.loss, own.loss, gradients)
            return s.accept(kernel.algebra(unfold(s.goal), [(1, rate), (-1, same)]), "the chain rule", s.goal)

        return proof


angle, height, area, share = variables("phi z r v")
_turn, _unit, _radius, _rest = Between(-pi, pi), Between(0, 1), sqrt(1 - height**2), sqrt(2 * area)

circle = ChartLemmas(on_sphere.region, (angle, _turn), (cos(angle), sin(angle)), (S.One,))
# By Archimedes' theorem, surface measure is dz dφ.
globe = ChartLemmas(
    on_sphere.region,
    (height, Between(-1, 1), angle, _turn),
    (_radius * cos(angle), _radius * sin(angle), height),
    (_radius**2, 1 / _radius**2),
)
segment = ChartLemmas(on_simplex.region, (share, _unit), (share, 1 - share), (share * (1 - share),))
# r is the area of the part of the triangle in which the first entry is larger, and v divides the rest.
triangle = ChartLemmas(
    on_simplex.region,
    (area, Between(0, S.Half), share, _unit),
    (1 - _rest, _rest * share, _rest * (1 - share)),
    (_rest**3 * (1 - _rest), share * (1 - share) / _rest),
)
