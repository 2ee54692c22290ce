"""Conditioning on one output, which the data may miss: the step that Lemmas 1, 2 and 4 share.

The data and the model have the weights w f and w g there. If the data have no mass, their conditional is 0.
"""

from collections.abc import Callable

from sympy import Expr, log

from ..kernel import Theorem
from ..tactics.divisors import no_delta, or_one
from ..tactics.gibbs import gibbs, gibbs_equality, log_bound, vanishes
from ..tactics.lemma import Lemma, lemma
from ..tactics.notation import KL, functions, variables
from ..tactics.scope import Scope
from ..terms import AlmostAll, Eq, Ge, Int, Integrable, NonNegative, Positive, Space

X = Space("X")
x, t = variables("x t")
w, f, g, h = functions("w f g h")

P, Q = Int(w(x) * f(x), x, X), Int(w(x) * g(x), x, X)
data, model = f(x) / or_one(P), g(x) / Q
joint, within = Int(w(x) * f(x) * log(f(x) / g(x)), x, X), Int(w(x) * data * log(data / model), x, X)
proportional = AlmostAll(x, X, Eq(w(x) * f(x) * Q, w(x) * g(x) * P))

has_mass = [[AlmostAll(x, X, NonNegative(one(x))) for one in (w, f)], Integrable(P)]
setting = [has_mass, AlmostAll(x, X, Positive(g(x))), Positive(Q)]


def reached(s: Scope, mass: Expr) -> tuple[Scope, Theorem]:
    """The case of a positive mass, and the equation by which ``or_one`` leaves it as it is."""
    case = s.given(Positive(mass))
    return case, case.accept(no_delta(mass))


def _missed(s: Scope) -> tuple[Scope, Scope, Theorem]:
    """The case of no mass, a point in it, and that the data have no weight at that point."""
    case = s.given(Eq(P, 0))
    vanishes(case, P.body, x, X)
    point = case.almost_every(x, X)
    return case, point, point.fact(Eq(P.body, 0))


@lemma("A mass of 0 absorbs either logarithm", Eq(t * log(or_one(t)), t * log(t)), given=NonNegative(t))
def same_logarithm(s: Scope) -> Theorem:
    (positive, plain), zero = reached(s, t), s.given(Eq(t, 0))
    return s.cases(t, positive.have(s.goal, by=plain), zero.have(s.goal, by=Eq(t, 0)))


@lemma("The data are their mass times their conditional", AlmostAll(x, X, Eq(P * w(x) * data, P.body)), given=has_mass)
def restores(s: Scope) -> Theorem:
    (positive, plain), (_, point, nothing) = reached(s, P), _missed(s)
    return s.cases(P, positive.have(s.goal, by=plain), point.close(point.have(s.goal.body, by=(-1, nothing))))


mean = Int(w(x) * f(x) * h(x), x, X)


@lemma("So is any mean under them", Eq(P * Int(w(x) * data * h(x), x, X), mean), given=[has_mass, Integrable(mean)])
def restores_mean(s: Scope) -> Theorem:
    s.use(restores)
    point = s.almost_every(x, X)
    same = point.have(Eq(P * w(x) * data * h(x), mean.body), by=(h(x), restores.statement.body))
    return s.have(s.goal, by=(1, point.both_sides(same)))


@lemma("No mass, no divergence", Eq(joint, 0), given=[has_mass, setting[1]], premises=Eq(P, 0))
def nothing_to_tell(s: Scope) -> Theorem:
    _, point, nothing = _missed(s)
    weighed, idle, no_term = point.given(Positive(f(x))), point.given(Eq(f(x), 0)), Eq(joint.body, 0)
    term = point.cases(f(x), weighed.have(no_term, by=(log(f(x) / g(x)), nothing)), idle.have(no_term, by=Eq(f(x), 0)))
    return point.integrate(term)


@lemma("The logarithm splits", Eq(P * within, joint - P * log(P / Q)), given=[setting, Integrable(joint)])
def splits(s: Scope) -> Theorem:
    (positive, plain), zero = reached(s, P), s.given(Eq(P, 0))
    zero.use(nothing_to_tell)
    return s.cases(P, positive.have(s.goal, by=plain), zero.have(s.goal))


factored = Int(P * w(x) * data * log(P * data / (Q * model)), x, X)


@lemma("Each weight is its mass times its conditional", Eq(joint, factored), given=[setting, Integrable(joint)])
def factors(s: Scope) -> Theorem:
    (positive, plain), zero = reached(s, P), s.given(Eq(P, 0))
    zero.use(nothing_to_tell)
    return s.cases(P, positive.have(s.goal, by=plain), zero.have(s.goal))


@lemma(
    "Where there are data, their conditional has mass 1",
    Eq(P * log(P / Q) * Int(w(x) * data, x, X), P * log(P / Q)),
    given=setting,
)
def has_mass_one(s: Scope) -> Theorem:
    positive, plain = reached(s, P)
    return s.cases(P, positive.have(s.goal, by=plain), s.given(Eq(P, 0)).have(s.goal))


