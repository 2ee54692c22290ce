"""Random operators on random models: between two values of the parameters, E_p[loss] moves as the contraction does."""

from dataclasses import dataclass
from itertools import pairwise, product
from random import Random

import numpy as np
import pytest
import sympy as sp
from sympy import Piecewise, Product, Rational, S, Sum, cos, exp, pi, sin

import mkc_symbolic as mkc
from tests.objectives.brute_force import array, grid, kl, merged, of_generator, of_map, value
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
NAMES = ["x", "y", "k", "i", "j", "p", "q", "Z", "T", "t", "a", "b", "d", "w", "g", "pi_1", "cell", "rest", "x'", "λ 1"]
SUPPORTS = [(0, 1), (-1, 1), (0, 1, 2), (0, S.Half, 1), (-S.Half, S.Half), (1, sp.sqrt(2), 2), (1, 2, 3)]


class Draws(Random):
    def __init__(self, *key):
        super().__init__(str(key))
        self.names = self.sample(NAMES, len(NAMES))

    def symbol(self, **facts):
        return sp.Symbol(self.names.pop(), **(facts or {"real": True}))

    def array(self):
        return sp.IndexedBase(self.names.pop(), **self.choice([{}, {"real": True}]))

    def share(self):
        return Rational(self.randint(1, 4), 5)

    def setting(self, parameters):
        """Values for symbols, arrays and undefined functions."""
        key = self.random()
        return {one: self.uniform(0.2, 0.9) if one.is_Symbol is True else array(one, key) for one in parameters}

    def masses(self, shape):
        p = np.array([self.uniform(0.2, 1) for _ in shape]) * shape
        return p / p.sum()


def assert_moves_alike(objective, settings, points, p, lost, tolerance=1e-8):
    """``lost(setting)`` is the contraction."""
    losses = [np.broadcast_to(value(objective.loss, points | setting), p.shape) for setting in settings]
    ours = np.diff([p[p > 0] @ loss[p > 0] for loss in losses])
    assert ours == pytest.approx(np.diff([lost(setting) for setting in settings]), rel=tolerance, abs=tolerance)


# Finite spaces


@dataclass
class Space:
    supports: dict

    def __post_init__(self):
        self.states = np.array(list(product(*self.supports.values())), dtype=float)
        self.points = dict(zip(self.supports, self.states.T, strict=True))
        self.declared = {var: sp.FiniteSet(*support) for var, support in self.supports.items()}

    def values(self, term, setting=None):
        return np.broadcast_to(value(term, self.points | (setting or {})), len(self.states))


@dataclass
class Map:
    operator: mkc.Operator
    image: object
    after: Space
    factor: float = 1
    normalises: bool = False

    def lost(self, p, q):
        return of_map(self.image, self.factor, p, q / q.sum() if self.normalises else q)


def kernel(draw, space):
    output, outcomes, x = draw.symbol(), draw.choice(SUPPORTS), draw.choice(list(space.supports))
    weight = (output - x) ** 2 + draw.choice([0, 1]) * (1 + sum(space.supports) ** 2)
    formula = weight / sum(weight.subs(output, one) for one in outcomes)
    after = Space({output: outcomes})
    matrix = np.array([space.values(formula, {output: float(one)}) for one in outcomes]).T
    law = mkc.Kernel(formula, after.declared, given=space.declared)
    return Map(mkc.Conditional(law), lambda law, data: law @ matrix, after)


def marginal(draw, space):
    kept = draw.choice(list(space.supports))
    matrix = merged(space.points[kept])
    return Map(mkc.Marginalization(keep=[kept]), lambda law, data: law @ matrix, Space({kept: space.supports[kept]}))


def lumping(draw, space):
    score = sum(draw.choice([1, 2]) * var for var in space.supports)
    cut = Rational(round(100 * space.values(score).mean()) + S.Half, 100)
    matrix, cells = merged(space.values(score > cut)), [score <= cut, score > cut]
    return Map(mkc.Lumping(cells), lambda law, data: law @ matrix, Space({draw.symbol(): (0, 1)}))


