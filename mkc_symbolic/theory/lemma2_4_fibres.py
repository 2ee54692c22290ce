"""A space made of fibres: Lemmas 2 and 4, and the losses that they give.

A point is (a, b), with b in the fibre B(a). Marginalisation keeps a = x_A, and every fibre is the same; lumping keeps
the number of the cell, and the fibre is the cell. The data may miss whole fibres; their conditional there is 0.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sympy import log

from ..kernel import Theorem
from ..tactics.divisors import or_one
from ..tactics.gibbs import log_bound, sandwich, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import KL, Entropy, Mean, density, everywhere, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, Ge, Int, Integrable, Positive, Space, variable
from . import conditioning
from .loss_lemma import loss_lemma

Z = variable("Z")


@dataclass(frozen=True)
class Fibres:
    """The terms of the lemmas, in the notation of one use. ``p`` and ``q`` are the densities at the point (a, b)."""

    a: Any
    A: Any
    b: Any
    B: Any
    p: Any
    q: Any
    marginal_names: tuple[str, str]  # LaTeX and text, with @ for p or q, & for P or Q, #1 for a and #2 for b
    conditional_names: tuple[str, str]
    q_names: tuple[str, str] = ("q", "q")
    Z: Any = Z
    operator_names: tuple[str, str] | None = None  # of the marginal, as the image of an operator

    def _named(self, templates: tuple[str, str], letter: str, meaning: Any, *shown: Any) -> Any:
        names = self.q_names if letter == "q" else (letter, letter)
        latex, text = (
            template.replace("@", name).replace("&", name.replace(letter, letter.upper()))
            for template, name in zip(templates, names, strict=True)
        )
        return notation(latex, text, lambda *_: meaning)(*shown)

    @property
    def whole(self) -> tuple[Any, ...]:
        return self.a, self.A, self.b, self.B

    def marginal(self, letter: str) -> Any:
        return self._named(self.marginal_names, letter, Int(getattr(self, letter), self.b, self.B), self.a)

    def image(self, letter: str) -> Any:
        marginal = self.marginal(letter)
        return self._named(self.operator_names, letter, marginal, self.a) if self.operator_names else marginal

    def conditional(self, letter: str) -> Any:
        mass = or_one(self.marginal("p")) if letter == "p" else self.marginal(letter)
        return self._named(self.conditional_names, letter, getattr(self, letter) / mass, self.a, self.b)

    @property
    def before(self) -> Any:
        return KL(self.p, self.q, *self.whole)

    @property
    def after(self) -> Any:
        return KL(self.image("p"), self.image("q"), self.a, self.A)

    @property
    def within(self) -> Any:
        return KL(self.conditional("p"), self.conditional("q"), self.b, self.B)

    @property
    def lost(self) -> Any:
        return Int(self.marginal("p") * self.within, self.a, self.A)

    @property
    def same_conditionals(self) -> Any:
        """Cross-multiplied, so that it asks nothing of a fibre that the data miss."""
        crossed = Eq(self.p * self.marginal("q"), self.q * self.marginal("p"))
        return AlmostAll(self.a, self.A, AlmostAll(self.b, self.B, crossed))

    @property
    def setting(self) -> list[Any]:
        return [density(self.p, *self.whole), density(self.q, *self.whole, positive=True), Integrable(self.before)]

    def in_fibre(self, point: Scope, general: Lemma, averaged: Any = 1) -> Theorem:
        """A lemma of ``conditioning``, in the fibre of a."""
        slots = {conditioning.w: 1, conditioning.f: self.p, conditioning.g: self.q, conditioning.h: averaged}
        return point.use(general, {conditioning.X: self.B} | {name(self.b): value for name, value in slots.items()})

    def split_in_steps(self, point: Scope, factoring: str) -> Theorem:
        """The part of the divergence in the fibre of a, as a term of the marginals and one of the conditionals."""
        return conditioning.split_in_steps(
            point,
            partial(self.in_fibre, point),
            Int(self.p * log(self.p / self.q), self.b, self.B),
            (self.marginal("p"), self.marginal("q")),
            (self.conditional("p"), self.conditional("q")),
            factoring,
        )

    def chain_rule(self, title: str) -> Lemma:
        P, Q = self.marginal("p"), self.marginal("q")

        @lemma(title, Eq(self.before, self.after + self.lost), given=self.setting)
        def proof(s: Scope) -> Theorem:
            point, term = s.almost_every(self.a, self.A), P * log(P / Q)
            split = self.split_in_steps(point, "each density is its marginal times its conditional")
            if not self.A.is_finite_set:
                gibbs = [(-1, split), (1, self.in_fibre(point, conditioning.nonnegative))]
                sandwich(point, P - Q, term, split.conclusion.rhs, log_bound(point, P, Q), gibbs)
                why = "by Gibbs' inequality, its integrand lies between two integrable functions"
                s.have(Integrable(self.after), why=why)
            return (
                s.calc(self.before)
                .eq(self.before.body, why="the definition of KL")
                .eq(
                    Int(term + P * self.within, self.a, self.A),
                    by=(-1, point.both_sides(split)),
                    why=f"the calculation at each {self.a}",
                )
                .eq(self.after + self.lost, why="the terms with the logarithm add up to KL of the marginals")
                .qed()
            )

        return proof

    def contracts(self, title: str, chain_rule: Lemma) -> Lemma:
        @lemma(title, Ge(self.before, self.after), given=self.setting)
        def proof(s: Scope) -> Theorem:
            identity, point = s.use(chain_rule), s.almost_every(self.a, self.A)
            mean = point.integrate(self.in_fibre(point, conditioning.nonnegative))
            return (
                s.calc(self.before)
                .eq(self.after + self.lost, by=identity, why="the chain rule")
                .ge(self.after, by=mean, why=f"Gibbs' inequality for the conditionals at each {self.a}")
                .qed()
            )

        return proof

    def equality_case(self, title: str, chain_rule: Lemma) -> Lemma:
        equal, P = Eq(self.before, self.after), self.marginal("p")

        @lemma(title, self.same_conditionals, given=self.setting, premises=[equal])
        def proof(s: Scope) -> Theorem:
            nothing_lost = s.have(Eq(self.lost, 0), by=[(-1, chain_rule), (1, equal)], why="the chain rule")
            point = s.almost_every(self.a, self.A)
            point.close(self.in_fibre(point, conditioning.nonnegative))
            vanishes(s, P * self.within, self.a, self.A, by=nothing_lost)
            point.have(Eq(P * self.within, 0), why="a nonnegative function with integral 0")
            point.close(self.in_fibre(point, conditioning.zero_only_if))
            return s.have(self.same_conditionals, why="the equality case of Gibbs' inequality, cross-multiplied")

        return proof

    def equality_converse(self, title: str, chain_rule: Lemma) -> Lemma:
        @lemma(title, Eq(self.before, self.after), given=self.setting, premises=[self.same_conditionals])
        def proof(s: Scope) -> Theorem:
            identity, point = s.use(chain_rule), s.almost_every(self.a, self.A)
            nothing = point.integrate(self.in_fibre(point, conditioning.zero_if))
            return (
                s.calc(self.before)
                .eq(self.after + self.lost, by=identity, why="the chain rule")
                .eq(self.after, by=nothing, why="equal conditionals have divergence 0")
                .qed()
            )

        return proof

    @property
    def unnormalised(self) -> list[Any]:
        """For the losses, q is any positive function, and q / Z is the model."""
        P, Q = self.marginal("p"), self.marginal("q")
        return [
            density(self.p, *self.whole),
            everywhere(Positive(self.q), *self.whole),
            Positive(self.Z),
            AlmostAll(self.a, self.A, Integrable(Q)),
            [Integrable(Mean(self.p, log(f), *self.whole)) for f in (self.p, self.q)],
            [Integrable(Mean(P, log(f), self.a, self.A)) for f in (P, Q) if not self.A.is_finite_set],
        ]

    @property
    def model_before(self) -> Any:
        return KL(self.p, self.q / self.Z, *self.whole)

    @property
    def model_after(self) -> Any:
        return KL(self.marginal("p"), Int(self.q / self.Z, self.b, self.B), self.a, self.A)

    @property
    def constant(self) -> Any:
        return Entropy(self.marginal("p"), self.a, self.A) - Entropy(self.p, *self.whole)

    @property
    def likelihood(self) -> Any:
        return Mean(self.p, log(self.conditional("q")), *self.whole)

    def objective(self, title: str) -> Lemma:
        P, Q = self.marginal("p"), self.marginal("q")
        contraction, likelihood = self.model_before - self.model_after, self.likelihood

        @lemma(title, Eq(contraction, self.constant - likelihood), given=self.unnormalised)
        def proof(s: Scope) -> Theorem:
            return (
                s.calc(contraction)
                .eq(
                    self.model_before - KL(P, Q / self.Z, self.a, self.A),
                    why="the operator is linear, so 1/Z comes out",
                )
                .eq(
                    self.constant - Mean(self.p, log(self.q), *self.whole) + Mean(P, log(Q), self.a, self.A),
                    why="split the logarithms: log Z enters once with each sign",
                )
                .eq(self.constant - likelihood, why="the second mean is also one over the whole point")
                .qed()
            )

        return proof


a, b = variables("a b")
p, q = functions("p q")
general = Fibres(
    a,
    Space("A"),
    b,
    Space("B", a),
    p(a, b),
    q(a, b),
    ("@_A(#1)", "@_A(#1)"),
    (r"@(#2 \mid #1)", "@(#2|#1)"),
    operator_names=(r"\Phi_A^m\{@\}(#1)", "Φ_A^m{@}(#1)"),
)
chain_rule = general.chain_rule("Chain rule for a marginal")
contracts = general.contracts("Passing to the marginal contracts", chain_rule)
equality_case = general.equality_case("Equality forces equal conditionals", chain_rule)
equality_converse = general.equality_converse("Equal conditionals give equality", chain_rule)
objective = general.objective("The loss of a marginalisation or a lumping")
per_sample = loss_lemma(
    objective.title,
    objective.statement.lhs,
    (general.p, *general.whole),
    -log(general.conditional("q")),
    general.constant,
    given=general.unnormalised,
)(objective.proof)
