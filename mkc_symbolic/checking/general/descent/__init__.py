"""A search for counterexamples near equality, in floating point. Nothing here is believed: it only proposes."""

import numpy as np

from ....limits import CHECK_BATCH
from ...finding import NoValue, Witness
from .family import TrialFamily, as_rational
from .floats import Floats
from .margins import UNMET, Margins
from .rounding import Shortening

_WALKERS = 32
_ROUNDED = 8  # of the most moderate members, and as many of those that break the claim most


def proposals(family: TrialFamily, generations: int, seed: int) -> list[Witness]:
    """Witnesses in short rationals, at which the claim seems to fail. ``NoValue`` if the family cannot read it."""
    with np.errstate(all="ignore"):
        members = _descended(margins := Margins(family), np.random.default_rng(seed), generations)
        choices = (True, False)[: bool(members.size) * (1 + bool(family.rows))]
        found = [one for zeros in choices if (one := Shortening(margins, zeros).shortest(members)) is not None]
        found.sort(key=margins.seems_infinite)
    return [family.witness(one) for one in dict.fromkeys(tuple(map(as_rational, one[:, 0])) for one in found)]


def _descended(margins: Margins, random: np.random.Generator, generations: int) -> Floats:
    """The members that seem to break the claim. Ever fewer walkers each go to the best of ever more random moves."""
    family, (least, most, entries) = margins.family, CHECK_BATCH
    members = family.starts(random, 4 * most)
    margins(members[:, :2])
    count = int(np.clip(2 * entries // max(margins.work.entries, 1), least, most))
    members = members[:, : 4 * count]
    if margins.equations:
        count, generations = max(count // (1 + len(members) // 4), least), generations // 3
        members = np.concatenate([members, margins.repaired(members[:, : 2 * count])], axis=1)
    scores, is_tie = margins(members)
    if not np.isfinite(scores).any():
        raise NoValue
    ties = members[:, is_tie & (not family.statement.question.holds_if(0))]
    if ties.size and scores.min() >= 0 and Shortening(margins, True).shortest(ties := ties[:, :_ROUNDED]) is not None:
        return ties
    # Where the sides are equal the margin is flat, and many starts are one law in another order.
    scores = np.where(is_tie, np.maximum(scores, 1), scores)
    scores, distinct = np.unique(scores.astype(np.float32), return_index=True)
    members, strides = members[:, distinct], np.zeros((len(members), len(distinct)))
    for generation in range(generations):
        if scores.min() < 0 or (margins.equations and generation > 1 and scores.min() >= UNMET):
            break
        kept = np.argsort(scores)[: min(_WALKERS >> (4 * generation // generations), count // 4)]
        members, scores, strides = members[:, kept], scores[kept], strides[:, kept]
        parents = np.repeat(np.arange(len(kept)), count // len(kept))
        steps = _steps(random, members[:, parents], strides[:, parents], margins.lo >= 0)
        children = margins.repaired(margins.moved(members[:, parents], steps))
        measured = margins(children).margins
        best = measured.reshape(len(kept), -1).argmin(axis=1) + np.arange(len(kept)) * (count // len(kept))
        gains = measured[best] < scores
        members, scores = np.where(gains, children[:, best], members), np.where(gains, measured[best], scores)
        strides = np.where(gains, steps[:, best], strides / 2)
    members = members[:, np.argsort(scores)[: (scores < 0).sum()]]
    moderate = np.argsort(abs(np.log(abs(members) + (members == 0))).sum(axis=0))
    return np.concatenate([members[:, moderate[:_ROUNDED]], members[:, :_ROUNDED]], axis=1)


def _steps(random: np.random.Generator, members: Floats, strides: Floats, is_positive: Floats) -> Floats:
    """Of every size, in some numbers or in all; on along the last move; and towards or away from the uniform law."""
    count = members.shape[1]
    steps = random.normal(size=members.shape) * 10 ** random.uniform(-3, 0.5, count)
    steps *= random.random(members.shape) < random.choice([0.2, 0.5, 1], count)
    steps += strides * random.uniform(0, 3, count) * (random.random(count) < 0.4)
    logarithms = np.log(np.where(is_positive & (members > 0), members, 1))
    return np.asarray(steps + logarithms * random.uniform(-1, 1, count) * (random.random(count) < 0.15))