def split_in_steps(
    point: Scope,
    at_point: Callable[[Lemma], Theorem],
    start: Expr,
    masses: tuple[Expr, Expr],
    conditionals: tuple[Expr, Expr],
    factoring: str,
) -> Theorem:
    """``splits``, worked in a lemma's own notation. ``start`` is its ``joint``; ``factoring`` is the first reason."""
    (mass, model_mass), (ours, theirs), over = masses, conditionals, (start.var, start.space)
    outer, inner = log(mass / model_mass), mass * KL(ours, theirs, *over)
    steps = (
        point.calc(start)
        .eq(
            Int(mass * ours * log(mass * ours / (model_mass * theirs)), *over), by=(1, at_point(factors)), why=factoring
        )
        .eq(Int(mass * ours * (outer + log(ours / theirs)), *over), why="the logarithm of a product is a sum")
        .eq(mass * outer * Int(ours, *over) + inner, why=f"two integrals; take out what does not depend on {start.var}")
        .eq(
            mass * outer + inner,
            by=(1, at_point(has_mass_one)),
            why="a conditional density has mass 1; where the data have no mass, every line is 0",
        )
    )
    # Turned round, so that integrating it shows that its long side converges.
    return point.have(Eq(mass * outer + inner, start), by=(-1, steps.qed()))


@lemma("Gibbs' inequality for the conditionals", Ge(P * within, 0), given=[setting, Integrable(within)])
def nonnegative(s: Scope) -> Theorem:
    (positive, plain), zero = reached(s, P), s.given(Eq(P, 0))
    bound = gibbs(positive, f(x) / P, model, x, X, weight=w(x), by=plain)
    return s.cases(P, positive.have(s.goal, by=[(P, bound), plain]), zero.have(s.goal, by=(within, Eq(P, 0))))


@lemma("Its equality case", proportional, given=[setting, Integrable(within)], premises=Eq(P * within, 0))
def zero_only_if(s: Scope) -> Theorem:
    (positive, plain), (_, missed, nothing) = reached(s, P), _missed(s)
    zero = positive.have(Eq(within, 0), by=(1 / P, Eq(P * within, 0)))
    gibbs_equality(positive, f(x) / P, model, x, X, weight=w(x), by=[zero, plain])
    point = positive.almost_every(x, X)
    crossed = point.have(proportional.body, by=(P * Q, Eq(w(x) * f(x) / P, w(x) * model)))
    return s.cases(P, point.close(crossed), missed.close(missed.have(proportional.body, by=(Q, nothing))))


@lemma("The converse", Eq(P * within, 0), given=[setting, Integrable(within)], premises=proportional)
def zero_if(s: Scope) -> Theorem:
    (positive, plain), zero = reached(s, P), s.given(Eq(P, 0))
    point, no_term = positive.almost_every(x, X), Eq(within.body, 0)
    # Where w > 0 the ratio under the logarithm is 1; where w = 0 it has no weight.
    weighed, idle = point.given(Positive(w(x))), point.given(Eq(w(x), 0))
    ratio = weighed.have(Eq(f(x), model * P), by=(1 / (w(x) * Q), proportional.body))
    term = point.cases(w(x), weighed.have(no_term, by=[ratio, plain]), idle.have(no_term, by=Eq(w(x), 0)))
    return s.cases(P, positive.have(s.goal, by=(P, point.integrate(term))), zero.have(s.goal))


# The model may miss the output too. Then so do the data, and the term is 0 log(0/1).
term = P * log(P / or_one(Q))
any_output = [has_mass, AlmostAll(x, X, Positive(g(x))), Integrable(Q), Integrable(joint)]


def _by_the_model(s: Scope) -> tuple[Scope, Theorem, Scope]:
    """The case Q > 0, with its equation for ``or_one``; and the case Q = 0, in which w, P and ``joint`` are 0."""
    (positive, plain), zero = reached(s, Q), s.given(Eq(Q, 0))
    vanishes(zero, Q.body, x, X)
    point = zero.almost_every(x, X)
    idle = point.have(Eq(w(x), 0), by=(1 / g(x), Eq(Q.body, 0)))
    point.close(idle), point.integrate(idle, f(x)), zero.use(nothing_to_tell)
    return positive, plain, zero


@lemma("An output's term is at least the difference of the masses", Ge(term, P - Q), given=any_output)
def term_from_below(s: Scope) -> Theorem:
    positive, plain, zero = _by_the_model(s)
    return s.cases(Q, positive.have(s.goal, by=[log_bound(positive, P, Q), plain]), zero.have(s.goal))


@lemma("The log-sum inequality", Ge(joint, term), given=any_output)
def log_sum(s: Scope) -> Theorem:
    positive, plain, zero = _by_the_model(s)
    return s.cases(Q, positive.have(s.goal, by=[(-1, splits), (1, nonnegative), plain]), zero.have(s.goal))


@lemma("Its equality case", proportional, given=any_output, premises=Eq(joint, term))
def log_sum_is_tight_only_if(s: Scope) -> Theorem:
    positive, plain, zero = _by_the_model(s)
    positive.have(Eq(P * within, 0), by=[(1, splits), (1, Eq(joint, term)), plain])
    return s.cases(Q, positive.use(zero_only_if), zero.have(proportional))


@lemma("The converse", Eq(joint, term), given=any_output, premises=proportional)
def log_sum_is_tight_if(s: Scope) -> Theorem:
    positive, plain, zero = _by_the_model(s)
    return s.cases(Q, positive.have(s.goal, by=[(-1, splits), (1, zero_if), plain]), zero.have(s.goal))
