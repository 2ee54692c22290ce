"""Section 3.3: mixing with noise.

The claims and their evidence are here. The proof of Lemma 3 is in mkc_symbolic/theory/lemma3_mixture.py.
"""

from collections.abc import Iterator
from itertools import product

from sympy import S

from mkc_symbolic.prove import (
    AlmostAll,
    Counterexample,
    Eq,
    Exact,
    Exhaustive,
    ForAll,
    Int,
    Model,
    NonNegative,
    Numeric,
    Scope,
    Section,
    Steps,
    Theorem,
    density,
    law,
    lemma,
    notation,
    rules,
    unfold,
    variables,
)
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.lemma3_mixture import Mp, X, after, before, g, lost, p, pi0, pi1, q, x

from . import missed_states, wide_noise
from . import small_spaces as small
from .instances import laplace, laplace_logistic, student, three_states, two_states, two_steps

section = Section(
    "Lemma 3: a binary mixture",
    "§3.3, Lemma 3",
    r"""
    Toss a coin c. With probability π₁ it shows 1, and we report a real sample. With probability π₀ = 1 − π₁ it shows
    0, and we report one from a known noise density g. Hide the coin, and what is left is the mixture

    $$\Phi_g^b\{p\}(x) = \pi_0\,g(x) + \pi_1\,p(x). \qquad \text{(5)}$$

    While the label c is kept, the divergence is π₁·KL(p‖q), because the noise is the same under p and q. Hiding the
    label loses the divergence between the two answers to the question "is this x real?". That is Lemma 3.

    So the mixture shrinks KL by at least the factor π₁, and Eq. 1 holds with β = 1/π₁. Its contraction compares two
    classifiers, which is the root of noise-contrastive estimation. We need π₁ > 0 for β to exist. A point that both the
    data and the noise miss contributes 0, and the data's posterior is taken as 0 there. Supporting lemmas let the model
    have zeros where the data do, with noise at them.
    """,
    notebook="lemma3",
)

three_and_noise = Model("Three states and noise", three_states, g=law(1, 2, 2), pi_1=S(2) / 3)
missed_state = Model("Data and noise that both miss a state", three_and_noise, p=law(1, 1, 0), g=law(1, 2, 0))
wider_noise = Model("Noise where the model has no mass", three_and_noise, p=law(1, 2, 0), q=law(3, 1, 0))
student_noise = Model("Laplace and logistic laws, with Student noise", laplace_logistic, g=student, pi_1=S(2) / 3)
laplace_noise = Model("The same laws, with Laplace noise", laplace_logistic, g=laplace(0, 2), pi_1=S(1) / 2)

(c,) = variables("c")
labels = Steps(0, 1)
joint = notation(r"\hat p(#1, #2)", "p̂(#1, #2)", lambda x, c: (1 - c) * pi0 * g(x) + c * pi1 * p(x))(x, c)
ingredients = [NonNegative(pi1), NonNegative(pi0), density(p(x), x, X), density(g(x), x, X)]


@lemma("Hiding the label gives the mixture", ForAll(x, X, Eq(Int(joint, c, labels), Mp)), ingredients)
def label_sums_out(s: Scope) -> Theorem:
    point, total = s.every(x, X), Int(joint, c, labels)
    both_labels = point.accept(rules.write_out(unfold(total)))
    return point.close(point.calc(total).eq(Mp, by=(1, both_labels), why="add the terms for c = 0 and c = 1").qed())


@lemma("The labelled law has mass 1", Eq(Int(Int(joint, c, labels), x, X), 1), ingredients)
def has_mass_one(s: Scope) -> Theorem:
    return (
        s.calc(Int(Int(joint, c, labels), x, X))
        .eq(Int(Mp, x, X), by=label_sums_out, why="sum over the label")
        .eq(1, why="p and g have mass 1, and the weights add up to 1")
        .qed()
    )


@lemma("The labelled law is nonnegative", ForAll(x, X, ForAll(c, labels, NonNegative(joint))), ingredients)
def nonnegative(s: Scope) -> Theorem:
    return s.have(s.goal, why="no factor of either term is negative")


section.claim(
    "mixture.distribution",
    "The mixture is the marginal of a labelled joint law",
    "The sample and its label have a joint law, and the mixture is what is left when the label is hidden.",
    [label_sums_out, has_mass_one, nonnegative],
    [Exact(three_and_noise)],
    location="§3.3, Eq. 5",
    featured=[label_sums_out, has_mass_one],
)

section.claim(
    "lemma3.identity",
    "Mixture contraction is an average label KL",
    """
    The contraction is 1/π₁ times the mean, over the mixture, of the divergence between the posteriors of the label.
    The proof first splits the logarithm at one point x, for both labels, and then integrates over x.
    """,
    mixture.chain_rule,
    [
        Exact(three_and_noise),
        Exact(missed_state),
        Numeric(student_noise),
        Numeric(laplace_noise),
        Exact(wider_noise, wide_noise.chain_rule),
    ],
    further=[wide_noise.chain_rule],
    featured=[mixture.chain_rule],
)

