"""Lecture, 16.1: what KL measures, entropy, and maximum likelihood."""

from sympy import S, log

from mkc_symbolic.prove import (
    KL,
    Counterexample,
    Entropy,
    Eq,
    Exact,
    ForAll,
    Ge,
    Gt,
    In,
    Int,
    Le,
    Lt,
    Mean,
    Model,
    NonNegative,
    NonZero,
    Numeric,
    Positive,
    Scope,
    Section,
    Theorem,
    Witness,
    density,
    functions,
    law,
    lemma,
    log_bound,
    notation,
    rules,
    same_argmin,
    table,
    variables,
)
from mkc_symbolic.theory import divergence as kl

from .finite_laws import (
    K,
    X,
    as_sample_mean,
    drawn,
    draws,
    empirical,
    i,
    is_sample,
    n,
    on_states,
    p,
    q,
    sample_mean,
    three_states,
    uniform,
    x,
)

section = Section(
    "Divergence, entropy and likelihood",
    "Lecture §16.1",
    r"""
    The paper takes KL for granted. Lecture 16 of IFT 6269 (S. Lacoste-Julien, Université de Montréal, 2018; notes by
    T. Majumdar) explains why it is the natural measure: it is the price of predicting, or of compressing, with the
    wrong law. It then shows that maximum likelihood minimises KL from the data, and that maximum entropy is the same
    problem seen from the other side.

    There are K states, for any K, and u is the uniform law on them. The model q is positive; p may have zeros. The
    divergence and the entropy are

    $$\mathrm{KL}(p \,\|\, q) = \sum_{x=1}^{K} p(x) \log \frac{p(x)}{q(x)} \quad \text{(16.1)}, \qquad
    H(p) = -\sum_{x=1}^{K} p(x) \log p(x) \quad \text{(16.3)}.$$

    The kernel has no min or max. So a claim first states its optimisation problem as the lecture does, and then
    says which inequalities express it. Those are what the kernel checks.
    """,
    notebook="lecture_information",
    source="lecture",
)
section.misprint(
    """
    "Jensen's equality" is the inequality. In the proof of Eq. 16.6, one p̂ has lost its hat. In Eq. 16.7 to 16.9,
    f(x, λ, ν) is the Lagrangian, and the label μ(x) is h(x). Some of these may come from the transcription.
    """,
    "Lecture §16.1.3 to §16.3",
)

pair = [density(p(x), x, X), density(q(x), x, X, positive=True)]
divergence, equal = KL(p(x), q(x), x, X), ForAll(x, X, Eq(p(x), q(x)))
log_loss = notation("L(p, q)", "L(p, q)", lambda: Mean(p(x), -log(q(x)), x, X))()
entropy = Entropy(p(x), x, X)
same_law = Model("Two copies of one law", three_states, q=law(3, 2, 1))


@lemma("The excess log-loss is KL", Eq(log_loss - entropy, divergence), pair)
def excess_loss(s: Scope) -> Theorem:
    return (
        s.calc(log_loss - entropy)
        .eq(Int(p(x) * (log(p(x)) - log(q(x))), x, X), why="both are means under p")
        .eq(divergence, why="log p − log q = log(p/q)")
        .qed()
    )


@lemma("No prediction beats the entropy", Ge(log_loss, entropy), pair)
def least_loss(s: Scope) -> Theorem:
    return (
        s.calc(log_loss)
        .eq(entropy + divergence, why="the excess is KL")
        .ge(entropy, by=on_states(s, kl.nonnegative, p(x), q(x)), why="Gibbs' inequality")
        .qed()
    )


@lemma("The true law attains the entropy", Eq(log_loss, entropy), pair, premises=equal)
def loss_attained(s: Scope) -> Theorem:
    return s.calc(log_loss).eq(entropy, by=equal, why="q = p").qed()


