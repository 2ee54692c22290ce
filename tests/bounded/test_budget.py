"""Searches count steps, so a busy machine gives the same answers."""

import time
from itertools import count
from types import SimpleNamespace

import pytest
import sympy as sp

import mkc_symbolic as mkc
from mkc_symbolic.bounded import budget, spend, within
from mkc_symbolic.errors import TimeLimit
from mkc_symbolic.terms import Int


def steps_until_stopped(allowed, step):
    taken = []

    def search():
        for n in count():
            spend()
            taken.append(n)
            step()

    with pytest.raises(TimeLimit, match="steps"):
        within(allowed, search)
    return len(taken)


def test_slow_steps_are_as_many_as_quick_ones():
    assert steps_until_stopped(20, lambda: None) == steps_until_stopped(20, lambda: time.sleep(0.01)) == 20


def test_an_inner_search_spends_the_steps_of_the_outer():
    assert steps_until_stopped(20, lambda: within(100, spend, 4)) == 4


def test_the_seconds_for_one_step_bound_the_searches_inside_too():
    def stall():
        while True:
            pass

    with pytest.raises(TimeLimit, match=r"0\.05 s"):
        within(1000, lambda: within(1000, stall, seconds=60), seconds=0.05)


def test_a_divergence_takes_the_same_steps_on_a_busy_machine(here, monkeypatch):
    x, (a, b) = sp.Symbol("x", real=True), sp.symbols("a b", positive=True)
    p = mkc.Density(sp.exp(-a * x) * a, {x: sp.Interval(0, sp.oo)})
    q = mkc.Density(sp.exp(-sp.Abs(x - b)) / 2, {x: sp.Reals})

    def measured():
        budget.forget()
        return within(10**6, lambda: (mkc.kl(p, q), budget._budget.get().meter.spent), seconds=1000)

    measured()  # sympy's own caches are then as full for one run as for the other
    calm = measured()
    # A process that gets a fifth of a core sees the wall clock run five times as fast as its own.
    clock = SimpleNamespace(process_time=time.process_time, monotonic=lambda: 5 * time.process_time())
    monkeypatch.setattr(budget, "time", clock)
    assert measured() == calm
    assert calm[1] > 0
    assert not calm[0].has(Int)
