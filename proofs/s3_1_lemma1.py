"""Section 3.1: a Markov kernel contracts KL.

The claims and their evidence are here. The proof of Lemma 1 is in mkc_symbolic/theory/lemma1_kernel.py.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement, product

from sympy import exp

from mkc_symbolic.prove import (
    AlmostAll,
    Between,
    Counterexample,
    Eq,
    Exact,
    Exhaustive,
    Indices,
    Model,
    Numeric,
    Ray,
    Section,
    channel,
    law,
    table,
)
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory.lemma1_kernel import X, after, before, lost, p, q, x

from . import components, overlap_graph
from . import small_spaces as small
from .instances import gamma_density, laplace_logistic, spread, three_states, two_states, two_steps

section = Section(
    "Lemma 1: a conditional distribution",
    "§3.1, Lemma 1",
    r"""
    The most general way to blur a density is to pass each x through a noisy channel, or *kernel*, T(y|x), and keep
    only y. The *image* of p is

    $$\Phi_T^c\{p\}(y) = \int_X T(y \mid x)\,p(x) \,dx. \qquad \text{(2)}$$

    The pair (x, y) tells p from q exactly as well as x alone, because the channel is the same under both. So whatever
    is lost by keeping only y is what x would still have told us once y is known: the divergence between the two
    posteriors of x, $T_p$ and $T_q$, averaged over y. That is Lemma 1, and it gives Eq. 1 with β = 1.

    The lemma is stated as a sum, before = after + lost, so that no infinite terms are ever subtracted. The kernel may
    have zeros, and an output that the data miss contributes 0. Y is the set of outputs that q reaches. That loses
    nothing, since p reaches no others; the inequality and its equality case are also proved on any Y.
    """,
    notebook="lemma1",
)

noisy_channel = Model("Three states and a noisy channel", three_states, Y=Indices(2), T=channel([3, 1], [1, 1], [1, 4]))
gamma_rates = Model(
    "Gamma laws, and an exponential with rate x",
    X=Ray,
    Y=Ray,
    p=gamma_density(3, 1),
    q=gamma_density(2, 2),
    T=lambda y, x: x * exp(-x * y),
)
noisy_sign = Model(
    "Laplace and logistic laws, and a noisy sign",
    laplace_logistic,
    Y=[-1, 1],
    T=lambda y, x: 1 / (1 + exp(-y * x)),
)
missed_output = Model(
    "Data that miss an output", X=Indices(2), Y=Indices(2), p=law(1, 0), q=law(1, 1), T=channel([1, 0], [0, 1])
)
short_reach = Model(
    "Data that miss an output of a noisy channel",
    three_states,
    Y=Indices(3),
    p=law(2, 1, 0),
    T=channel([3, 1, 0], [1, 1, 0], [0, 1, 4]),
)
idle_output = Model("An output that no state reaches", missed_output, Y=Indices(3), T=channel([1, 0, 0], [0, 1, 0]))

section.claim(
    "lemma1.identity",
    "Kernel contraction is an average posterior KL",
    """
    What a kernel takes off KL(p‖q) is the mean, over its output, of the divergence between the two posteriors. This is
    the *chain rule* for KL. The proof first splits the logarithm at one output y, and then integrates over y.
    """,
    markov.chain_rule,
    [
        Exact(noisy_channel, contraction=before - after, lost=lost),
        Exact(short_reach, contraction=before - after, lost=lost),
        Numeric(gamma_rates, Eq(before - after, lost), KL=before),
        Numeric(noisy_sign, Eq(before - after, lost), KL=before),
    ],
)

section.claim(
    "lemma1.nonnegative",
    "Data processing",
    "No kernel makes two densities easier to tell apart.",
    markov.data_processing,
    [
        Exact(noisy_channel),
        Exact(missed_output),
        Exact(idle_output, markov.data_processing_on_any),
        Numeric(noisy_sign),
    ],
    further=[markov.data_processing_on_any],
    featured=[markov.data_processing],
)

identity_channel = Model("A channel that copies its input", two_states, Y=Indices(2), T=channel([1, 0], [0, 1]))
two_blocks = Model(
    "A channel whose overlap graph has two components",
    X=Indices(3),
    Y=Indices(3),
    p=law(1, 3, 6),
    q=law(2, 6, 2),
    T=channel([1, 1, 0], [1, 4, 0], [0, 0, 1]),
)
two_intervals = Model(
    "Step densities on (0, 2), and a kernel that redraws x within its half",
    two_steps,
    Y=Between(0, 2),
    T=lambda y, x: spread(identity_channel["T"], 2)(y, x),
)

section.refute(
    "lemma1.strict.as_printed",
    "Is every kernel strict?",
    """
    Lemma 1 adds that, for any kernel, the contraction is zero only if p = q. A channel that copies its input loses
    nothing, whatever p and q are. A kernel that is positive everywhere restores it, and the identity and the inequality
    are untouched.
    """,
    printed=AlmostAll(x, X, Eq(p(x), q(x))),
    supposing=[markov.setting, Eq(before, after)],
    evidence=[
        Counterexample(identity_channel, KL=before),
        Counterexample(two_blocks, KL=before),
        Counterexample(two_intervals, KL=before),
    ],
    grade="omitted hypothesis",
    as_printed=r"\mathrm{KL}(p \| q) - \mathrm{KL}(\Phi_T^c\{p\} \| \Phi_T^c\{q\}) = 0 \iff p = q \text{ (a.e.)}",
    repaired=markov.positive_is_strict,
)


def overlap_criterion() -> Iterator[tuple[object, bool]]:
    """The overlap graph decides equality and strictness, for every pattern of zeros of a 3 × 3 kernel."""
    patterns = [[6 * entry // sum(row) for entry in row] for row in small.laws(3, 1)]
    pairs = [pair for pair in product(small.laws(3, 2), repeat=2) if small.has_finite_divergence(*pair)]
    for rows in combinations_with_replacement(patterns, 3):
        graph, image, ties = small.overlaps(rows), {w: small.pushed(w, rows) for w in small.laws(3, 2)}, []
        for data, model in pairs:
            is_zero = small.keeps_divergence(data, model, image[data], image[model])
            yield (rows, data, model), is_zero == small.ratio_is_constant_on_components(data, model, graph)
            ties += [model] if is_zero and data != model else []
        yield (rows, "strict where q > 0"), small.is_connected(3, graph) != any(all(model) for model in ties)
        yield (rows, "strict on all pairs"), (len(graph) == 3) != bool(ties)


no_gap = Model("A noisy channel, and q = p", noisy_channel, q=law(3, 2, 1))
unused_bridge = Model(
    "Three states in a row, and a model that misses the middle one",
    N=3,
    M=3,
    T=channel([1, 0, 0], [1, 1, 0], [0, 1, 0]),
    p=law(1, 0, 0),
    q=law(1, 0, 2),
    S=table(1, 0, 0),
)
one_block = Model("The two components, and a path in the first", two_blocks, N=3, M=3, n=1, route=lambda k: k + 1)
in_a_row = Model(
    "Four states in a row, and p = q, which miss the last",
    N=4,
    M=3,
    T=channel([1, 0, 0], [1, 1, 0], [0, 1, 1], [0, 0, 1]),
    p=law(3, 2, 1, 0),
    q=law(3, 2, 1, 0),
    root=1,
    n=2,
    path=lambda x, k: min(x, k + 1),
)
in_a_ring = Model(
    "Any two of three states overlap, and p = q",
    unused_bridge,
    T=channel([1, 1, 0], [0, 1, 1], [1, 0, 1]),
    p=law(1, 0, 2),
)
far_ends = Model("The two ends of the row, which do not overlap", unused_bridge, q=law(1, 0, 1), a=1, b=3)
edge_criterion = overlap_graph.level_if_lossless, overlap_graph.lossless_if_level, overlap_graph.constant_on_components
when_disconnected = overlap_graph.disconnected_is_not, *components.part_is_another_law

section.claim(
    "lemma1.strict",
    "Exact equality condition for a kernel",
    r"""
    Nothing is lost exactly when the two posteriors agree at the outputs that the data reach. A kernel that is positive
    everywhere is therefore strict.

    On finitely many states the supporting lemmas say more. Join two states when some output can come from both. Let q
    have zeros too, with p = 0 there. Nothing is lost exactly when p/q is constant on each component of this *overlap
    graph* within the support of q.

    So the kernel is strict at q exactly when that part of the graph is connected. If a path $\gamma_x$ leads from one
    root to each of its states x, then p = q; each state is joined to itself, so a short path can wait. If instead no
    edge leaves some part S, nothing is lost between q given S and q. For positive q, that is the whole graph. The
    kernel is strict on all pairs exactly when the graph is complete.
    """,
    [markov.equality_case, markov.equality_converse, markov.positive_is_strict],
    [
        Exact(two_blocks, markov.equality_case, markov.equality_converse),
        Exact(missed_output, markov.equality_case, markov.equality_converse),
        Exact(idle_output, markov.equality_case_on_any),
        Exact(no_gap, markov.positive_is_strict),
        Exact(one_block, *edge_criterion),
        Exact(in_a_row, overlap_graph.connected_is_strict),
        Exact(unused_bridge, *when_disconnected),
        Exact(in_a_ring, overlap_graph.complete_is_strict),
        Exact(far_ends, overlap_graph.incomplete_is_not),
        Exhaustive(overlap_criterion),
    ],
    further=[
        markov.equality_case_on_any,
        *edge_criterion,
        overlap_graph.connected_is_strict,
        *when_disconnected,
        overlap_graph.complete_is_strict,
        overlap_graph.incomplete_is_not,
    ],
    featured=[markov.equality_case, markov.equality_converse, markov.positive_is_strict],
)
