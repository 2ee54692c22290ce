"""Lemma 3 for a model with zeros, on any space. The data vanish where the model does, but the noise need not."""

from collections.abc import Callable

from sympy import Expr, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Delta,
    Eq,
    Ge,
    Int,
    Integrable,
    Mean,
    NonNegative,
    Positive,
    Scope,
    Theorem,
    density,
    lemma,
    log_bound,
    no_delta,
    notation,
    or_one,
    rules,
    sandwich,
    unfold,
    vanishes,
)
from mkc_symbolic.theory import conditioning
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.lemma3_mixture import Mp, Mq, X, agree_under_noise, g, p, pi0, pi1, q, x

before, after = KL(p(x), or_one(q(x)), x, X), KL(Mp, or_one(Mq), x, X)
joint, term = pi1 * p(x) * log(p(x) / or_one(q(x))), Mp * log(Mp / or_one(Mq))
within_support = AlmostAll(x, X, Eq(p(x) * Delta(q(x), 0), 0))
at_a_point = [Positive(pi1), Positive(pi0), [NonNegative(one(x)) for one in (p, q, g)]]
setting = [Positive(pi1), Positive(pi0), [density(one(x), x, X) for one in (p, q, g)], Integrable(before)]
nothing_lost = Eq(pi1 * before, after)


def _label(x: Expr) -> Expr:
    data, model = (or_one(one) for one in (Mp, Mq))
    return (pi1 * p(x) * log(p(x) * model / (or_one(q(x)) * data)) + pi0 * g(x) * log(model / data)) / data


label = notation(r"\mathrm{KL}\left(p(c \mid #1) \,\|\, q(c \mid #1)\right)", "KL(p(c|#1) ‖ q(c|#1))", _label)(x)
lost = Int(Mp * label, x, X)


def _by_the_model(s: Scope) -> tuple[Scope, list[Theorem], Scope, list[Theorem]]:
    """The case q > 0, with the equations that drop ``or_one``; and the case q = 0, with q = 0 and p = 0."""
    inside, outside = s.given(Positive(q(x))), s.given(Eq(q(x), 0))
    zeros = [outside.fact(Eq(q(x), 0)), outside.have(Eq(p(x), 0), by=[(1, within_support.body), Eq(q(x), 0)])]
    return inside, [inside.accept(no_delta(one)) for one in (q(x), Mq)], outside, zeros


def _from_a_positive_model(s: Scope, known: Callable[[Scope], Theorem]) -> Theorem:
    """A comparison that is ``known`` where q > 0. Where q = 0 the label is certain, and both sides are 0."""
    inside, plain, outside, zeros = _by_the_model(s)
    noisy, quiet, goal = outside.given(Positive(g(x))), outside.given(Eq(g(x), 0)), unfold(s.goal)
    only_noise = noisy.accept(rules.algebra(goal, [], [*zeros, *(noisy.accept(no_delta(one)) for one in (Mp, Mq))]))
    nothing = quiet.accept(rules.algebra(goal, [], [*zeros, quiet.fact(Eq(g(x), 0))]))
    bound = inside.accept(rules.algebra(goal, [(1, known(inside))], plain))
    return s.cases(q(x), bound, outside.cases(g(x), only_noise, nothing))


@lemma("Gibbs' inequality for the label, with zeros", Ge(joint, term), at_a_point, premises=within_support.body)
def label_is_nonnegative(s: Scope) -> Theorem:
    return _from_a_positive_model(s, lambda inside: inside.use(mixture.label_is_nonnegative))


@lemma("A term is at least the difference of the mixtures", Ge(term, Mp - Mq), at_a_point, within_support.body)
def _term_from_below(s: Scope) -> Theorem:
    return _from_a_positive_model(s, lambda inside: log_bound(inside, Mp, Mq))


@lemma("The logarithm splits", Eq(Mp * label, joint - term), at_a_point, within_support.body)
def _splits(s: Scope) -> Theorem:
    return _from_a_positive_model(s, lambda inside: inside.use(mixture.splits))


