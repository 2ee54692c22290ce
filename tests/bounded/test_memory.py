"""A worker that answers call after call does not grow. Memory is counted in Python's blocks, which load cannot move."""

import sys

import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.bounded import run
from mkc_symbolic.bounded.worker import _empty_caches
from mkc_symbolic.limits import MAX_REMEMBERED_BLOCKS
from mkc_symbolic.terms import free

x, a = sp.Symbol("x", real=True), sp.Symbol("a", positive=True)
RAY = {x: sp.Interval(0, sp.oo)}
CALLS = {
    "a sign": lambda n: mkc.check(x**2 + n, ">", x),
    "a counterexample": lambda n: mkc.check(sp.exp(x), ">", n * x**2),
    "an integral": lambda n: mkc.check(sp.Integral(sp.exp(-n * a * x), (x, 0, sp.oo)), "==", 1 / (n * a)),
    "evaluate": lambda n: mkc.evaluate(sp.Integral(1 / (n + x**3), (x, 0, 1)), 5),
    "entropy": lambda n: mkc.entropy(mkc.Density(n * sp.exp(-n * x), RAY)),
}


def lasting_blocks():
    _empty_caches()
    return sys.getallocatedblocks()


@pytest.mark.parametrize("name", CALLS)
def test_a_call_leaves_nothing_outside_the_caches(name):
    counts = []
    for batch in range(2, 12), range(12, 52):
        for n in batch:
            CALLS[name](n)
        counts.append(run(lasting_blocks))
    assert counts[1] - counts[0] < 40 * 25


def test_the_caches_are_emptied_once_they_have_grown():
    def fill():
        for n in range(MAX_REMEMBERED_BLOCKS // 4):
            free(sp.Dummy() + n)
        return free.cache_info().currsize

    assert run(fill) > 1000
    assert run(lambda: free.cache_info().currsize) == 0
