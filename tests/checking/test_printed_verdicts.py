"""A verdict prints in a few lines, which keep every assumption and every number of a small witness."""

import re
from random import Random

import pytest
import sympy as sp
from sympy import Rational, S

import mkc_symbolic as mkc
from mkc_symbolic.terms import Binder
from tests.seeds import seeds
from tests.test_printing_anywhere import printed

x, y = sp.symbols("x y", real=True)
i, j = sp.symbols("i j", integer=True)
p, q = (mkc.Density.abstract(name, {x: sp.Reals}) for name in "pq")


def cells(text):
    return [re.split(r"  +", line[5:]) for line in text.splitlines()[1:] if "kernel-checked" not in line]


def test_routine_hypotheses_are_worded_and_kept_in_the_users_variables():
    joint = mkc.Density.abstract("p", {x: sp.Reals, y: sp.Reals})
    verdict = mkc.check(mkc.mutual_information(joint, x, y), ">=", 0, timeout=120)
    finite = len(verdict.hypotheses) - 1
    (line,) = str(verdict).splitlines()[1:]
    assert line.startswith(f"  given that p is positive; {finite} integrals are finite")
    assert repr(verdict) == str(verdict)
    assert {held.var.name[0] for one in verdict.hypotheses for held in one.atoms(Binder)} == {"x", "y"}


def test_every_assumption_is_printed():
    symbols = sp.symbols("a:9", real=True)
    assumptions = tuple(one > 0 for one in symbols)
    assert all(f"  given {one}" in str(mkc.Verdict("conditional", "", assumptions)) for one in assumptions)
    verdict = mkc.check(mkc.kl(p, q) * symbols[0], ">=", 0, assumptions[0], timeout=120)
    assert str(verdict).splitlines()[1] == "  given a0 > 0"


def test_the_verdicts_of_an_objective_are_short():
    objective = mkc.derive(mkc.Diffusion(), mkc.Density(sp.exp(y * x - x**2), {x: sp.Reals}, normalized=False))
    for verdict in objective.contracts, objective.strict:
        assert len(str(verdict).splitlines()) <= 6 < len(verdict.hypotheses)
        assert "boundary terms cancel" in " ".join(str(verdict).split())


@pytest.mark.parametrize("seed", seeds(5))
def test_a_table_shows_each_mass(seed):
    random, states = Random(seed), [(a, b) for a in range(3) for b in (-1, 1)]
    weights = [[random.randint(0, 3) + (n == 0) for n in range(6)] for _ in "pq"]
    masses = [{state: Rational(one, sum(row)) for state, one in zip(states, row, strict=True)} for row in weights]
    witness = {name: mkc.Density.from_table(table, [i, j]) for name, table in zip("pq", masses, strict=True)}
    head, *rows, rest = cells(str(mkc.Verdict("refuted", witness=witness)))
    assert (head, rest) == (["i", "j", "p(i, j)", "q(i, j)"], ["elsewhere", "0", "0"])
    expected = [[*state, *(one[state] for one in masses)] for state in states if any(one[state] for one in masses)]
    assert [list(map(Rational, row)) for row in rows] == expected


def test_step_functions_and_kernels_are_tables_that_stay_aligned_in_ascii():
    channel = mkc.Conditional(mkc.Kernel.abstract("T", {y: sp.Reals}, given={x: sp.Reals}))
    f = sp.Function("f", positive=True)
    verdict = mkc.check(mkc.kl(channel(p), channel(q)), "<=", mkc.kl(p, q) * mkc.expectation(p, f(x)), timeout=120)
    text, witness = printed(verdict, "ascii"), verdict.witness
    rows = cells(text)
    split = next(n for n, row in enumerate(rows) if row[0] == "T(y | x)")
    assert rows[0] == ["x", "p(x)", "q(x)", "f(x)"]

    def middle(label):
        return sum(map(Rational, label[label.index("[") + 1 : -1].split(", "))) / 2

    for place, *values in rows[1 : split - 1]:
        at = middle(place)
        assert list(map(S, values)) == [*(witness[name].expr.subs(x, at) for name in "pq"), witness["f"](at)]
    for place, *values in rows[split + 1 : -1]:
        expected = [witness["T"].expr.subs({x: middle(place), y: middle(one)}) for one in rows[split][1:-1]]
        assert list(map(S, values)) == [*expected, 0]
    assert len({line.rindex("  ") for line in text.splitlines()[split + 1 : -1]}) == 1


def test_long_values_are_shown_by_their_digits():
    assert str(mkc.Verdict("refuted", witness={x: 1 + Rational(1, 3) + Rational(1, 10**5000)})).count("≈1.33333") == 1
    reason = mkc.check(sp.log(3) - sp.log(2) / 7, "<=", sp.log(3) - sp.log(2) / 7 - Rational(1, 10**10)).reason
    left, right = map(float, re.findall(r"(?:≈|about) ([\d.]+)", reason))
    assert left - right == pytest.approx(1e-10, rel=0.05)