section.claim(
    "lecture.kl.excess_loss",
    "KL is the excess log-loss",
    r"""
    Predicting with q costs the log-loss L(p, q) on average. The least possible cost is the entropy, and the excess is
    KL:

    $$\min_q L(p, q) = L(p, p) = H(p), \qquad L(p, q) - \min_{q'} L(p, q') = \mathrm{KL}(p \,\|\, q).$$

    The minimum takes two lemmas: no positive q does better than H(p), and q = p, if p is positive, does as well.
    """,
    [excess_loss, least_loss, loss_attained],
    [Exact(three_states, excess_loss, least_loss), Exact(same_law, loss_attained), Numeric(three_states)],
    location="Lecture §16.1.1, Eq. 16.1-16.3",
)

(ell,) = functions("ell")
ideal_length, mean_length = Mean(p(x), -log(q(x)) / log(2), x, X), Mean(p(x), ell(x), x, X)
kraft = Le(Int(2 ** -ell(x), x, X), 1)


@lemma("The excess length is KL, in bits", Eq(ideal_length - entropy / log(2), divergence / log(2)), pair)
def excess_length(s: Scope) -> Theorem:
    return s.calc(ideal_length - entropy / log(2)).eq(divergence / log(2), why="the excess log-loss, in base 2").qed()


@lemma("No code is shorter than the entropy", Ge(mean_length, entropy / log(2)), pair[0], premises=kraft)
def shortest_code(s: Scope) -> Theorem:
    state = s.every(x, X)
    bound = state.integrate(log_bound(state, p(x), 2 ** -ell(x)))
    return (
        s.calc(mean_length)
        .eq((entropy + KL(p(x), 2 ** -ell(x), x, X)) / log(2), why="a length ℓ stands for a probability 2^−ℓ")
        .ge(
            (entropy + 1 - kraft.rhs) / log(2),
            by=(1 / log(2), bound),
            why="log s ≤ s − 1 at s = 2^−ℓ/p, and p has mass 1",
        )
        .ge(entropy / log(2), by=(1 / log(2), kraft), why="Kraft's inequality")
        .qed()
    )


one_bit = Model("A biased coin, and one bit for each side", K=2, p=law(1, 3), q=law(1, 1), ell=table(1, 1))

section.claim(
    "lecture.kl.coding",
    "KL is the excess code length",
    """
    A code built for q has the ideal lengths −log₂ q(x). On data from p it wastes KL(p‖q)/log 2 bits, and no lengths
    that meet Kraft's inequality do better than −log₂ p(x). Ideal lengths are real numbers: a code in whole bits may
    miss them.
    """,
    [excess_length, shortest_code],
    [Exact(one_bit), Witness(one_bit, Gt(mean_length, entropy / log(2)), entropy_in_bits=entropy / log(2))],
    location="Lecture §16.1.1",
)

(a,) = variables("a")
coin_entropy = notation("H(#1)", "H(#1)", lambda a: -a * log(a) - (1 - a) * log(1 - a))


@lemma(
    "A biased coin has less entropy than a fair one",
    Lt(coin_entropy(a), coin_entropy(S.Half)),
    [NonNegative(a), NonNegative(1 - a), NonZero(a - S.Half)],
)
def fair_is_best(s: Scope) -> Theorem:
    heads, tails = s.accept(rules.log_bound(a, S.Half, strict=True)), log_bound(s, 1 - a, S.Half)
    return (
        s.calc(coin_entropy(a))
        .lt(log(2), by=[(1, heads), (1, tails)], why="log s < s − 1 at s = 1/(2a), and likewise for 1 − a")
        .eq(coin_entropy(S.Half), why="two terms, each ½ log 2")
        .qed()
    )


section.claim(
    "lecture.entropy.bernoulli",
    "Bernoulli entropy peaks at 1/2",
    r"""
    A coin with bias a is least predictable when it is fair:

    $$\operatorname*{argmax}_{0 \le a \le 1} H(a) = \frac{1}{2}.$$

    That is, every other bias has a smaller entropy.
    """,
    fair_is_best,
    [Exact(Model("A coin with bias ¼", a=S(1) / 4)), Exact(Model("A coin with two tails", a=0))],
    location="Lecture §16.1.2, Eq. 16.4",
)


