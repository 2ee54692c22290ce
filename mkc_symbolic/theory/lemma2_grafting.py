"""Grafting the data's marginal onto a model: Lemma 2, and the loss that it gives. A point is (a, b), with a = x_A."""

from typing import Any

from sympy import log

from ..kernel import Theorem
from ..tactics.divisors import or_one
from ..tactics.gibbs import gibbs, gibbs_equality
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Entropy, Mean, notation
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, Ge, Int
from . import conditioning
from . import lemma2_4_fibres as fibres
from .lemma2_4_fibres import Z, a, b, general, p, q
from .loss_lemma import loss_lemma

A, B, whole = general.A, general.B, general.whole
P, Q = general.marginal("p"), general.marginal("q")


def grafted(f: Any, name: str, marginal: Any = P) -> Any:
    """The density f with its own marginal replaced. Only the data may have a marginal of 0."""
    own = or_one(P) if f == p(a, b) else Q if f == q(a, b) else Int(f, b, B)
    donor = "p" if marginal == P else marginal.func
    names = rf"\Phi_{{{donor},A}}^g\{{{name}\}}(#1, #2)", f"Φ_{{{donor},A}}^g{{{name}}}(#1, #2)"
    return notation(*names, lambda *_: f * marginal / own)(a, b)


Gp, Gq = grafted(p(a, b), "p"), grafted(q(a, b), "q")
before, after, marginal = general.before, KL(Gp, Gq, *whole), general.after


@lemma("The grafted divergence is an average conditional one", Eq(after, general.lost), given=general.setting)
def conditional(s: Scope) -> Theorem:
    s.use(fibres.chain_rule)
    ours, theirs = general.conditional("p"), general.conditional("q")
    return (
        s.calc(after)
        .eq(after.body, why="the definition of KL")
        .eq(
            Int(Int(P * ours * log(ours / theirs), b, B), a, A),
            why="each graft is p's marginal times a conditional, and the marginal cancels in the ratio",
        )
        .eq(general.lost, why="the marginal does not depend on b")
        .qed()
    )


@lemma("Graft and marginal are complementary", Eq(before, after + marginal), given=general.setting)
def complement(s: Scope) -> Theorem:
    return (
        s.calc(before)
        .eq(marginal + general.lost, by=fibres.chain_rule, why="the chain rule for a marginal")
        .eq(after + marginal, by=conditional, why="the conditional term is the grafted divergence")
        .qed()
    )


@lemma("Grafting contracts", Ge(before, after), given=general.setting)
def contracts(s: Scope) -> Theorem:
    return (
        s.calc(before)
        .eq(after + marginal, by=complement, why="graft and marginal are complementary")
        .ge(after, by=gibbs(s, P, Q, a, A), why="Gibbs' inequality for the marginals")
        .qed()
    )


same_marginals = AlmostAll(a, A, Eq(P, Q))


@lemma("Equality forces equal marginals", same_marginals, given=general.setting, premises=[Eq(before, after)])
def equality_case(s: Scope) -> Theorem:
    zero = s.have(
        Eq(marginal, 0),
        by=[(-1, complement), (1, Eq(before, after))],
        why="what the graft takes off is the divergence of the marginals",
    )
    return s.accept(gibbs_equality(s, P, Q, a, A, by=zero), why="Gibbs' equality case", shown=same_marginals)


@lemma("Equal marginals give equality", Eq(before, after), given=general.setting, premises=[same_marginals])
def equality_converse(s: Scope) -> Theorem:
    return (
        s.calc(before)
        .eq(after + marginal, by=complement, why="graft and marginal are complementary")
        .eq(after, by=same_marginals, why="log 1 = 0")
        .qed()
    )


# The loss. Here q is any positive function, and q / Z is the model.
model_before, model_after = general.model_before, KL(Gp, grafted(q(a, b) / Z, "q/Z"), *whole)
loss, constant = log(Z) - log(Q), -Entropy(P, a, A)
unnormalised = general.unnormalised


@loss_lemma("The loss of a graft keeps Z", model_before - model_after, (P, a, A), loss, constant, given=unnormalised)
def objective(s: Scope) -> Theorem:
    kept = s.almost_every(a, A)
    split = kept.both_sides(general.in_fibre(kept, conditioning.splits))
    return (
        s.calc(model_before - model_after)
        .eq(model_before - general.lost, why="the graft ignores the scale of q")
        .eq(KL(P, Q / Z, a, A), by=(-1, split), why="the conditionals cancel")
        .eq(Mean(P, loss, a, A) + constant, why="split the logarithm")
        .qed()
    )
