"""Renaming and substitution under binders, against the independent evaluator."""

import itertools
import random

import pytest
import sympy as sp

from mkc_symbolic.kernel.substitution import Substitution
from mkc_symbolic.terms import Int, Points, Space, Steps, free
from tests.kernel.model import Model, close
from tests.kernel.names import X, p, w, x, y, z
from tests.seeds import seeds

VARIABLES = x, y, z, sp.Symbol("x'", real=True)
SEEDS = seeds(6)


def sketch(rng, depth):
    """A random term as nested tuples. Few names are used, so that they shadow each other often."""
    if depth == 0:
        return rng.choice([*VARIABLES, *VARIABLES, sp.S(2)])
    shape = rng.choice(["+", "*", "w", "int", "int"])
    if shape == "int":
        return shape, sketch(rng, depth - 1), rng.choice(VARIABLES), rng.randrange(4), rng.choice(VARIABLES)
    return shape, sketch(rng, depth - 1), sketch(rng, rng.randrange(depth))


def build(node, names=None, new_name=lambda var: var):
    names = names or {}
    if not isinstance(node, tuple):
        return names.get(node, node)
    if node[0] == "int":
        _, body, var, which, end = node
        end, bound = names.get(end, end), new_name(var)
        space = X, Space("S", end), Points(end, 1), Steps(end, end + 1)
        return Int(build(body, {**names, var: bound}, new_name), bound, space[which])
    return {"+": sp.Add, "*": sp.Mul, "w": w}[node[0]](*(build(part, names, new_name) for part in node[1:]))


def terms(seed, count=40):
    rng = random.Random(seed)
    return [(rng, sketch(rng, 4), Model(f"{seed} {number}")) for number in range(count)]


@pytest.mark.parametrize("seed", SEEDS)
def test_renaming_bound_variables_gives_an_equal_term(seed):
    numbers = itertools.count()
    for _, node, model in terms(seed):
        term = build(node)
        renamed = build(node, new_name=lambda var: sp.Symbol(f"v{next(numbers)}", real=True))
        assert term == renamed
        assert hash(term) == hash(renamed)
        assert term - renamed == 0
        assert close(model.value(term), model.value(renamed))


@pytest.mark.parametrize("seed", SEEDS)
def test_a_renaming_that_captures_gives_an_equal_term_only_if_the_value_is_the_same(seed):
    different = 0
    for rng, node, model in terms(seed):
        term, other = build(node), build(node, new_name=lambda var, rng=rng: rng.choice(VARIABLES))
        if not close(model.value(term), model.value(other)):
            different += 1
            assert term != other
    assert different >= 5


@pytest.mark.parametrize("seed", SEEDS)
def test_substituting_terms_is_evaluating_at_their_values(seed):
    for rng, node, model in terms(seed):
        term = build(node)
        values = {var: build(sketch(rng, 1)) for var in rng.sample(VARIABLES, 2)}
        expected = model.value(term, {var: model.value(value) for var, value in values.items()})
        assert close(model.value(term.xreplace(values)), expected)
        assert close(model.value(Substitution(values).apply(term)[0]), expected)
        var, value = values.popitem()
        assert close(model.value(term.subs(var, value)), model.value(term, {var: model.value(value)}))


@pytest.mark.parametrize("seed", SEEDS)
def test_substituting_a_function_is_evaluating_with_that_function(seed):
    body = x * z + Int(p(y) * x + z, z, X) - y

    class WithBody(Model):
        def _apply(self, name, arguments):
            if name == "w":
                return self.value(body, dict(zip((x, y), arguments, strict=True)))
            return super()._apply(name, arguments)

    for _, node, model in terms(seed):
        term = build(node)
        assert close(model.value(Substitution({w(x, y): body}).apply(term)[0]), WithBody(model.seed).value(term))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_free_symbols_are_those_that_evaluation_reads(seed):
    for _, node, model in terms(seed):
        term = build(node)
        model.value(term)
        assert {var for var in VARIABLES if var.name in model.drawn} == free(term) == term.free_symbols