@lemma("The uniform law has entropy log K", Eq(Entropy(uniform(x), x, X), log(K)))
def uniform_entropy(s: Scope) -> Theorem:
    return s.calc(Entropy(uniform(x), x, X)).eq(log(K), why="K terms, each (log K)/K").qed()


section.claim(
    "lecture.entropy.uniform",
    "The uniform law has entropy log K",
    "K equally likely states have entropy log K.",
    uniform_entropy,
    [Exact(Model("A die", K=6))],
    location="Lecture §16.1.2, Eq. 16.5",
)

from_uniform = KL(p(x), uniform(x), x, X)


@lemma("Entropy is at most log K", Le(entropy, log(K)), pair[0])
def at_most_uniform(s: Scope) -> Theorem:
    return (
        s.calc(entropy)
        .eq(log(K) - from_uniform, why="log u(x) = −log K")
        .le(log(K), by=on_states(s, kl.nonnegative, p(x), uniform(x)), why="Gibbs' inequality")
        .qed()
    )


@lemma("Only the uniform law has that much", ForAll(x, X, Eq(p(x), uniform(x))), pair[0], premises=Eq(entropy, log(K)))
def only_uniform(s: Scope) -> Theorem:
    s.have(Eq(from_uniform, 0), by=(-1, Eq(entropy, log(K))), why="it is log K − H(p)")
    return s.accept(on_states(s, kl.zero_only_if_equal, p(x), uniform(x)), "so the two laws are equal", s.goal)


section.claim(
    "lecture.entropy.maximum",
    "The uniform law maximises entropy",
    r"""
    Among all laws on K states,

    $$\max_p H(p) = \log K, \qquad \operatorname*{argmax}_p H(p) = u.$$

    By the last claim u has that entropy. It remains to show that no law has more, and that no other has as much.
    """,
    [at_most_uniform, only_uniform],
    [Exact(three_states, at_most_uniform), Exact(Model("A fair die", K=6, p=lambda x: S(1) / 6), only_uniform)],
    location="Lecture §16.1.2",
)

(z,) = variables("z")


@lemma("Equal laws have divergence 0", Eq(divergence, 0), pair, premises=equal)
def zero_at_equal(s: Scope) -> Theorem:
    return s.calc(divergence).eq(0, by=equal, why="log 1 = 0").qed()


@lemma(
    "Laws that differ at one state have a positive divergence",
    Gt(divergence, 0),
    [pair, In(z, X), NonZero(p(z) - q(z))],
)
def positive_if_different(s: Scope) -> Theorem:
    s.have(NonNegative(divergence), by=on_states(s, kl.nonnegative, p(x), q(x)), why="Gibbs' inequality")
    apart, none, gap = s.given(Positive(divergence)), s.given(Eq(divergence, 0)), p(z) - q(z)
    agree = none.fact(on_states(none, kl.zero_only_if_equal, p(x), q(x)).conclusion, z)
    absurd = none.have(s.goal, by=[(1, Positive(gap**2)), (-gap, agree), (1, Eq(divergence, 0))])
    either = s.cases(divergence, apart.have(s.goal, by=(1, Positive(divergence))), absurd)
    return s.accept(either, "and at 0 the laws would agree everywhere, z included", s.goal)


section.claim(
    "lecture.kl.nonnegative",
    "Gibbs' inequality",
    "KL(p‖p) = 0, and KL(p‖q) > 0 whenever p ≠ q. The bound itself is log s ≤ s − 1 at s = q/p, averaged under p.",
    [zero_at_equal, positive_if_different],
    [Exact(same_law, zero_at_equal), Exact(Model("Three states", three_states, z=1), positive_if_different)],
    location="Lecture §16.1.3, items 1 and 4",
)

reverse = KL(q(x), p(x), x, X)

section.claim(
    "lecture.kl.asymmetric",
    "KL is not symmetric",
    "For some pairs, though not for all, KL(p‖q) and KL(q‖p) differ.",
    evidence=[
        Witness(
            Model("A fair coin and a biased one", K=2, p=law(1, 1), q=law(1, 3)),
            pair,
            Gt(divergence, reverse),
            forward=divergence,
            reverse=reverse,
        )
    ],
    location="Lecture §16.1.3, item 3",
)

