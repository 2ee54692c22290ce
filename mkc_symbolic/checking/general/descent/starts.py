"""Tables to start from: those at which inequalities are tight, and others close to them."""

from collections.abc import Sequence
from math import prod

import numpy as np

from .floats import Floats

_BITS = 3


def starting_tables(
    random: np.random.Generator, laws: Sequence[tuple[tuple[int, ...], int]], count: int
) -> list[Floats]:
    """For each law, given by the shape of its outputs and the number of its inputs: (input, output, start)."""
    kinds = _uniform, _small_weights, _few_atoms, _from_bits, _spread_out
    shared, is_exact = random.integers(len(kinds), size=count), random.random(count) < 0.5
    distance = 10 ** random.uniform(-3, 0, count) * ~is_exact
    tables, earlier = [], {}
    for shape, inputs in laws:
        size = prod(shape), inputs * count
        kind = np.where(random.random(count) < 0.7, shared, random.integers(len(kinds), size=count))
        options = [one(random, shape, size) for one in kinds]
        table = np.choose(np.tile(kind, inputs), options).reshape(-1, inputs, count).swapaxes(0, 1)
        table[:, 0] += table.sum(axis=1) == 0
        if (shape, inputs) in earlier:
            table = np.where(random.random(count) < 0.4, earlier[shape, inputs], table)
        earlier[shape, inputs] = table
        tiny = 10 ** random.uniform(-6, -1, table.shape) * (~is_exact & (random.random(count) < 0.7))
        tables.append(np.where(table > 0, table * np.exp(distance * random.normal(size=table.shape)), tiny))
    return tables


def _uniform(_random: np.random.Generator, _shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    return np.ones(size)


def _small_weights(random: np.random.Generator, _shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    return random.choice([0.0, 1, 1, 2, 3], size)


def _few_atoms(random: np.random.Generator, _shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    ranks = random.random(size).argsort(axis=0)
    return 1.0 * (ranks < random.integers(1, min(max(size[0], 2), 5), size[1]))


def _spread_out(random: np.random.Generator, _shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    return np.exp(random.normal(size=size) * random.choice([0.5, 1, 3], size[1]))


def _from_bits(random: np.random.Generator, shape: tuple[int, ...], size: tuple[int, int]) -> Floats:
    """Each variable is a sum of some independent bits. That gives copies, parities, Markov chains and independence."""
    bits = (np.arange(2**_BITS)[:, None] >> np.arange(_BITS)) & 1
    weights = (random.choice([1.0, 1, 1 / 3], (_BITS, size[1])) ** bits[:, :, None]).prod(axis=1)
    values = [bits @ random.integers(states, size=(_BITS, size[1])) % states for states in shape]
    table = np.zeros(size)
    np.add.at(table, (np.ravel_multi_index(values, shape), np.arange(size[1])), weights)
    return table
