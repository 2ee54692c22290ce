"""The overlap criterion for a chain on N states that keeps the model: when contrastive divergence identifies p."""

from sympy import Expr

from mkc_symbolic.prove import (
    KL,
    Delta,
    Eq,
    ForAll,
    Int,
    Lemma,
    Positive,
    Scope,
    Theorem,
    density,
    lemma,
    markov_kernel,
    no_delta,
    notation,
    or_one,
)

from . import components, overlap_graph
from .components import crossed, data, in_graph, is_connected, is_level, p, q
from .instances import Function
from .overlap_graph import M, T, y
from .paths import States, size, x, z
from .unnormalised import MODEL_NAMES, image_under, theta

STEP_NAMES = r"\Phi_{T_\theta}^c", "Φ_Tθ^c"


def model(x: Expr) -> Expr:
    return q(x, theta)


def move(x: Expr, z: Expr) -> Expr:
    return T(z, x, theta)


moved = notation(r"p_\theta(#1)", "p_θ(#1)", lambda y: Int(move(x, y) * p(x), x, States))(y)
moved_model = image_under(STEP_NAMES, MODEL_NAMES, Int(move(x, y) * model(x), x, States), y)
overlap = notation("O(#1, #2)", "O(#1, #2)", lambda x, z: Int(move(x, y) * move(z, y), y, States))
no_divergence = Eq(KL(p(x), model(x), x, States) - KL(moved, model(y), y, States), 0)
nothing_lost = Eq(KL(p(x), or_one(model(x)), x, States), KL(moved, or_one(moved_model), y, States))
chain = [density(model(x), x, States, positive=True), markov_kernel(move(x, y), x, States, y, States)]
is_invariant = ForAll(y, States, Eq(moved_model, model(y)))
is_the_model = ForAll(x, States, Eq(p(x), model(x)))


def _as_a_kernel(s: Scope, general: Lemma) -> Theorem:
    return s.use(general, {M: size, T(y, x): move(x, y), q(x): model(x)})


def _misses_nothing(s: Scope) -> list[Theorem]:
    """The model is positive and is kept, so these equations turn Lemma 1's contraction into contrastive divergence."""
    point = s.every(y, States)
    plain = point.close(point.accept(no_delta(model(y))))
    s.have(ForAll(x, States, Eq(p(x) * Delta(model(x), 0), 0)), by=plain)
    point.have(Positive(moved_model), by=is_invariant)
    return [plain, point.close(point.accept(no_delta(moved_model))), s.fact(is_invariant)]


def _identifies(s: Scope, weight: Function) -> Theorem:
    equal = in_graph(s, components.connected_forces_equality, weight, model)
    return s.accept(equal, why="so p/q_θ is constant along each path, and both laws have mass 1", shown=is_the_model)


@lemma(
    "A chain whose overlap graph is connected identifies the data",
    is_the_model,
    [data, chain],
    premises=[is_invariant, is_connected(overlap, model), no_divergence],
)
def connected_identifies(s: Scope) -> Theorem:
    s.have(nothing_lost, by=[(1, no_divergence), *_misses_nothing(s)])
    level = _as_a_kernel(s, overlap_graph.level_if_lossless)
    s.accept(level, why="the overlap criterion of Lemma 1", shown=is_level(overlap, model))
    return _identifies(s, overlap)


@lemma(
    "So does an irreducible chain that can stay put",
    is_the_model,
    [data, chain, ForAll(x, States, Positive(move(x, x)))],
    premises=[is_invariant, is_connected(move, model), no_divergence],
)
def irreducible_identifies(s: Scope) -> Theorem:
    s.have(nothing_lost, by=[(1, no_divergence), *_misses_nothing(s)])
    sources, first = _as_a_kernel(s, overlap_graph.level_at_each_output).conclusion, s.every(x, States)
    pair = first.every(z, States)
    level = pair.have(
        Eq(move(x, z) * crossed(x, z, model), 0),
        by=(1 / move(z, z), pair.fact(sources, z, x, z)),
        why="a move from x to z has the output z, which z can give too; the sources of an output share one ratio",
    )
    first.close(pair.close(level))
    return _identifies(s, move)


@lemma(
    "If no edge leaves a part S, contrastive divergence is zero at the model given S",
    no_divergence,
    chain,
    premises=[is_invariant, components.is_given_a_part(model), components.no_edge_leaves(overlap, model)],
)
def disconnected_does_not(s: Scope) -> Theorem:
    components.part_is_unseen(s, overlap, model)
    by = [(1, _as_a_kernel(s, overlap_graph.lossless_if_level)), *_misses_nothing(s)]
    return s.calc(no_divergence.lhs).eq(0, by=by, why="the overlap criterion of Lemma 1").qed()