def mixture(draw, space):
    weight, counts = draw.share(), [1, *(draw.choice([0, 1, 2]) for _ in space.states[1:])]
    table = dict(zip(product(*space.supports.values()), (Rational(n, sum(counts)) for n in counts), strict=True))
    noise, w = np.array(counts) / sum(counts), float(weight)
    operator = mkc.Mixture(mkc.Density.from_table(table, list(space.supports)), weight)
    return Map(operator, lambda law, data: w * law + (1 - w) * noise, space, 1 / w)


def graft(draw, space):
    on = draw.choice(list(space.supports))
    matrix = merged(space.points[on])

    def image(law, data):
        return np.divide(law * (matrix @ (data @ matrix)), matrix @ (law @ matrix), out=0 * law, where=law > 0)

    return Map(mkc.Grafting(on=[on]), image, space, normalises=True)


def likelihood(draw, space):
    return Map(mkc.Likelihood(), lambda law, data: np.ones(1), space, normalises=True)


def subclass(draw, space):
    kept, count = draw.share(), len(space.states)

    class Blur(mkc.Operator):
        factor = draw.choice([S.Half, Rational(6, 5), 1 / kept])

        def apply(self, density):
            return mkc.Density(kept * density.expr + (1 - kept) / count, density.supports)

    return Map(Blur(), lambda law, data: float(kept) * law + float(1 - kept) / count, space, float(Blur.factor), True)


def composition(draw, space, start=None):
    first = (start or draw.choice([kernel, marginal, mixture, mixture, lumping]))(draw, space)
    is_named = not isinstance(first.operator, mkc.Lumping)
    second = draw.choice([kernel, mixture, *[lumping] * is_named])(draw, first.after)

    def image(law, data):
        return second.image(first.image(law, data), first.image(data, data))

    return Map(second.operator @ first.operator, image, second.after, first.factor * second.factor)


@dataclass
class Family:
    operator: mkc.Operator
    lost: object


def rates_of(jumps, space, setting=None):
    rates = np.zeros((len(space.states),) * 2)
    for move, rate in jumps:
        targets = np.array([space.values(move.get(var, var), setting) for var in space.supports]).T
        rates += space.values(rate, setting)[:, None] * np.isclose(targets[:, None], space.states).all(2)
    return rates


def jumps(draw, space):
    listed, variables = [], list(space.supports)
    for _ in range(draw.randint(1, 3)):
        x, y = draw.choice(variables), draw.choice(variables)
        here, there = draw.sample(space.supports[x], 2)
        targets = x + there - here, here + there - x, there, 2 * x, x**2
        move = draw.choice([*({x: target} for target in targets), {x: y, y: x}])
        listed.append((move, draw.choice([1, y**2, 1 + x**2, exp(y), Piecewise((2, sp.Eq(x, here)), (1, True))])))
    rates = rates_of(listed, space)
    return Family(mkc.Jumps(listed), lambda p, q: of_generator(rates, p, q))


def average(draw, space):
    members = [draw.choice([marginal, lumping, jumps, graft, kernel])(draw, space) for _ in range(2)]
    weights = [draw.randint(1, 3) for _ in members]
    operator = mkc.Average([member.operator for member in members], weights)
    return Family(operator, lambda p, q: np.average([member.lost(p, q) for member in members], weights=weights))


def finite_model(draw, count):
    space = Space({draw.symbol(): draw.choice(SUPPORTS) for _ in range(count)})
    x, y = (list(space.supports) * 2)[:2]
    a, b = draw.symbol(), draw.symbol(positive=True)
    forms = [(exp(a * x * y + b * y), [a, b]), (1 + b * x**2 + exp(a * y), [a, b]), (b**x * (1 + b * y**2), [b])]
    if all(point == int(point) for point in space.states.ravel()):
        table, energy = draw.array(), sp.Function(draw.names.pop())
        forms += [(exp(table[x, y]), [table]), (exp(a * y + table[x]), [a, table]), (exp(energy(x, y)), [energy])]
    formula, parameters = draw.choice(forms)
    if count == 2 and draw.random() < 0.4:
        u, v = draw.choice(space.supports[x]), draw.choice(space.supports[y])
        formula *= draw.choice([(x - u) ** 2 + (y - v) ** 2, Piecewise((0, sp.Eq(x, u) & sp.Eq(y, v)), (1, True))])
    return space, formula, parameters


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(
    "kind", [kernel, marginal, lumping, mixture, graft, likelihood, subclass, composition, jumps, average]
)
def test_on_a_finite_space(kind, seed):
    draw = Draws(kind.__name__, seed)
    space, formula, parameters = finite_model(draw, 2 if kind in (marginal, graft) else draw.choice([1, 2]))
    assert_right_on_states(draw, kind(draw, space), space, formula, parameters)


