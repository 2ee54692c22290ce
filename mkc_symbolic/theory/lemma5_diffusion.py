"""A diffusion dX = b dt + sqrt(2a) dW: the rate at which it contracts KL, and weighted score matching."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from typing import Any

from sympy import Add, Function, Symbol, log

from .. import kernel
from ..kernel import Theorem
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import Mean, everywhere, iterated, notation
from ..tactics.scope import Scope
from ..terms import Between, Eq, ForAll, Ge, Integrable, Line, NonNegative, Smooth, unfold, variable
from .divergence_theorem import Box, Field, WholeSpace, fix_almost_every
from .generator import Flow, Z, almost_everywhere, p, q, x
from .loss_lemma import LossLemma, loss_lemma


@dataclass(frozen=True)
class DiffusionLemmas:
    """The terms and lemmas of one diffusion. ``row(i)`` lists the nonzero entries (j, a_ij); a is symmetric."""

    region: Box | WholeSpace
    row: Callable[[Any], Sequence[tuple[Any, Any]]]
    drift: Field
    place: str = ""  # it ends each title

    def at(self, f: Any) -> Any:
        return f(*self.region.binders[::2])

    def mean(self, body: Any) -> Any:
        return Mean(self.at(p), body, *self.region.binders)

    def divergence(self, flux: Field) -> Any:
        return self.region.total(lambda i: self.region.d(flux(i), i))

    def score(self, f: Any) -> Field:
        return lambda i: self.region.d(log(self.at(f)), i)

    def gap(self, i: Any) -> Any:
        return self.score(p)(i) - self.score(q)(i)

    def weighted(self, field: Field) -> Field:
        """The matrix a times a vector."""
        return lambda i: Add(*(a * field(j) for j, a in self.row(i)))

    def square(self, field: Field) -> Any:
        return self.region.total(lambda i: field(i) * self.weighted(field)(i))

    def current(self, f: Any) -> Field:
        """The flow of mass, so that L*f is minus its divergence."""
        density = self.at(f)
        return lambda i: self.drift(i) * density - Add(*(self.region.d(a * density, j) for j, a in self.row(i)))

    def adjoint(self, f: Any) -> Any:
        return notation(f"L^*{f}", f"L*{f}", lambda: -self.divergence(self.current(f)))()

    def entropy_flux(self, i: Any) -> Any:
        """The flow of relative entropy."""
        ratio = self.at(p) / self.at(q)
        return (log(Z * ratio) + 1) * self.current(p)(i) - ratio * self.current(q)(i)

    def score_flux(self, i: Any) -> Any:
        """The boundary term of score matching: the data density times the variance times the score."""
        return 2 * self.at(p) * self.weighted(self.score(q))(i)

    @property
    def flow(self) -> Flow:
        return Flow(self.region.binders, self.adjoint)

    @cached_property
    def fisher(self) -> Any:
        """The Fisher divergence, weighted by a."""
        return self.mean(self.square(self.gap))

    @cached_property
    def loss(self) -> Any:
        return self.square(self.score(q)) + 2 * self.divergence(self.weighted(self.score(q)))

    @cached_property
    def constant(self) -> Any:
        return self.mean(self.square(self.score(p)))

    def smooth(self, once: Callable[[Any, Any], list[Any]], twice: Callable[[Any, Any], list[Any]]) -> list[Any]:
        """That terms have first, or second, derivatives along i and j. Each function lists them, given i and a_ij."""
        d, found = self.region.d, []
        for i in self.region.indices:
            for j, a in self.row(i):
                derivatives = [d(f, k) for f in (*once(i, a), *twice(i, a)) for k in (i, j)]
                derivatives += [d(d(f, j), i) for f in twice(i, a)]
                found += [self.region.along(i, Smooth(one)) for one in derivatives if one.body.args]
        return [everywhere(one, *self.region.binders) for one in found]

    @property
    def regular(self) -> list[Any]:
        """The smoothness that the forward equation speaks of."""
        return self.smooth(lambda i, a: [self.drift(i)], lambda i, a: [a, self.at(p), self.at(q)])

    @cached_property
    def setting(self) -> list[Any]:
        flux = self.region.flux_hypotheses(self.entropy_flux)
        return [self.flow.setting, self.regular, Integrable(self.fisher), flux]

    @cached_property
    def premises(self) -> list[Any]:
        return [self.flow.forward_equations, self.region.flux_premises(self.entropy_flux)]

    @cached_property
    def by_parts_setting(self) -> list[Any]:
        return [
            self.flow.positive,
            self.smooth(lambda i, a: [a, self.at(p)], lambda i, a: [self.at(q)]),
            Integrable(self.constant),
            Integrable(self.fisher),
            self.region.flux_hypotheses(self.score_flux),
        ]

    def outflow(self, flux: Field) -> Any:
        return iterated(self.divergence(flux), *self.region.binders)

    @cached_property
    def dissipation(self) -> Lemma:
        @lemma(
            f"A diffusion contracts KL at the rate of the weighted Fisher divergence{self.place}",
            Eq(self.flow.rate, self.fisher),
            given=self.setting,
            premises=self.premises,
        )
        def proof(s: Scope) -> Theorem:
            nothing_escapes = self.region.divergence_vanishes(s, self.entropy_flux)
            return (
                self.flow.differentiate(s)
                .eq(
                    self.fisher + self.outflow(self.entropy_flux),
                    why="the product rule: the drift is left only inside a divergence",
                )
                .eq(self.fisher, by=nothing_escapes, why="nothing flows through the boundary")
                .qed()
            )

        return proof

    @cached_property
    def by_parts(self) -> Lemma:
        objective = self.mean(self.loss) + self.constant

        @lemma(
            f"Weighted score matching{self.place}",
            Eq(self.fisher, objective),
            given=self.by_parts_setting,
            premises=self.region.flux_premises(self.score_flux),
        )
        def proof(s: Scope) -> Theorem:
            nothing_escapes = self.region.divergence_vanishes(s, self.score_flux)
            return (
                s.calc(self.fisher)
                .eq(
                    objective - self.outflow(self.score_flux),
                    why="expand the square, and integrate the cross term by parts",
                )
                .eq(objective, by=nothing_escapes, why="the boundary term vanishes")
                .qed()
            )

        return proof

    @cached_property
    def objective(self) -> LossLemma:
        objective = self.mean(self.loss) + self.constant

        @loss_lemma(
            f"The loss of a diffusion{self.place}",
            self.flow.rate,
            (self.at(p), *self.region.binders),
            self.loss,
            self.constant,
            given=[self.setting, self.by_parts_setting],
            premises=[self.premises, self.region.flux_premises(self.score_flux)],
        )
        def proof(s: Scope) -> Theorem:
            return (
                s.calc(self.flow.rate)
                .eq(self.fisher, by=self.dissipation, why="the rate is the Fisher divergence, whatever the drift")
                .eq(objective, by=self.by_parts, why="integrate by parts")
                .qed()
            )

        return proof

    @property
    def semidefinite(self) -> list[Any]:
        """That a is a covariance matrix."""
        region = self.region
        if all(j == i for i in region.indices for j, _ in self.row(i)):
            entries = (region.along(i, NonNegative(a)) for i in region.indices for _, a in self.row(i))
            return [everywhere(entry, *region.binders) for entry in entries]
        vector = [variable(f"v_{i + 1}") for i in region.indices]
        form = everywhere(NonNegative(self.square(vector.__getitem__)), *(one for v in vector for one in (v, Line)))
        return [everywhere(form, *region.binders)]

    def _square_is_nonnegative(self, s: Scope) -> list[Scope]:
        scopes = fix_almost_every(s, *self.region.binders)
        for statement in self.semidefinite:
            form = scopes[-1].fact(statement, *self.region.binders[::2])
            if isinstance(form.conclusion, ForAll) and form.conclusion.space == Line:
                scopes[-1].fact(form.conclusion, *map(self.gap, self.region.indices))
        theorem = scopes[-1].have(NonNegative(self.at(p) * self.square(self.gap)))
        for scope in scopes[:0:-1]:
            theorem = scope.integrate(theorem)
        return scopes

    @cached_property
    def contracts(self) -> Lemma:
        given = [self.setting, self.semidefinite]

        @lemma(f"A diffusion contracts KL{self.place}", Ge(self.flow.rate, 0), given=given, premises=self.premises)
        def proof(s: Scope) -> Theorem:
            calculation = s.calc(self.flow.rate).eq(self.fisher, by=self.dissipation, why="the rate of a diffusion")
            self._square_is_nonnegative(s)
            return calculation.ge(0, why="a is positive semidefinite").qed()

        return proof

    @property
    def same_scores(self) -> Any:
        """The scores agree in every direction in which there is noise."""
        return almost_everywhere(Eq(self.square(self.gap), 0), *self.region.binders)

    @cached_property
    def equality_case(self) -> Lemma:
        binders, nothing = self.region.binders, Eq(self.flow.rate, 0)

        @lemma(
            "The rate is 0 only if the scores agree wherever there is noise",
            self.same_scores,
            given=[self.setting, self.semidefinite],
            premises=[self.premises, nothing],
        )
        def proof(s: Scope) -> Theorem:
            zero = s.have(Eq(self.fisher, 0), by=[(-1, self.dissipation), (1, nothing)], why="the rate of a diffusion")
            scopes, body = self._square_is_nonnegative(s), self.at(p) * self.square(self.gap)
            for n, (outer, inner) in enumerate(pairwise(scopes)):
                rest = unfold(iterated(body, *binders[2 * n + 2 :]))
                sign = inner.close(inner.fact(NonNegative(rest)))
                outer.accept(kernel.vanishing(sign, zero))
                zero = inner.fact(Eq(rest, 0))
            theorem = scopes[-1].have(
                Eq(self.square(self.gap), 0), by=(1 / self.at(p), zero), why="a nonnegative function with integral 0"
            )
            for scope in scopes[:0:-1]:
                theorem = scope.close(theorem)
            return theorem

        return proof


def on_interval(side: Between, a: Any, b: Any) -> DiffusionLemmas:
    """In one variable x, with these terms for a and b."""
    return DiffusionLemmas(Box((x, side)), lambda i: [(0, a)], lambda i: b)


@cache
def on_box(sides: tuple[Between, ...], coupled: frozenset[tuple[int, int]] = frozenset()) -> DiffusionLemmas:
    """With arbitrary functions for a and b. Off its diagonal, a is zero but for the ``coupled`` pairs i < j, from 0."""
    size = len(sides)
    point = [variable(f"x_{i + 1}") for i in range(size)] if size > 1 else [x]

    def entry(name: str, *indices: int) -> Any:
        suffix = "_".join(str(i + 1) for i in sorted(indices))
        return Function(f"{name}_{suffix}" if size > 1 else name, real=True)(*point)

    return DiffusionLemmas(
        Box(tuple(part for binder in zip(point, sides, strict=True) for part in binder)),
        lambda i: [(j, entry("a", i, j)) for j in range(size) if i == j or (min(i, j), max(i, j)) in coupled],
        lambda i: entry("b", i),
    )


dimension = Symbol("d", integer=True, positive=True)
a, b = (Function(name, real=True) for name in "ab")
on_whole_space = DiffusionLemmas(WholeSpace(x, dimension), lambda i: [(i, a(i, x))], lambda i: b(i, x))
