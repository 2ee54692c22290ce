"""A space made of fibres: Lemmas 2 and 4, and the losses that they give.

A point is (a, b), with b in the fibre B(a). Marginalisation keeps a = x_A, and every fibre is the same; lumping keeps
the number of the cell, and the fibre is the cell. The data density may have zeros, but no fibre is empty of it.
"""

from dataclasses import dataclass
from typing import Any

from sympy import log

from ..kernel import Theorem
from ..tactics.gibbs import gibbs, gibbs_equality, log_bound, sandwich, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import KL, Entropy, Mean, density, everywhere, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, Ge, Int, Integrable, Positive, Space, variable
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
    marginal_names: tuple[str, str]  # LaTeX and text, in which @ stands for p or q, #1 for a and #2 for b
    conditional_names: tuple[str, str]
    q_names: tuple[str, str] = ("q", "q")
    Z: Any = Z

    def _named(self, templates: tuple[str, str], letter: str, meaning: Any, *shown: Any) -> Any:
        names = self.q_names if letter == "q" else (letter, letter)
        latex, text = (template.replace("@", name) for template, name in zip(templates, names, strict=True))
        return notation(latex, text, lambda *_: meaning)(*shown)

    @property
    def whole(self) -> tuple[Any, ...]:
        return self.a, self.A, self.b, self.B

    def marginal(self, letter: str) -> Any:
        return self._named(self.marginal_names, letter, Int(getattr(self, letter), self.b, self.B), self.a)

    def conditional(self, letter: str) -> Any:
        return self._named(
            self.conditional_names, letter, getattr(self, letter) / self.marginal(letter), self.a, self.b
        )

    @property
    def before(self) -> Any:
        return KL(self.p, self.q, *self.whole)

    @property
    def after(self) -> Any:
        return KL(self.marginal("p"), self.marginal("q"), self.a, self.A)

    @property
    def within(self) -> Any:
        return KL(self.conditional("p"), self.conditional("q"), self.b, self.B)

    @property
    def lost(self) -> Any:
        return Int(self.marginal("p") * self.within, self.a, self.A)

    @property
    def same_conditionals(self) -> Any:
        return AlmostAll(self.a, self.A, AlmostAll(self.b, self.B, Eq(self.conditional("p"), self.conditional("q"))))

    @property
    def setting(self) -> list[Any]:
        return [
            density(self.p, *self.whole),
            density(self.q, *self.whole, positive=True),
            AlmostAll(self.a, self.A, Positive(self.marginal("p"))),
            Integrable(self.before),
        ]

    def gibbs_within(self, point: Scope) -> Theorem:
        return gibbs(point, self.conditional("p"), self.conditional("q"), self.b, self.B)

    def chain_rule(self, title: str) -> Lemma:
        P, Q = self.marginal("p"), self.marginal("q")

        @lemma(title, Eq(self.before, self.after + self.lost), given=self.setting)
        def proof(s: Scope) -> Theorem:
            if not self.A.is_finite_set:
                point, joint = s.almost_every(self.a, self.A), KL(self.p, self.q, self.b, self.B)
                sandwich(point, P - Q, P * log(P / Q), joint, log_bound(point, P, Q), (P, self.gibbs_within(point)))
                s.have(Integrable(self.after), why="by Gibbs, its integrand lies between two integrable functions")
            ratios = log(P / Q) + log(self.conditional("p") / self.conditional("q"))
            return (
                s.calc(self.before)
                .eq(Mean(self.p, ratios, *self.whole), why="each density is its marginal times its conditional")
                .eq(self.after + self.lost, why="the first logarithm is constant on a fibre")
                .qed()
            )

        return proof

    def contracts(self, title: str, chain_rule: Lemma) -> Lemma:
        @lemma(title, Ge(self.before, self.after), given=self.setting)
        def proof(s: Scope) -> Theorem:
            identity, point = s.use(chain_rule), s.almost_every(self.a, self.A)
            mean = point.integrate(self.gibbs_within(point), self.marginal("p"))
            return (
                s.calc(self.before)
                .eq(self.after + self.lost, by=identity, why="the chain rule")
                .ge(self.after, by=mean, why="Gibbs' inequality in each fibre")
                .qed()
            )

        return proof

    def equality_case(self, title: str, chain_rule: Lemma) -> Lemma:
        equal, P = Eq(self.before, self.after), self.marginal("p")

        @lemma(title, self.same_conditionals, given=self.setting, premises=[equal])
        def proof(s: Scope) -> Theorem:
            nothing_lost = s.have(Eq(self.lost, 0), by=[(-1, chain_rule), (1, equal)], why="the chain rule")
            point = s.almost_every(self.a, self.A)
            point.close(self.gibbs_within(point))
            vanishes(s, P * self.within, self.a, self.A, by=nothing_lost)
            zero = point.have(
                Eq(self.within, 0), by=(1 / P, Eq(P * self.within, 0)), why="a nonnegative function with integral 0"
            )
            point.close(gibbs_equality(point, self.conditional("p"), self.conditional("q"), self.b, self.B, by=zero))
            return s.have(self.same_conditionals, why="the equality case of Gibbs' inequality")

        return proof

    def equality_converse(self, title: str, chain_rule: Lemma) -> Lemma:
        @lemma(title, Eq(self.before, self.after), given=self.setting, premises=[self.same_conditionals])
        def proof(s: Scope) -> Theorem:
            identity, point = s.use(chain_rule), s.almost_every(self.a, self.A)
            pair, P = point.almost_every(self.b, self.B), self.marginal("p")
            agree = Eq(self.conditional("p"), self.conditional("q"))
            ratio = pair.have(Eq(self.p, P * self.conditional("q")), by=(P, agree))
            term = pair.have(
                Eq(self.conditional("p") * log(self.conditional("p") / self.conditional("q")), 0), by=ratio
            )
            return (
                s.calc(self.before)
                .eq(self.after + self.lost, by=identity, why="the chain rule")
                .eq(self.after, by=point.close(pair.integrate(term)), why="equal conditionals have divergence 0")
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
    a, Space("A"), b, Space("B", a), p(a, b), q(a, b), ("@_A(#1)", "@_A(#1)"), (r"@(#2 \mid #1)", "@(#2|#1)")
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