section.claim(
    "lemma3.nonnegative",
    "The mixture contracts by the factor π₁",
    "Mixing both densities with the same noise leaves at most the share π₁ of their divergence.",
    mixture.contracts,
    [
        Exact(three_and_noise, lost=lost),
        Exact(missed_state, lost=lost),
        Numeric(laplace_noise),
        Exact(wider_noise, wide_noise.contracts),
    ],
    further=[wide_noise.contracts],
    featured=[mixture.contracts],
)

no_noise = Model("No noise at all", two_states, g=law(1, 1), pi_1=1)
noise_elsewhere = Model(
    "Noise only where p and q agree", three_states, p=law(2, 1, 1), q=law(4, 1, 3), g=law(1, 0, 0), pi_1=S(1) / 2
)
no_noise_on_steps = Model("Step densities on (0, 2), and no noise", two_steps, g=two_steps["p"], pi_1=1)

section.refute(
    "lemma3.strict.as_printed",
    "Is every binary mixture strict?",
    """
    Lemma 3 adds that the contraction is zero only if p = q, for any noise and any weight. Where there is no noise the
    label is certain, so a difference there goes unseen. Noise that is positive everywhere, as is customary, restores
    it.
    """,
    printed=AlmostAll(x, X, Eq(p(x), q(x))),
    supposing=[mixture.setting, Eq(before, after / pi1)],
    evidence=[
        Counterexample(no_noise, KL=before),
        Counterexample(noise_elsewhere, KL=before),
        Counterexample(no_noise_on_steps, KL=before),
    ],
    grade="omitted hypothesis",
    as_printed=r"""
    \mathrm{KL}(p \| q) - \frac{1}{\pi_1} \mathrm{KL}(\Phi_g^b\{p\} \| \Phi_g^b\{q\}) = 0 \iff p = q \text{ (a.e.)}
    """,
    repaired=mixture.positive_is_strict,
)


def noise_criterion() -> Iterator[tuple[object, bool]]:
    """On three states, a mixture is strict exactly when it has noise and the noise has at most one zero."""
    pairs = [pair for pair in product(small.laws(3, 2), repeat=2) if small.has_finite_divergence(*pair)]
    for noise, odds in product(small.laws(3, 2), range(3)):
        mixed = {w: [odds * n * sum(w) + k * sum(noise) for n, k in zip(noise, w, strict=True)] for w, _ in pairs}
        ties = 0
        for data, model in pairs:
            is_zero = small.divergence(mixed[data], mixed[model]) == sum(noise) * small.divergence(data, model)
            gaps = [odds * n * (a * sum(model) - b * sum(data)) for n, a, b in zip(noise, data, model, strict=True)]
            yield (noise, odds, data, model), is_zero != any(gaps)
            ties += is_zero and data != model
        yield (noise, odds, "strict"), (ties == 0) == (odds > 0 and noise.count(0) <= 1)


no_gap = Model("Noise everywhere, and q = p", three_and_noise, q=law(3, 2, 1))
unseen_gap = Model("Noise only where p and q agree, and data that miss a state", noise_elsewhere, p=law(1, 1, 0))
one_missed = Model(
    "Noise that misses one state, and p = q, which miss another",
    three_and_noise,
    N=3,
    a=3,
    p=law(0, 1, 2),
    q=law(0, 1, 2),
    g=law(1, 2, 0),
)
two_missed = Model("Noise that misses two states", noise_elsewhere, N=3, a=2, b=3, p=law(1, 1, 0))
noise_outside = Model("Noise only where the model has no mass", wider_noise, g=law(0, 0, 1))
when_q_has_zeros = wide_noise.equality_case, wide_noise.equality_converse
when_two_are_missed = missed_states.moved_has_mass_one, missed_states.moved_differs, missed_states.two_are_not

section.claim(
    "lemma3.strict",
    "Exact equality condition for the mixture",
    """
    The contraction is zero exactly when p = q wherever there is noise. So noise that is positive everywhere, with
    π₀ > 0, makes the mixture strict.

    On N states the supporting lemmas say more: the mixture is strict exactly when the noise π₀g misses at most one.
    Total mass fixes that one, even if q has zeros. But if it misses both a and b, then for any positive q, moving the
    mass of b to a gives other data of which nothing is lost.
    """,
    [mixture.equality_case, mixture.equality_converse, mixture.positive_is_strict],
    [
        Exact(noise_elsewhere, mixture.equality_case, mixture.equality_converse),
        Exact(unseen_gap, mixture.equality_case, mixture.equality_converse),
        Exact(no_gap, mixture.positive_is_strict),
        Exact(one_missed, missed_states.one_is_harmless),
        Exact(two_missed, *when_two_are_missed),
        Exact(noise_outside, *when_q_has_zeros),
        Exhaustive(noise_criterion),
    ],
    further=[*when_q_has_zeros, missed_states.one_is_harmless, *when_two_are_missed],
    featured=[mixture.equality_case, mixture.equality_converse, mixture.positive_is_strict],
)

kernel = rules  # saved notebooks import it from here
