"""Exact divergences on a few states, in whole numbers, so that a criterion can be tried on every small case."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import combinations, product
from math import gcd

from sympy import factorint, primepi

Weights = Sequence[int]


def laws(states: int, top: int) -> list[tuple[int, ...]]:
    """Every law whose weights are whole numbers up to ``top``, once each."""
    return [weights for weights in product(range(top + 1), repeat=states) if gcd(*weights) == 1]


@cache
def _log(n: int) -> int:
    # The exponents of n's primes, 64 bits each. Logarithms of primes are independent, so sums of them compare exactly.
    return sum(int(power) << (64 * int(primepi(prime))) for prime, power in factorint(n).items())


def divergence(p: Weights, q: Weights) -> int:
    """A code for sum(p) * KL(p ‖ q), with the weights scaled to laws. Codes add, and only equal values share one."""
    return sum(a * (_log(a) - _log(b)) for a, b in zip(p, q, strict=True) if a) + sum(p) * (_log(sum(q)) - _log(sum(p)))


def keeps_divergence(p: Weights, q: Weights, image_p: Weights, image_q: Weights) -> bool:
    return divergence(p, q) * sum(image_p) == divergence(image_p, image_q) * sum(p)


def has_finite_divergence(p: Weights, q: Weights) -> bool:
    return all(b or not a for a, b in zip(p, q, strict=True))


def pushed(p: Weights, rows: Sequence[Weights]) -> list[int]:
    """The image of p under a kernel whose rows have one sum."""
    return [sum(a * entry for a, entry in zip(p, column, strict=True)) for column in zip(*rows, strict=True)]


def overlaps(rows: Sequence[Weights]) -> list[tuple[int, int]]:
    """The edges of the overlap graph: pairs of states that can reach the same output."""
    return edges(len(rows), lambda i, j: any(a and b for a, b in zip(rows[i], rows[j], strict=True)))


def edges(states: int, are_joined: Callable[[int, int], bool]) -> list[tuple[int, int]]:
    return [pair for pair in combinations(range(states), 2) if are_joined(*pair)]


def ratio_is_constant_on_components(p: Weights, q: Weights, graph: Iterable[tuple[int, int]]) -> bool:
    """In the graph's part on the support of q."""
    return all(p[i] * q[j] == p[j] * q[i] for i, j in graph if q[i] and q[j])


def is_connected(states: int, graph: Sequence[tuple[int, int]]) -> bool:
    reached = {0}
    for _ in range(states):
        reached |= {state for edge in graph if reached & set(edge) for state in edge}
    return len(reached) == states
