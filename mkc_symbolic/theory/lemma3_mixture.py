"""The binary mixture: Lemma 3, and the noise-contrastive loss.

The noise g and the data density may have zeros, even at the same points.
"""

from typing import Any

from sympy import log

from .. import kernel
from ..kernel import Theorem
from ..tactics.divisors import or_one
from ..tactics.gibbs import log_bound, sandwich, vanishes
from ..tactics.lemma import lemma
from ..tactics.notation import KL, Mean, density, functions, notation, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, ForAll, Ge, Int, Integrable, NonNegative, Positive, Proposition, Space, unfold
from . import conditioning
from .loss_lemma import loss_lemma

X = Space("X")
x, pi1 = variables("x pi_1")
p, q, g = functions("p q g")
pi0 = notation(r"\pi_0", "π₀", lambda: 1 - pi1)()


def mixed(f: Any) -> Any:
    return notation(rf"\Phi_g^b\{{{f}\}}(#1)", f"Φ_g^b{{{f}}}(#1)", lambda x: pi0 * g(x) + pi1 * f(x))(x)


Mp, Mq = mixed(p), mixed(q)
before, after = KL(p(x), q(x), x, X), KL(Mp, Mq, x, X)


def labelled(f: Any, c: int) -> Any:
    """The joint law of the point and its label c, which is 1 for a draw from f and 0 for noise."""
    names = rf"\hat {f}(#1, c{{=}}{c})", f"{f}\u0302(#1, c={c})"
    return notation(*names, lambda x: pi1 * f(x) if c else pi0 * g(x))(x)


def posterior(f: Any, c: int) -> Any:
    names = rf"{f}(c{{=}}{c} \mid #1)", f"{f}(c={c}|#1)"
    return notation(*names, lambda _: labelled(f, c).body / (or_one(Mp) if f is p else Mq))(x)


_posteriors = [(posterior(p, c), posterior(q, c)) for c in (1, 0)]
label = notation(
    r"\mathrm{KL}\left(p(c \mid #1) \,\|\, q(c \mid #1)\right)",
    "KL(p(c|#1) ‖ q(c|#1))",
    lambda x: sum(ours * log(ours / theirs) for ours, theirs in _posteriors),
)(x)
lost = Int(Mp * label, x, X)

weights = [Positive(pi1), NonNegative(pi0)]
setting = [
    weights,
    density(p(x), x, X),
    density(q(x), x, X, positive=True),
    density(g(x), x, X),
    Integrable(before),
]


# At one point. Here q is any positive function.
joint, term = pi1 * p(x) * log(p(x) / q(x)), Mp * log(Mp / Mq)
at_a_point = [weights, NonNegative(p(x)), Positive(q(x)), NonNegative(g(x))]
agree_under_noise = AlmostAll(x, X, Eq(pi0 * g(x) * (p(x) - q(x)), 0))


def _where_missed(s: Scope, statement: Proposition, weight: Any = 0) -> Theorem:
    """A comparison, where the mixture of the data is 0, and so p is. ``weight`` is that of the equation π₀g = 0."""
    case = s.given(Eq(Mp, 0))
    nothing = case.fact(Eq(Mp, 0))
    at_most = case.have(Ge(0, p(x)), by=[(-1 / pi1, nothing), (1 / pi1, NonNegative(pi0 * g(x)))])
    no_data = case.accept(kernel.antisymmetry(case.have(Ge(p(x), 0)), at_most))
    no_noise = case.have(Eq(pi0 * g(x), 0), by=[(1, nothing), (-pi1, no_data)])
    return case.accept(kernel.algebra(unfold(statement), [(weight, no_noise)], [nothing, no_data]))


def _label_bounds(case: Scope) -> list[tuple[Any, Theorem]]:
    """Gibbs' inequality for the label, as two weighted bounds: the data's term and the noise's."""
    return [(pi1 * Mp, log_bound(case, p(x) / Mp, q(x) / Mq)), (pi0 * g(x) * Mp, log_bound(case, 1 / Mp, 1 / Mq))]