(theta,) = variables("theta")
model = notation(r"p_\theta(#1)", "p_θ(#1)", lambda x: q(x, theta))
fitting = [is_sample, density(model(x), x, X, positive=True)]
misfit, sample_entropy = KL(empirical(x), model(x), x, X), Entropy(empirical(x), x, X)
mean_log_likelihood = sample_mean(lambda x: log(model(x)))
two_tosses = Model(
    "A head, a tail, and a fair coin",
    K=2,
    n=2,
    sample=table(1, 2),
    q=lambda x, theta: theta ** (2 - x) * (1 - theta) ** (x - 1),
    theta=S.Half,
)
three_tosses = Model("Three tosses, and a coin with bias ¼", two_tosses, n=3, sample=table(1, 2, 1), theta=S(1) / 4)

section.refute(
    "lecture.ml.entropy_sign.as_printed",
    "Which sign has the entropy in the empirical KL?",
    r"""
    The proof of Eq. 16.6 writes $+H(\hat p_n)$ for $\sum_x \hat p_n(x) \log \hat p_n(x)$, on three lines. The term is a
    constant, so the conclusion stands. In the code, the model is `q`.
    """,
    printed=Eq(misfit, sample_entropy - mean_log_likelihood),
    supposing=fitting,
    evidence=[Counterexample(two_tosses)],
    grade="error",
    location="Lecture §16.1.4",
    as_printed=r"""
    D_{\mathrm{KL}}(\hat p_n \| p_\theta) = H(\hat p_n) - \frac{1}{n} \sum_{i=1}^n \log p_\theta(x^{(i)})
    """,
)


@lemma("KL from the empirical law", Eq(misfit, -sample_entropy - mean_log_likelihood), fitting)
def empirical_divergence(s: Scope) -> Theorem:
    averaged = as_sample_mean(s, lambda x: log(model(x)))
    return (
        s.calc(misfit)
        .eq(misfit.body, why="the definition of KL")
        .eq(
            -sample_entropy - Int(empirical(x) * log(model(x)), x, X),
            why="split the logarithm; the sum of p̂ log p̂ is minus the entropy",
        )
        .eq(-sample_entropy - mean_log_likelihood, by=(-1, averaged), why="p̂ puts mass 1/n on each draw")
        .qed()
    )


section.claim(
    "lecture.ml.entropy_sign",
    "Empirical KL is minus entropy minus mean log-likelihood",
    r"""
    The empirical law $\hat p_n$ puts mass 1/n on each draw of the sample. Its divergence from a model is minus its
    entropy, less the mean log-likelihood.
    """,
    empirical_divergence,
    [Exact(three_tosses), Numeric(three_tosses)],
    location="Lecture §16.1.4",
)


@same_argmin(
    "Maximum likelihood minimises KL from the empirical law",
    theta,
    objective=misfit,
    loss=-Int(log(model(drawn(i))), i, draws),
    constant=-sample_entropy,
    scale=1 / n,
    given=fitting,
)
def same_solutions(s: Scope) -> Theorem:
    return s.accept(s.use(empirical_divergence), "the last claim; H(p̂) is free of θ", s.goal)


section.claim(
    "lecture.ml.equivalence",
    "Maximum likelihood minimises KL from the empirical law",
    r"""
    The likeliest model is the one nearest to the data:

    $$\operatorname*{argmax}_\theta \prod_{i=1}^n p_\theta(x^{(i)}) =
    \operatorname*{argmin}_\theta \mathrm{KL}(\hat p_n \,\|\, p_\theta). \qquad \text{(16.6)}$$

    The kernel shows that the divergence is a negative multiple of the log-likelihood, plus a constant. So the two
    problems have the same solutions, if any.
    """,
    same_solutions,
    [Exact(three_tosses)],
    location="Lecture §16.1.4, Eq. 16.6",
)

kernel = rules  # saved notebooks import it from here
