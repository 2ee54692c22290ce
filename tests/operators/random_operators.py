"""Random operators on finitely many states, each beside its contraction in NumPy, written from the definitions."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import sympy as sp
from scipy.special import rel_entr
from sympy import Rational

import mkc_symbolic as mkc
from mkc_symbolic.objectives.task import task_for
from mkc_symbolic.objectives.verdicts.nonnegativity import contracts
from mkc_symbolic.objectives.verdicts.strictness import strict

SUPPORTS = [(0, 1), (-1, 1), (0, 1, 2), (0, Rational(1, 2), 1), (0, 1, 2, 3), (1, sp.sqrt(2), 3)]


@dataclass
class Map:
    operator: mkc.Operator
    matrix: np.ndarray
    factor: float
    outputs: dict

    def contraction(self, p, q):
        """For each row of p and q."""
        return rel_entr(p, q).sum(-1) - self.factor * rel_entr(p @ self.matrix, q @ self.matrix).sum(-1)


@dataclass
class Other:
    operator: mkc.Operator
    contraction: Callable


def verdicts(operator, model):
    """Without the loss, which ``derive`` may refuse, and which takes longer."""
    task = task_for(operator, model, None)
    return contracts(task), strict(task)


def states_of(supports):
    return list(product(*(sp.S(list(values)) for values in supports.values())))


def declared(supports):
    return {variable: sp.FiniteSet(*values) for variable, values in supports.items()}


def is_at(variables, state):
    return sp.And(*map(sp.Eq, variables, state))


def random_supports(random):
    names = random.sample(["x", "y", "p", "cell", "λ 1", "x'"], random.choice([1, 1, 2]))
    return {sp.Symbol(name, real=True): random.choice(SUPPORTS[: 3 if len(names) > 1 else None]) for name in names}


def random_law(random, count, zeros):
    weights = [random.choice([1, 1, 2] + [0] * zeros) for _ in range(count)]
    weights[random.randrange(count)] += not any(weights)
    return [Rational(weight, sum(weights)) for weight in weights]


def _fresh(supports):
    return sp.Symbol("o" + "".join(map(str, supports)), integer=True)


def _kernel(random, supports):
    states, y, width = states_of(supports), _fresh(supports), random.randint(2, 4)
    rows = [random_law(random, width, random.choice([0, 3, 12])) for _ in states]
    if random.random() < 0.3:  # an erasure
        erased = Rational(random.randint(1, 2), 3)
        rows, width = [[*((1 - erased) * entry for entry in row), erased] for row in rows], width + 1
    if list(supports.values()) == [tuple(range(len(states)))]:
        kernel = mkc.Kernel.from_matrix(rows, y, given=next(iter(supports)))
    else:
        formulas = (sum(entry * sp.KroneckerDelta(y, n) for n, entry in enumerate(row)) for row in rows)
        branches = [(formula, is_at(supports, state)) for formula, state in zip(formulas, states, strict=True)]
        kernel = mkc.Kernel(sp.Piecewise(*branches, (0, True)), {y: sp.Range(width)}, given=declared(supports))
    return Map(mkc.Conditional(kernel), np.array(rows, float), 1, {y: tuple(range(width))})


def _marginal(random, supports):
    kept = random.choice(list(supports))
    column = list(supports).index(kept)
    matrix = np.array([[state[column] == value for value in supports[kept]] for state in states_of(supports)], float)
    return Map(mkc.Marginalization(keep=[kept]), matrix, 1, {kept: supports[kept]})


def _lumping(random, supports):
    states = states_of(supports)
    labels = np.unique([random.randrange(3) for _ in states], return_inverse=True)[1].tolist()
    count = max(labels) + 1
    cells = [
        sp.Or(*(is_at(supports, s) for s, own in zip(states, labels, strict=True) if own == n)) for n in range(count)
    ]
    return Map(mkc.Lumping(cells), np.eye(count)[labels], 1, {sp.Symbol("cell", integer=True): tuple(range(count))})


def _mixture(random, supports):
    states, weight = states_of(supports), Rational(random.randint(1, 4), 4)
    noise = random_law(random, len(states), random.choice([0, 3, 9]))
    operator = mkc.Mixture(mkc.Density.from_table(dict(zip(states, noise, strict=True)), list(supports)), weight)
    matrix = float(weight) * np.eye(len(states)) + float(1 - weight) * np.array(noise, float)
    return Map(operator, matrix, float(1 / weight), supports)


def _subclass(random, supports):
    inner = random.choice([_kernel, _kernel, _mixture])(random, supports)
    factor = random.choice([Rational(1, 2), 1, Rational(5, 4), Rational(3, 2), 2, 3, 4, 9])
    states, y = states_of(supports), _fresh(supports)
    rows = [[Rational(entry).limit_denominator(10_000) for entry in row] for row in inner.matrix]

    class Linear(mkc.Operator):
        def apply(self, density):
            masses = [density.expr.subs(dict(zip(density.variables, state, strict=True))) for state in states]
            image = [
                (sum(map(sp.Mul, masses, column)), sp.Eq(y, n)) for n, column in enumerate(zip(*rows, strict=True))
            ]
            return mkc.Density(sp.Piecewise(*image, (0, True)), {y: sp.Range(len(image))}, normalized=False)

    Linear.factor = factor
    return Map(Linear(), inner.matrix, float(factor), {y: tuple(range(len(rows[0])))})


def _composition(random, supports):
    first = random_map(random, supports)
    second = random.choice(_MAPS)(random, first.outputs)
    factor = first.factor * second.factor
    return Map(second.operator @ first.operator, first.matrix @ second.matrix, factor, second.outputs)


_MAPS = [_kernel, _kernel, _marginal, _lumping, _mixture, _subclass]


def random_map(random, supports):
    return random.choice([*_MAPS, _subclass, _composition, _composition])(random, supports)


def _jumps(random, supports):
    states, jumps = states_of(supports), []
    rates = np.zeros((len(states), len(states)))
    for _ in range(random.randint(1, 3)):
        variable = random.choice(list(supports))
        target = random.choice([variable + 1, variable - 2, -variable, variable + Rational(1, 2), variable**2, sp.S(1)])
        rate = random.choice([sp.S(2), random.choice(list(supports)) ** 2, sp.exp(variable), abs(variable - 1)])
        jumps.append(({variable: target}, rate))
        for row, state in enumerate(states):
            point = dict(zip(supports, state, strict=True))
            if (end := tuple((point | {variable: target.subs(point)}).values())) in states and end != state:
                rates[row, states.index(end)] += float(rate.subs(point))
    return Other(mkc.Jumps(jumps), flow_contraction(rates))


def flow_contraction(rates):
    generator = rates - np.diag(rates.sum(1))

    def contraction(p, q):
        """Minus the slope of KL. Where both laws start at 0, they grow in the ratio of what flows in."""
        dp, dq = p @ generator, q @ generator
        with np.errstate(all="ignore"):
            slope = np.where(dp == 0, 0, dp * np.log(p / q)) + dp - p / q * dq
        return -np.where(q > 0, slope, rel_entr(dp, dq)).sum(-1)

    return contraction


def _likelihood(random, supports):
    return Map(mkc.Likelihood(), np.ones((len(states_of(supports)), 1)), 1, {})


def _graft(random, supports):
    kept = _marginal(random, supports)
    return Other(mkc.Grafting(list(kept.outputs)), lambda p, q: rel_entr(p @ kept.matrix, q @ kept.matrix).sum(-1))


def _average(random, supports):
    kinds = random.choice([[random_map], [_marginal, _lumping, _kernel, _mixture, _jumps, _likelihood, _graft]])
    members, weights = (
        [random.choice(kinds)(random, supports) for _ in range(2)],
        random.choice([(1, 1), (1, 3), (0, 1)]),
    )

    def contraction(p, q):
        return sum(w * one.contraction(p, q) for w, one in zip(weights, members, strict=True) if w) / sum(weights)

    return Other(mkc.Average([member.operator for member in members], weights), contraction)


def random_operator(random, supports):
    return random.choice([random_map, random_map, random_map, _jumps, _average, _average])(random, supports)
