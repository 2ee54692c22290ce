"""A graph either has the paths that one lemma asks for, or the part that its converse asks for; never neither."""

from random import Random

from mkc_symbolic.proofs import overlap_graph, s3_1_lemma1
from mkc_symbolic.proofs import small_spaces as small
from mkc_symbolic.prove import Exact, Model, channel, law, table

CLAIM = s3_1_lemma1.section["lemma1.strict"]
STATES, OUTPUTS = 5, 4


def random_case(seed):
    random = Random(seed)
    reach = [random.sample(range(OUTPUTS), random.choice([1, 2])) for _ in range(STATES)]
    rows = [[random.randint(1, 3) * (output in outputs) for output in range(OUTPUTS)] for outputs in reach]
    return rows, [1, *(random.randint(0, 3) for _ in range(STATES - 1))]


def paths_from_the_first(rows, weights):
    edges = [(a + 1, b + 1) for a, b in small.overlaps(rows) if weights[a] and weights[b]]
    paths = {1: [1]}
    for _ in range(STATES):
        for a, b in [*edges, *map(reversed, edges)]:
            if a in paths:
                paths.setdefault(b, [*paths[a], b])
    return paths


def passing(rows, weights):
    """Whether the lemma for a connected support applies, and whether those for the other case do."""
    paths = paths_from_the_first(rows, weights)
    part = [int(state + 1 in paths) for state in range(STATES)]
    model = Model(
        "Random",
        N=STATES,
        M=OUTPUTS,
        T=channel(*rows),
        q=law(*weights),
        p=law(*(inside * weight for inside, weight in zip(part, weights, strict=True))),
        S=table(*part),
        root=1,
        n=STATES - 1,
        path=lambda x, k: paths.get(x, [1])[: k + 1][-1],
    )
    sides = [overlap_graph.connected_is_strict], s3_1_lemma1.when_disconnected
    return tuple(CLAIM.check(Exact(model, *lemmas)).passed for lemmas in sides)


def test_exactly_one_side_of_the_criterion_applies():
    assert {passing(*random_case(seed)) for seed in range(12)} == {(True, False), (False, True)}