@lemma("The logarithm splits", Eq(Mp * label, joint - term), given=at_a_point)
def splits(s: Scope) -> Theorem:
    case, plain = conditioning.reached(s, Mp)

    def either_way(statement: Proposition) -> tuple[int, Theorem]:
        return 1, s.cases(Mp, case.have(statement, by=plain), _where_missed(s, statement))

    by_label = sum(labelled(p, c) * log(labelled(p, c) / labelled(q, c)) for c in (1, 0))
    factored = sum(Mp * ours * log(Mp * ours / (Mq * theirs)) for ours, theirs in _posteriors)
    weighted = (posterior(p, 1) + posterior(p, 0)) * term
    steps = (
        s.calc(joint)
        .eq(by_label, why="π₁ cancels in the ratio for c = 1, and the ratio for c = 0 is 1")
        .eq(
            factored,
            by=either_way(Eq(joint, factored)),
            why="by Bayes' rule, each labelled law is its mixture times the posterior of the label",
        )
        .eq(weighted + Mp * label, why="the logarithm of a product is a sum; collect the two labels")
        .eq(
            term + Mp * label,
            by=either_way(Eq(weighted, term)),
            why="the two posteriors add up to 1; where the data's mixture is 0, so is every line",
        )
    )
    return s.have(s.goal, by=(-1, steps.qed()))


@lemma("Gibbs' inequality for the label", Ge(joint, term), given=at_a_point)
def label_is_nonnegative(s: Scope) -> Theorem:
    case = s.given(Positive(Mp))
    return s.cases(Mp, case.have(s.goal, by=_label_bounds(case)), _where_missed(s, s.goal))


@lemma("Its equality case", agree_under_noise.body, given=at_a_point, premises=Eq(joint, term))
def label_is_zero_only_if(s: Scope) -> Theorem:
    case = s.given(Positive(Mp))
    data, (weight, noise) = _label_bounds(case)
    slack = weight * (log(Mq / Mp) / Mp - 1 / Mp + 1 / Mq)
    bounds = case.have(Ge(slack, 0), by=(weight, noise)), case.have(Ge(0, slack), by=[data, (-1, Eq(joint, term))])
    tight = case.accept(kernel.antisymmetry(*bounds))
    equal = case.accept(kernel.log_tight(*map(unfold, (weight, 1 / Mp, 1 / Mq)), tight))  # type: ignore[call-arg]
    return s.cases(Mp, case.have(s.goal, by=(-Mq / pi1, equal)), _where_missed(s, s.goal, -q(x)))


