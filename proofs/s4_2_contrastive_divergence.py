"""Section 4.2: contrastive divergence."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import Any

from sympy import Expr, S, log

from mkc_symbolic.prove import (
    KL,
    AlmostAll,
    Between,
    Counterexample,
    Deriv,
    Dominated,
    Eq,
    Exact,
    Exhaustive,
    ForAll,
    Ge,
    Gt,
    In,
    Indices,
    Int,
    Integrable,
    Lemma,
    Line,
    Mean,
    Model,
    Numeric,
    Positive,
    Scope,
    Section,
    Smooth,
    Space,
    Theorem,
    Witness,
    channel,
    density,
    functions,
    law,
    lemma,
    markov_kernel,
    notation,
    or_one,
    rules,
    table,
    unfold,
    variables,
)
from mkc_symbolic.theory import lemma1_kernel as markov

from . import finite_chains
from . import small_spaces as small
from .instances import Function, laplace, logistic, spread, three_states
from .unnormalised import DATA_NAMES, MODEL_NAMES, image_under, normalised, p, qtilde, theta

section = Section(
    "Contrastive divergence",
    "§4.2",
    """
    Take for the kernel one step of a Markov chain that leaves the model unchanged, such as a Gibbs or Metropolis
    move. Then only the data move, to p_θ, and the contraction is KL(p‖q_θ) − KL(p_θ‖q_θ): how much closer one step
    brings the data to the model. This is Hinton's contrastive divergence.

    The kernel now depends on θ, and so does p_θ. The update used in practice ignores that, and we work out exactly
    which term of the gradient it leaves out.
    """,
    notebook="s4_2_contrastive_divergence",
)

X = Space("X")
x, y = variables("x y")
q, T = functions("q T")
step = T(y, x, theta)
moved = notation(r"p_\theta(#1)", "p_θ(#1)", lambda y: Int(step * p(x), x, X))(y)
moved_data = image_under(finite_chains.STEP_NAMES, DATA_NAMES, moved.body, y)
moved_model = image_under(finite_chains.STEP_NAMES, MODEL_NAMES, Int(step * q(x, theta), x, X), y)
before = KL(p(x), q(x, theta), x, X)
contraction, CD = before - KL(moved_data, moved_model, y, X), before - KL(moved, q(y, theta), y, X)
posteriors = [
    notation(rf"T_{name}(#1 \mid #2)", f"T_{name}(#1|#2)", lambda x, y, f=f, image=image: step * f / image)(x, y)
    for name, f, image in (("p", p(x), or_one(moved)), ("q", q(x, theta), moved_model))
]
lost = Int(moved * KL(*posteriors, x, X), y, X)
setting = [
    density(p(x), x, X),
    density(q(x, theta), x, X, positive=True),
    markov_kernel(step, x, X, y, X),
    Integrable(before),
]
is_invariant = AlmostAll(y, X, Eq(moved_model, q(y, theta)))


def from_lemma_1(s: Scope, general: Lemma) -> Theorem:
    s.have(AlmostAll(y, X, Positive(moved_model)), by=is_invariant)
    return s.use(general, {markov.Y: X, markov.q(x): q(x, theta), markov.T(y, x): step})


@lemma("The contraction is the contrastive divergence", Eq(contraction, CD), setting, premises=is_invariant)
def objective(s: Scope) -> Theorem:
    from_lemma_1(s, markov.chain_rule)
    return s.calc(contraction).eq(CD, by=is_invariant, why="the kernel leaves the model unchanged").qed()


@lemma("It is an average posterior divergence", Eq(CD, lost), setting, premises=is_invariant)
def posterior_form(s: Scope) -> Theorem:
    chain_rule = from_lemma_1(s, markov.chain_rule)
    steps = s.calc(CD).eq(contraction, by=objective, why="the lemma above")
    return steps.eq(lost, by=chain_rule, why="Lemma 1").qed()


@lemma("It is nonnegative", Ge(CD, 0), setting, premises=is_invariant)
def nonnegative(s: Scope) -> Theorem:
    data_processing = from_lemma_1(s, markov.data_processing)
    steps = s.calc(CD).eq(contraction, by=objective, why="the first lemma")
    return steps.ge(0, by=data_processing, why="data processing").qed()


def metropolis(y: Expr, x: Expr, theta: Expr) -> Expr:
    """Steps to a neighbour among three states with weights 1, θ, θ², for θ ≥ 1."""
    up, down = S.Half, 1 / (2 * theta)
    return [[up, up, 0], [down, up - down, up], [0, down, 1 - down]][x - 1][y - 1]


metropolis_chain = Model(
    "A Metropolis step on three states",
    three_states,
    q=lambda x, theta: theta ** (x - 1) / (1 + theta + theta**2),
    T=metropolis,
    theta=2,
)
from_one_end = Model("Data at one end, from which one step misses the other", metropolis_chain, p=law(1, 0, 0))
copula_chain = Model(
    "A power law on (0, 1), and a chain that keeps it",
    X=Between(0, 1),
    p=lambda x: 6 * x * (1 - x),
    q=lambda x, theta: theta * x ** (theta - 1),
    T=lambda y, x, theta: theta * y ** (theta - 1) * (1 + (2 * x**theta - 1) * (2 * y**theta - 1) / 2),
    theta=2,
)

section.claim(
    "cd.objective",
    "A model-invariant kernel gives contrastive divergence",
    "If the kernel leaves q_θ unchanged, its contraction is KL(p‖q_θ) − KL(p_θ‖q_θ), which is never negative.",
    [objective, posterior_form, nonnegative],
    [Exact(metropolis_chain, lost=lost), Exact(from_one_end, lost=lost), Numeric(copula_chain)],
)

ergodic_chain = Model(
    "An ergodic chain that only relabels p",
    X=Indices(3),
    p=law(2, 1, 1),
    q=lambda x, theta: S(1) / 3,
    T=lambda y, x, theta: channel([0, 1, 0], [1, 0, 1], [1, 0, 1])(y, x),
    theta=1,
)
one_state = Model("The same chain, which moves data on one state to another", ergodic_chain, p=law(1, 0, 0))
ergodic_steps = Model(
    "The same chain, with each state spread over an interval",
    ergodic_chain,
    X=Between(0, 3),
    p=spread(ergodic_chain["p"], 3),
    T=lambda y, x, theta: spread(lambda *states: ergodic_chain["T"](*states, theta), 3)(y, x),
)
is_the_model = AlmostAll(x, X, Eq(p(x), q(x, theta)))

no_divergence = [is_invariant, Eq(CD, 0)]
same_posteriors = AlmostAll(y, X, AlmostAll(x, X, Eq(step * p(x) * moved_model, step * q(x, theta) * moved)))


def nothing_is_lost(s: Scope) -> Theorem:
    return s.have(Eq(before, KL(moved, moved_model, y, X)), by=[(1, objective), (1, Eq(CD, 0))])


@lemma("Zero contrastive divergence forces equal posteriors", same_posteriors, setting, premises=no_divergence)
def equality_case(s: Scope) -> Theorem:
    nothing_is_lost(s)
    return s.accept(from_lemma_1(s, markov.equality_case), why="the equality case of Lemma 1", shown=same_posteriors)


@lemma(
    "A positive kernel identifies the data",
    is_the_model,
    [setting, AlmostAll(y, X, AlmostAll(x, X, Positive(step)))],
    premises=no_divergence,
)
def positive_is_strict(s: Scope) -> Theorem:
    nothing_is_lost(s)
    return s.accept(from_lemma_1(s, markov.positive_is_strict), why="a positive kernel is strict", shown=is_the_model)


section.refute(
    "cd.strict.as_printed",
    "Is every kernel that keeps the model strict?",
    """
    This is a caution, not an error: the paper assumes that the kernel is strict, and under that assumption all that it
    says holds. But leaving the model unchanged does not make a kernel strict, and neither does ergodicity. This chain
    turns p into a permutation of itself, which is as far from the uniform model as p was.
    """,
    printed=is_the_model,
    supposing=[setting, is_invariant, Eq(CD, 0)],
    evidence=[Counterexample(ergodic_chain, KL=before), Counterexample(ergodic_steps, KL=before)],
    grade="caution",
    as_printed=r"""
    \Phi_{T_\theta}^c\{q_\theta\} = q_\theta, \quad \text{where } \Phi_{T_\theta}^c \text{ is taken to be strict}
    """,
    repaired=positive_is_strict,
)


def overlap_criterion() -> Iterator[tuple[object, bool]]:
    """A chain on three states identifies the data exactly when its overlap graph is connected."""
    for entries in product(range(3), repeat=9):
        flows = [entries[:3], entries[3:6], entries[6:]]
        model = [sum(row) for row in flows]
        if all(model) and model == small.pushed([1, 1, 1], flows):
            rows, ties = [[flow * prod(model) // sum(row) for flow in row] for row in flows], 0
            for ratio in small.laws(3, 1)[:-1]:
                data = [r * weight for r, weight in zip(ratio, model, strict=True)]
                ties += small.keeps_divergence(data, model, small.pushed(ratio, flows), model)
            graph = small.overlaps(rows)
            yield flows, small.is_connected(3, graph) == (ties == 0)
            moves = [(i, j) for i, j in small.edges(3, lambda *_: True) if flows[i][j] or flows[j][i]]
            if small.is_connected(3, moves) and all(flows[i][i] for i in range(3)):
                yield (flows, "irreducible, and may stay put"), ties == 0


at_the_model = Model(
    "A chain that draws afresh from the model, which is p",
    ergodic_chain,
    p=law(1, 1, 1),
    T=lambda y, x, theta: S(1) / 3,
)
metropolis_at_rest = Model(
    "The Metropolis step, where the model is p",
    metropolis_chain,
    p=law(1, 2, 4),
    N=3,
    root=1,
    n=2,
    path=lambda x, k: min(x, k + 1),
)
lone_state = Model("The ergodic chain, whose first state overlaps no other", one_state, N=3, S=table(1, 0, 0))
when_connected = finite_chains.connected_identifies, finite_chains.irreducible_identifies

section.claim(
    "cd.strict",
    "When contrastive divergence identifies p",
    """
    Contrastive divergence is zero only if the posteriors agree wherever p_θ > 0, and for a positive kernel only if
    p = q_θ.

    On finitely many states, join two of them if one step can take both to the same place. Contrastive divergence
    identifies the data exactly when this overlap graph is connected. If instead no edge leaves some part S, it is also
    zero at q_θ given S, which is another law (see [Lemma 1](lemma1.ipynb#lemma1.strict)). An irreducible chain that can
    stay put at every state identifies the data, since each of its moves is an edge. In the supporting lemmas, a graph
    is connected if a path γ_x leads from one root to each state x.
    """,
    [equality_case, positive_is_strict],
    [
        Exact(ergodic_chain, equality_case),
        Exact(one_state, equality_case),
        Exact(at_the_model, positive_is_strict),
        Exact(metropolis_at_rest, *when_connected),
        Exact(lone_state, finite_chains.disconnected_does_not),
        Exhaustive(overlap_criterion),
    ],
    further=[*when_connected, finite_chains.disconnected_does_not],
    featured=[equality_case, positive_is_strict],
)

# The gradient. Here p_θ is any smooth family of densities, so the kernel may also stay put with positive probability.
r, Z = functions("r Z")
lo, hi = variables("a b")
p_theta = notation(r"p_\theta(#1)", "p_θ(#1)", lambda x: r(x, theta))(x)
model = normalised(qtilde(x, theta), Z(theta), x)
parts = KL(p(x), model, x, X), KL(p_theta, model, x, X)
score = Deriv(log(qtilde(x, theta)), theta)
U = notation("U", "U", lambda: Mean(p_theta, score, x, X) - Mean(p(x), score, x, X))()
D = notation("D", "D", lambda: -Int(Deriv(p_theta, theta) * log(p_theta / model), x, X))()
gradient, nearby = Deriv(parts[0] - parts[1], theta), Between(lo, hi)
smooth_family = [
    In(theta, nearby),
    density(p(x), x, X, positive=True),
    [ForAll(theta, nearby, one) for one in density(p_theta, x, X, positive=True)],
    [Positive(Z(theta)), Smooth(Deriv(Z(theta), theta)), ForAll(x, X, Positive(qtilde(x, theta)))],
    [ForAll(x, X, Smooth(Deriv(f, theta))) for f in (qtilde(x, theta), p_theta)],
    [Integrable(Mean(f, score, x, X)) for f in (p(x), p_theta)],
    [Integrable(part) for part in parts],
    [Dominated(Deriv(integral, theta)) for integral in (*parts, Int(p_theta, x, X))],
]


@lemma("The gradient has two terms", Eq(gradient, U + D), smooth_family)
def two_terms(s: Scope) -> Theorem:
    mass = Int(p_theta, x, X)
    drift = Int(Deriv(p_theta, theta), x, X)
    still = s.accept(
        rules.locally(s.fact(ForAll(theta, nearby, Eq(mass, 1))), Deriv(1, theta), s.fact(In(theta, nearby)))
    )
    under = [s.accept(rules.leibniz(unfold(integral), theta)) for integral in (mass, *parts)]
    s.have(Eq(drift, 0), by=[(1, still), (-1, under[0])], why="p_θ has mass 1 for every θ")
    first, second = (Deriv(f * log(f / model), theta) for f in (p(x), p_theta))
    return (
        s.calc(gradient)
        .eq(Int(first, x, X) - Int(second, x, X), why="differentiate under the integrals")
        .eq(U + D, why="the product rule; the derivative of log Z enters once with each sign")
        .qed()
    )


at_rest = [AlmostAll(x, X, Eq(f, model)) for f in (p(x), p_theta)]


@lemma("Both vanish where the model is right", Eq(U**2 + D**2, 0), smooth_family, premises=at_rest)
def both_vanish(s: Scope) -> Theorem:
    point = s.almost_every(x, X)
    same = point.have(Eq(p_theta, p(x)), by=at_rest)
    first = s.have(Eq(U, 0), by=point.integrate(same, score), why="p_θ = p")
    no_term = point.have(Eq(Deriv(p_theta, theta) * log(p_theta / model), 0), by=at_rest[1])
    second = s.have(Eq(D, 0), by=point.integrate(no_term), why="log 1 = 0")
    return s.have(s.goal, by=[(U, first), (D, second)])


def lazy_redraw(data: Function, unnormalised: Function, constant: Function) -> dict[str, Any]:
    """The chain stays put with probability ½, and otherwise draws afresh from the model."""
    after = lambda x, theta: (data(x) + unnormalised(x, theta) / constant(theta)) / 2  # noqa: E731
    return {"p": data, "qtilde": unnormalised, "Z": constant, "r": after, "a": S.Half, "b": 3}


metropolis_family = Model(
    "The Metropolis step, as θ varies",
    metropolis_chain,
    qtilde=lambda x, theta: theta ** (x - 1),
    Z=lambda theta: 1 + theta + theta**2,
    r=lambda y, theta: sum(metropolis(y, x, theta) * law(3, 2, 1)(x) for x in (1, 2, 3)),
    a=1,
    b=3,
)
lazy_bit = Model(
    "A bit, and a chain that redraws it half of the time",
    X=Indices(2),
    theta=1,
    **lazy_redraw(law(1, 3), lambda x, theta: theta ** (x - 1), lambda theta: 1 + theta),
)
right_bit = Model(
    "The same, where the model is right", lazy_bit, theta=2, **lazy_redraw(law(1, 2), lazy_bit["qtilde"], lazy_bit["Z"])
)
lazy_laplace = Model(
    "Logistic data, a Laplace model of scale θ, and the same lazy chain",
    X=Line,
    theta=2,
    **lazy_redraw(logistic(0), lambda x, theta: 2 * theta * laplace(0, theta)(x), lambda theta: 2 * theta),
)

section.claim(
    "cd.gradient",
    "The practical update drops one gradient term",
    """
    The gradient of contrastive divergence is U + D. Practice uses U, which needs only samples and the unnormalised
    model, and drops D, which comes from the dependence of p_θ on θ. Both vanish where the model is right; elsewhere D
    need not. Here p_θ is any smooth family of densities, which the cells call `r`.
    """,
    [two_terms, both_vanish],
    [
        Exact(metropolis_family, two_terms, U=U, D=D),
        Exact(right_bit, both_vanish),
        Witness(lazy_bit, Gt(0, D), U=U, D=D),
        Numeric(lazy_laplace, U=U, D=D, CD=parts[0] - parts[1]),
    ],
)

(
    section.route()
    .define(moved_data, "The operator is one step of a Markov chain whose equilibrium is the model.", number="2")
    .minimise(contraction, theta, "Type I, with β = 1:", number="7")
    .by(
        objective,
        """
        The step leaves q_θ unchanged. Write p_θ for the data after it. This is contrastive divergence, and the paper
        stops here: it is no mean of a known function, since the second term needs the density p_θ.
        """,
    )
    .state(two_terms, "If p_θ is smooth in θ, the gradient has two terms.")
    .define(
        [U, D], "U needs only the unnormalised model. D comes from the dependence of p_θ on θ, and practice drops it."
    )
    .sample(p(x), x, X)
    .sample(p_theta.xreplace({x: y}), y, X)
    .estimate(
        "Run one step of the chain from each data point $x^{(k)}$, to $y^{(k)}$, and move θ against this estimate.",
        term=U,
    )
)

kernel = rules  # saved notebooks import it from here