@pytest.mark.parametrize("start", [kernel, mixture, lumping])
def test_the_later_loss_of_a_composition_is_averaged_over_the_image(start):
    draw, (u, theta) = Draws("after", start.__name__), sp.symbols("u theta", real=True)
    space = Space({u: (0, 1, 2)})
    assert_right_on_states(draw, composition(draw, space, start), space, exp(theta * u), [theta])


def assert_right_on_states(draw, case, space, formula, parameters):
    settings = [draw.setting(parameters) for _ in range(2)]
    objective = mkc.derive(case.operator, mkc.Density(formula, space.declared, normalized=False), timeout=None)
    p = draw.masses(space.values(formula, settings[0]) > 1e-12)
    q = lambda setting: space.values(formula, setting) * (p > 0)  # noqa: E731
    assert_moves_alike(objective, settings, space.points, p, lambda setting: case.lost(p, q(setting)))


# A symbolic number of sites


def site_model(draw, points):
    """Its formula and parameters, with the vector, its length and two indices."""
    z, d = draw.array(), draw.symbol(integer=True, positive=True)
    i, j, k = (draw.symbol(integer=True) for _ in range(3))
    a, table, other, energy = draw.symbol(), draw.array(), draw.array(), sp.Function(draw.names.pop())
    every = (i, 1, d)
    pairs = draw.choice([[(j, i + 1, d), every], [(j, 1, i - 1), every], [(j, i, d), every], [(j, 1, d), every]])
    terms = [
        Sum(other[i] * z[i], every),
        a * Sum(z[i] * z[i + 1], (i, 1, d - 1)) + a * z[1] * z[d],
        a * Sum(z[i] * z[sp.Mod(i, d) + 1], every),
        a * Sum(z[i] * z[d + 1 - i], every),
        a * Sum(z[i] * z[j], *pairs),
        Sum(table[i, j] * z[i] * z[j], *pairs),
        a * Sum(z[i] * Sum(z[j], (j, 1, i)) ** 2, every) / d**2,
        a * Sum(z[i] * z[j] * z[k], (k, j + 1, d), (j, i + 1, d), (i, 1, d - 1)),
        a * Sum(z[i], every) ** 2 / d,
        a * Sum(z[i] * z[j] / (j - i), (j, i + 1, d), every),
        Sum(sp.log(1 + exp(Sum(table[i, j] * z[j], (j, 1, d)))), every),
        a * Sum(z[i] * z[2 * i], (i, 1, sp.floor(d / 2))),
    ]
    if points is not None:
        terms += [a * Product(z[i], every), Sum(energy(z[i], z[j]), *pairs)]
        terms += [a * Sum(sp.KroneckerDelta(z[i], z[j]), *pairs)]
    if points is not None and all(point == int(point) for point in points):
        terms += [Sum(draw.array()[i, z[i]], every), Sum(draw.array()[i, j, z[i], z[j]], *pairs)]
    formula = exp(sum(draw.sample(terms, draw.choice([1, 1, 2]))))
    if draw.random() < 0.25:
        factors = [1 + a**2 * z[i] ** 2 * z[i + 1] ** 2, *[(z[i] + z[i + 1] - 2) ** 2] * (points is not None)]
        formula *= Product(draw.choice(factors), (i, 1, d - 1))
    parameters = [a, energy, *sp.ordered(formula.atoms(sp.IndexedBase) - {z})]
    return formula, parameters, z, d, draw.choice([i, j, draw.symbol(integer=True)])


def vector(columns):
    """A vector from 1 to d, with no value past its ends."""
    return lambda index: columns[int(index) - 1] if 1 <= index <= len(columns) else np.nan