@lemma("Its equality case", agree_under_noise.body, at_a_point, premises=[within_support.body, Eq(joint, term)])
def label_is_zero_only_if(s: Scope) -> Theorem:
    inside, plain, outside, zeros = _by_the_model(s)
    inside.accept(rules.algebra(unfold(Eq(mixture.joint, mixture.term)), [(1, s.fact(Eq(joint, term)))], plain))
    return s.cases(q(x), inside.use(mixture.label_is_zero_only_if), outside.have(s.goal, by=zeros))


def _after_is_finite(s: Scope) -> Scope:
    point = s.almost_every(x, X)
    sandwich(point, Mp - Mq, term, joint, (1, _term_from_below), (1, label_is_nonnegative))
    s.have(Integrable(after), why="by Gibbs, its integrand lies between two integrable functions")
    return point


@lemma("The chain rule, with noise where q = 0", Eq(before - after / pi1, lost / pi1), setting, within_support)
def chain_rule(s: Scope) -> Theorem:
    point = _after_is_finite(s)
    return (
        s.calc(before - after / pi1)
        .eq(Int(joint - term, x, X) / pi1, why="write both divergences as one integral")
        .eq(
            lost / pi1,
            by=(-1 / pi1, point.both_sides(point.use(_splits))),
            why="as before where q > 0; where q = 0, the label is certain",
        )
        .qed()
    )


@lemma("The mixture contracts, with noise where q = 0", Ge(pi1 * before, after), setting, within_support)
def contracts(s: Scope) -> Theorem:
    point = _after_is_finite(s)
    mean = point.integrate(point.have(Ge(joint - term, 0), by=(1, label_is_nonnegative)))
    return s.calc(pi1 * before).ge(after, by=(1, mean), why="Gibbs' inequality for the label").qed()


@lemma("The equality case, with noise where q = 0", agree_under_noise, setting, [within_support, nothing_lost])
def equality_case(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    point.close(point.have(NonNegative(joint - term), by=(1, label_is_nonnegative), why="Gibbs, for the label"))
    vanishes(s, joint - term, x, X, by=(1, nothing_lost))
    point.have(Eq(joint, term), by=(1, Eq(joint - term, 0)), why="a nonnegative function with integral 0")
    agree = point.use(label_is_zero_only_if)
    return point.close(point.accept(agree, why="Gibbs' equality case, cross-multiplied", shown=agree_under_noise.body))


@lemma("Its converse", Eq(joint, term), at_a_point, premises=[within_support.body, agree_under_noise.body])
def _label_is_zero_if(s: Scope) -> Theorem:
    def where_positive(inside: Scope) -> Theorem:
        noisy, quiet, same = inside.given(Positive(g(x))), inside.given(Eq(g(x), 0)), Eq(mixture.joint, mixture.term)
        equal = noisy.have(Eq(p(x), q(x)), by=(1 / (pi0 * g(x)), agree_under_noise.body))
        return inside.cases(g(x), noisy.have(same, by=equal), quiet.have(same, by=Eq(g(x), 0)))

    return _from_a_positive_model(s, where_positive)


@lemma("Its converse, with noise where q = 0", nothing_lost, setting, [within_support, agree_under_noise])
def equality_converse(s: Scope) -> Theorem:
    point = _after_is_finite(s)
    each = point.both_sides(point.use(_label_is_zero_if))
    return s.calc(pi1 * before).eq(after, by=(1, each), why="at each point p = q, or else the label is certain").qed()


label_means = [Mean(p(x), log(pi1 * or_one(q(x)) / or_one(Mq)), x, X), Mean(g(x), log(pi0 * g(x) / or_one(Mq)), x, X)]
contrast = notation("J(q)", "J(q)", lambda: label_means[0] + pi0 / pi1 * label_means[1])()


@lemma(
    "The loss of a mixture, with noise where q = 0",
    Eq(before - after / pi1, mixture.contrast(p) - contrast),
    [setting, [Integrable(mean) for mean in (*mixture.label_means(p), *label_means)]],
    premises=within_support,
)
def objective(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    same = point.use(conditioning.same_logarithm, {conditioning.t: Mp})
    mixtures = point.both_sides(point.have(Eq(term, Mp * log(or_one(Mp) / or_one(Mq))), by=(-1, same)))
    why = "split the mixture into data and noise, and collect the terms that hold p alone"
    return s.calc(s.goal.lhs).eq(s.goal.rhs, by=(-1 / pi1, mixtures), why=why).qed()