@lemma("Chain rule for a mixture", Eq(before - after / pi1, lost / pi1), given=setting)
def chain_rule(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    sandwich(point, Mp - Mq, term, joint, log_bound(point, Mp, Mq), (1, label_is_nonnegative))
    for worked in splits.prove().chains:  # the heart of the proof, so it is shown in place
        point.record(worked.start, worked.steps)
    s.have(Integrable(after), why="by Gibbs' inequality, its integrand lies between two integrable functions")
    return (
        s.calc(before - after / pi1)
        .eq(Int(joint - term, x, X) / pi1, why="write both divergences as one integral")
        .eq(lost / pi1, by=(-1 / pi1, point.both_sides(point.use(splits))), why="the calculation at each x")
        .qed()
    )


@lemma("The mixture contracts by its weight", Ge(pi1 * before, after), given=setting)
def contracts(s: Scope) -> Theorem:
    identity, point = s.use(chain_rule), s.almost_every(x, X)
    mean = point.integrate(point.have(Ge(Mp * label, 0), by=[(1, splits), (1, label_is_nonnegative)]))
    return (
        s.calc(pi1 * before)
        .eq(after + lost, by=identity, why="the chain rule")
        .ge(after, by=mean, why="Gibbs' inequality for the label")
        .qed()
    )


nothing_lost = Eq(pi1 * before, after)


@lemma("Equality forces p = q wherever there is noise", agree_under_noise, given=setting, premises=[nothing_lost])
def equality_case(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    point.close(point.have(NonNegative(joint - term), by=(1, label_is_nonnegative), why="Gibbs, for the label"))
    vanishes(s, joint - term, x, X, by=(1, nothing_lost))
    point.have(Eq(joint, term), by=(1, Eq(joint - term, 0)), why="a nonnegative function with integral 0")
    agree = point.use(label_is_zero_only_if)
    return point.close(point.accept(agree, why="Gibbs' equality case, cross-multiplied", shown=agree_under_noise.body))


@lemma("If p = q wherever there is noise, nothing is lost", nothing_lost, given=setting, premises=[agree_under_noise])
def equality_converse(s: Scope) -> Theorem:
    point, same = s.almost_every(x, X), Eq(term, joint)
    noisy, quiet = point.given(Positive(g(x))), point.given(Eq(g(x), 0))
    mixing, pure = noisy.given(Positive(pi0)), noisy.given(Eq(pi0, 0))
    equal = mixing.have(Eq(p(x), q(x)), by=(1 / (pi0 * g(x)), agree_under_noise.body))
    whole = pure.have(Eq(pi1, 1), by=(-1, Eq(pi0, 0)))
    with_noise = noisy.cases(pi0, mixing.have(same, by=equal), pure.have(same, by=whole))
    each = point.both_sides(point.cases(g(x), with_noise, quiet.have(same, by=Eq(g(x), 0))))
    return s.calc(pi1 * before).eq(after, by=(-1, each), why="at each point p = q, or else the label is certain").qed()


@lemma(
    "A mixture with positive noise is strict",
    AlmostAll(x, X, Eq(p(x), q(x))),
    given=[setting, Positive(pi0), ForAll(x, X, Positive(g(x)))],
    premises=[nothing_lost],
)
def positive_is_strict(s: Scope) -> Theorem:
    s.use(equality_case)
    point = s.almost_every(x, X)
    return point.close(
        point.have(
            Eq(p(x), q(x)),
            by=(1 / (pi0 * g(x)), agree_under_noise.body),
            why="equality forces π₀ g (p − q) = 0; divide by π₀ g",
        )
    )


def label_means(f: Any) -> list[Any]:
    """The mean log-probability that the classifier built from f gives to the right label: of data, and of noise."""
    total = or_one(Mp) if f is p else mixed(f)
    return [Mean(p(x), log(pi1 * f(x) / total), x, X), Mean(g(x), log(pi0 * g(x) / total), x, X)]


def contrast(f: Any) -> Any:
    """The noise-contrastive objective J(f), to be maximised."""
    data, noise = label_means(f)
    return notation(f"J({f})", f"J({f})", lambda: data + pi0 / pi1 * noise)()


# Here q is any positive function: its mass plays no part.
unnormalised = [
    Positive(pi1),
    Positive(pi0),
    density(p(x), x, X),
    ForAll(x, X, Positive(q(x))),
    density(g(x), x, X),
    Integrable(before),
    [Integrable(mean) for f in (p, q) for mean in label_means(f)],
]


@lemma("The loss of a mixture", Eq(before - after / pi1, contrast(p) - contrast(q)), given=unnormalised)
def objective(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    same = point.use(conditioning.same_logarithm, {conditioning.t: Mp})
    mixtures = point.both_sides(point.have(Eq(term, Mp * log(or_one(Mp) / Mq)), by=(-1, same)))
    return (
        s.calc(before - after / pi1)
        .eq(
            contrast(p) - contrast(q),
            by=(-1 / pi1, mixtures),
            why="split the mixture into data and noise, and collect the terms that hold p alone",
        )
        .qed()
    )


loss = -log(pi1 * q(x) / Mq) - pi0 / pi1 * Mean(g(x), log(pi0 * g(x) / Mq), x, X)
per_sample = loss_lemma(objective.title, objective.statement.lhs, (p(x), x, X), loss, contrast(p), given=unnormalised)(
    objective.proof
)