@pytest.mark.parametrize("seed", seeds(1))
def test_on_any_number_of_sites(seed):
    kind = ["flips", "conditionals", "pairs"][seed % 3]
    draw = Draws(kind, seed)
    points = draw.choice([(-1, 1), (0, 1), (0, 1, 2), (0, S.Half, 1)])
    formula, parameters, z, d, site = site_model(draw, points)
    reach = int(kind == "pairs")
    moved, over = [z[site + n] for n in range(reach + 1)], (site, 1, d - reach)
    if is_flow := kind == "flips" or (reach and draw.random() < 0.5):
        targets = moved[::-1] if reach else [draw.choice([points[0] + points[-1] - z[site], z[site] + 1])]
        move, rate = dict(zip(moved, targets, strict=True)), draw.choice([1, site, 1 + z[site] ** 2, exp(z[1])])
        operator = mkc.Jumps([(move, rate)], over=over)
    else:
        operator = mkc.Average([mkc.Marginalization(drop=moved)], over=over)
    model = mkc.Density(formula, {z: mkc.Power(sp.FiniteSet(*points), d)}, normalized=False)
    objective = mkc.derive(operator, model, timeout=None)
    for size in 2, draw.choice([3, 4]):
        space, sites = Space({z[n + 1]: points for n in range(size)}), range(1, size + 1 - reach)
        at = {z: vector(space.states.T), d: size}
        settings = [draw.setting(parameters) | at for _ in range(2)]
        p = draw.masses(space.values(formula, settings[0]) > 0)

        def lost(setting, space=space, sites=sites, p=p):
            q = space.values(formula, setting)
            if is_flow:
                listed = [
                    ({v.subs(site, n): to.subs(site, n) for v, to in move.items()}, S(rate).subs(site, n))
                    for n in sites
                ]
                return of_generator(rates_of(listed, space), p, q)
            others = (np.delete(np.c_[space.states, 0 * p], range(n - 1, n + reach), 1) for n in sites)
            return np.mean([kl(p, q) - kl(p @ matrix, q @ matrix) for matrix in map(merged, others)])

        assert_moves_alike(objective, settings, {}, p, lost)


def slope(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_diffusion_on_any_number_of_sites(seed):
    draw = Draws("diffusion on sites", seed)
    formula, parameters, z, d, i = site_model(draw, None)
    formula *= exp(-Sum(z[i] ** 6, (i, 1, d)))
    variance = draw.choice([S.One, S(2), 1 + z[1] ** 2, 1 + Sum(z[i] ** 2, (i, 1, d))])
    model = mkc.Density(formula, {z: mkc.Power(sp.Reals, d)}, normalized=False)
    objective, size = mkc.derive(mkc.Diffusion(variance), model, timeout=None), draw.choice([2, 3])
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    centre, spread = np.array([[draw.uniform(-0.3, 0.3)] for _ in range(size)]), 0.3
    columns = centre + spread * np.array(list(product(nodes, repeat=size))).T
    p = np.prod(list(product(weights / weights.sum(), repeat=size)), 1)

    def lost(setting):
        def energy(axis, step):
            return np.log(value(formula, setting | {z: vector(columns + step * np.eye(size)[axis][:, None])}))

        scores = np.array([slope(lambda step, axis=axis: energy(axis, step)) for axis in range(size)])
        gaps = np.where(np.isfinite(scores), (centre - columns) / spread**2 - scores, 0)
        return p @ (value(variance, setting) * (gaps**2).sum(0)) / 2

    settings = [draw.setting(parameters) | {z: vector(columns), d: size} for _ in range(2)]
    assert not any(condition.is_open for condition in objective.conditions)
    assert_moves_alike(objective, settings, {}, p, lost, 1e-5)


# Intervals, the circle and the disc


def diffusion_setting(draw, kind):
    """Supports, nodes, weights, the edge, and choices of features and variances. Every break lies between cells."""
    x, y = draw.symbol(), draw.symbol()
    if kind == "circle":
        nodes, weights = grid(np.linspace(-np.pi, np.pi, 9))
        smooth, rough = (
            [cos(x), sin(x), sin(2 * x)],
            [abs(sin(x)), abs(cos(x)) ** 3, sp.Max(0, cos(x)), abs(cos(x / 2))],
        )
        variances = [1, 2 + cos(x), cos(x), sin(2 * x) ** 2, 1 + x**2, 4 + x, 1 + abs(sin(x)), 2 + sp.sign(sin(x))]
        return {x: mkc.Circle}, {x: nodes}, weights, S.One, smooth * 2 + rough, variances
    if kind == "interval":
        nodes, weights = grid(np.linspace(-1, 2, 7))
        rough = [
            abs(x),
            abs(x - 1) ** 3,
            sp.Max(x, 1),
            sp.Max(0, x) ** 2,
            sp.Mod(x, 1) * (1 - sp.Mod(x, 1)),
            x * abs(x),
        ]
        inside = [1, 1, x**2, 1 + abs(x), x, Piecewise((1, x < 0), (2, True)), 3 + sp.floor(x), sin(pi * x) ** 2]
        variances = [one * edge for one in inside for edge in [(x + 1) * (2 - x)] * 4 + [x + 1]]
        return {x: sp.Interval(-1, 2)}, {x: nodes}, weights, S.One, [x, x**2, sin(x)] * 2 + rough, variances
    (u, du), (v, dv) = grid([0, 0.5, 1]), grid(np.linspace(0, 1, 5))
    (u, v), weights = np.array(list(product(u, v))).T, np.outer(du, dv).ravel()
    if kind == "disc":
        room, points = 1 - x**2 - y**2, {x: u * np.cos(2 * np.pi * v), y: u * np.sin(2 * np.pi * v)}
        inside, weights, rough = room > 0, weights * u, [abs(x), abs(y) ** 3]
        along = sp.Matrix([[1 - x**2, -x * y], [-x * y, 1 - y**2]])
    else:
        room, points = x * y * (1 - x - y), {x: u, y: v * (1 - u)}
        inside, weights, rough = (x > 0) & (y > 0) & (x + y < 1), weights * (1 - u), [abs(2 * x - 1)]
        along = sp.Matrix([[x * (1 - x), -x * y], [-x * y, y * (1 - y)]])
    variances = [1, room, room * (2 + x), sp.diag(room, 1), sp.diag(room, 0), room * sp.Matrix([[2, 1], [1, 2]]), along]
    edges = [Piecewise((1, inside), (0, True)), Piecewise((0, ~inside), (1, True))]
    edges.append(sp.Mul(*(sp.Heaviside(test.gts - test.lts) for test in sp.And.make_args(inside))))
    return {x: sp.Reals, y: sp.Reals}, points, weights, draw.choice(edges), [x, y, x * y, x**2, *rough], variances


@pytest.mark.parametrize("seed", seeds(2))
def test_a_diffusion_is_refused_just_where_score_matching_is_wrong(seed):
    kind = ["interval", "circle", "disc", "triangle"][seed % 4]
    draw = Draws(kind, seed)
    supports, points, weights, edge, features, variances = diffusion_setting(draw, kind)
    parameters, variance, variables = [draw.symbol(), draw.symbol()], S(draw.choice(variances)), list(supports)
    energy = sum(one * feature for one, feature in zip(parameters, draw.sample(features, 2), strict=True))
    data = sum(draw.uniform(0.2, 0.5) * (sin(var) + cos(var + n + 1)) for n, var in enumerate(variables))
    p, settings = weights * np.exp(value(data, points)), [draw.setting(parameters) for _ in range(2)]
    p, matrix = p / p.sum(), variance if variance.is_Matrix else variance * sp.eye(len(variables))

    def score(term, at):
        return np.array([0 * p + slope(lambda h, v=v: value(term, at | {v: at[v] + h})) for v in variables])

    def noise(at):
        return np.array([[0 * p + value(entry, at) for entry in row] for row in matrix.tolist()])

    def current(term, at):
        return np.einsum("ijn,jn->in", noise(at), score(term, at))

    def lost(setting):
        return p @ (score(data - energy, points | setting) * current(data - energy, points | setting)).sum(0) / 2

    def by_parts(setting):
        at = points | setting
        outflow = sum(
            slope(lambda h, n=n, v=v: current(energy, at | {v: at[v] + h})[n], 1e-4) for n, v in enumerate(variables)
        )
        return p @ ((score(energy, at) * current(energy, at)).sum(0) / 2 + outflow)

    gap = np.diff([lost(setting) - by_parts(setting) for setting in settings])[0]
    is_valid = abs(gap) < 1e-6 and np.linalg.eigvalsh(noise(points).T).min() > -1e-12
    model = mkc.Density(edge * exp(energy), supports, normalized=False)
    try:
        objective = mkc.derive(mkc.Diffusion(variance), model, timeout=None)
    except mkc.InputError:
        assert not is_valid
    else:
        assert is_valid
        assert_moves_alike(objective, settings, turned(draw, points) if kind == "circle" else points, p, lost, 1e-6)


def turned(draw, points):
    """Each angle by some other number that stands for it."""
    return {var: at + 2 * np.pi * np.array([draw.randint(-2, 2) for _ in at]) for var, at in points.items()}


@pytest.mark.parametrize("seed", seeds(1))
def test_jumps_on_the_circle(seed):
    draw = Draws("jumps on the circle", seed)
    x, a, b = (draw.symbol() for _ in range(3))
    formula = draw.choice([exp(a * cos(x) + b * sin(2 * x)), exp(a * cos(x - b)), 2 + a**2 + b**2 * cos(x) ** 2])
    target = draw.choice([[x + 1, x - 4, -x, 2 - x, x + pi], [2 * x, 1 - 3 * x, x / 2, 3 * x / 2 + 1]][seed % 2])
    rate = draw.choice([S.One, x**2, 2 + sin(x), Piecewise((1, x < 1), (3, True)), exp(x / 2)])
    nodes, weights = grid(np.linspace(-np.pi, np.pi, 4001), 2)
    ends = np.angle(np.exp(1j * value(target, {x: nodes})))

    def data(at):
        return np.exp(np.sin(at) / 2 + np.cos(2 * at + 1) / 3)

    p = weights * data(nodes) / (weights @ data(nodes))

    def lost(setting):
        here, there = (data(at) / value(formula, setting | {x: at}) for at in (nodes, ends))
        return p @ (value(rate, {x: nodes}) * (there / here - 1 - np.log(there / here)))

    model = mkc.Density(formula, {x: mkc.Circle}, normalized=False)
    objective = mkc.derive(mkc.Jumps([({x: target}, rate)]), model, timeout=None)
    assert_moves_alike(objective, [draw.setting([a, b]) for _ in range(2)], turned(draw, {x: nodes}), p, lost, 3e-3)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_map_on_a_continuum(seed):
    is_circle = seed % 2 == 0
    draw = Draws("maps", is_circle, seed)
    x, y, a = (draw.symbol() for _ in range(3))
    support, (lo, hi) = (mkc.Circle, (-pi, pi)) if is_circle else (sp.Interval(-1, 2), (-1, 2))
    breaks = [lo, -S.Half, 0, 1, hi]
    nodes, weights = grid(
        np.concatenate([np.linspace(float(u), float(v), 5)[:-1] for u, v in pairwise(breaks)] + [[float(hi)]])
    )
    feature, chance = (cos(x), (2 + sin(x)) / 4) if is_circle else (x, (x + 1) / 3)
    formula, cut, w = draw.choice([exp(a * feature), 2 + a**2 * feature**2]), draw.choice(breaks[1:-1]), draw.share()
    noise = draw.choice([1 / S(hi - lo), Piecewise((1, (x > 0) & (x < 1)), (0, True))][: 2 - is_circle])
    chance = draw.choice([chance, Piecewise((1, x < cut), (w, True))][: 2 - is_circle])
    sides, coin = merged(nodes < float(cut)), np.array([value(one, {x: nodes}) for one in (1 - chance, chance)]).T
    masses = weights * value(noise, {x: nodes})
    toss = mkc.Kernel(y * chance + (1 - y) * (1 - chance), {y: sp.FiniteSet(0, 1)}, given={x: support})
    mixing = mkc.Mixture(mkc.Density(noise, {x: support}), w)
    case = draw.choice(
        [
            Map(mkc.Lumping([x < cut, x >= cut]), lambda law, data: law @ sides, None),
            Map(mkc.Conditional(toss), lambda law, data: law @ coin, None),
            Map(mixing, lambda law, data: float(w) * law + float(1 - w) * masses, None, float(1 / w)),
            likelihood(draw, None),
        ]
    )
    p = weights * np.exp(np.sin(nodes + draw.random()))
    p, points = p / p.sum(), turned(draw, {x: nodes}) if is_circle else {x: nodes}
    objective = mkc.derive(case.operator, mkc.Density(formula, {x: support}, normalized=False), timeout=None)

    def lost(setting):
        return case.lost(p, weights * value(formula, setting | {x: nodes}))

    assert_moves_alike(objective, [draw.setting([a]) for _ in range(2)], points, p, lost, 1e-6)
