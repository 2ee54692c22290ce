"""What ties an operator's rule to the operator: its lemma, filled in, speaks of what ``apply`` and ``factor`` do."""

from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from scipy.integrate import quad
from sympy import KroneckerDelta, Naturals0, Range, Rational, Reals, S, exp

import mkc_symbolic as mkc
from mkc_symbolic.objectives.task import task_for
from mkc_symbolic.objectives.verdicts.nonnegativity import contracts
from mkc_symbolic.operators.conditional import KernelRule
from mkc_symbolic.operators.jumps import JumpsRule
from mkc_symbolic.operators.mixture import MixtureRule
from mkc_symbolic.operators.operator import BuiltIn
from mkc_symbolic.operators.rules.rule import Rule, rule_for, rule_of
from mkc_symbolic.terms import Delta, Deriv, Eq, Ge, Positive
from mkc_symbolic.theory import lemma1_kernel as markov
from mkc_symbolic.theory import lemma3_mixture as mixture
from mkc_symbolic.theory.generator import P, Q, p, q
from tests.objectives.brute_force import kl, of_generator, value
from tests.operators.random_operators import verdicts
from tests.seeds import seeds

pytestmark = pytest.mark.usefixtures("here")
i, j, k = sp.symbols("i j k", integer=True)
x, y, m, c = sp.symbols("x y m c", real=True)
a = sp.Symbol("a", positive=True)
LINE, COUNTS = (mkc.Density(exp(-a * v**2), {v: s}, normalized=False) for v, s in ((x, Reals), (k, Naturals0)))
THREE = mkc.Density(exp(m * k), {k: Range(3)}, normalized=False)
GRID = mkc.Density(exp(m * i * k), {i: Range(2), k: Range(3)}, normalized=False)
CHANNEL = mkc.Conditional(mkc.Kernel.from_matrix([[0.5, 0.5, 0], [0, 0.25, 0.75], [0.1, 0, 0.9]], j, given=k))
NOISY = mkc.Mixture(mkc.Density((k + 1) / S(6), {k: Range(3)}), Rational(1, 3))
NORMAL = exp(-((y - x) ** 2) / 2) / sp.sqrt(2 * sp.pi)


def theorem_of(operator, model):
    return contracts(task_for(operator, model, None)).theorem


def random_laws(model, seed):
    shape = [len(support) for support in model.supports.values()]
    weights = np.random.default_rng(seed).integers(1, 20, (2, *shape))
    return [one / one.sum() for one in weights], weights


def masses(law):
    states = np.ndindex(*(len(support) for support in law.supports.values()))
    return np.array([float(law.expr.subs(dict(zip(law.variables, state, strict=True)))) for state in states])


def at(term, arrays):
    """With these tables for p and q."""
    laws = {f: lambda *state, one=one: one[tuple(map(int, state))] for f, one in zip((p, q), arrays, strict=True)}
    return float(value(term, {**laws, Delta: lambda u, v: 1.0 * (u == v)}))


def gaps(operator, model, seed):
    """The lemma's slack, over the weight that it gives KL(p‖q); and the contraction by ``apply`` and ``factor``."""
    arrays, weights = random_laws(model, seed)
    tables = ({state: Rational(int(n), int(one.sum())) for state, n in np.ndenumerate(one)} for one in weights)
    data, law = (mkc.Density.from_table(table, list(model.variables)) for table in tables)
    before, after = (at(side, arrays) for side in theorem_of(operator, model).conclusion.args)
    lost = kl(*arrays) - float(operator.factor) * kl(*(masses(operator(one, data)) for one in (data, law)))
    return (before - after) * kl(*arrays) / before, lost


MAPS = [
    *((operator, THREE) for operator in (mkc.Likelihood(), CHANNEL, NOISY, mkc.Lumping([sp.Eq(k, 1), sp.Ne(k, 1)]))),
    *((kind(kept), THREE) for kind in (mkc.Marginalization, mkc.Grafting) for kept in ([], [k])),
    *((kind([kept]), GRID) for kind in (mkc.Marginalization, mkc.Grafting) for kept in (i, k)),
]


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize(("operator", "model"), MAPS, ids=lambda one: type(one).__name__)
def test_the_lemma_of_a_map_speaks_of_apply_and_factor(operator, model, seed):
    stated, expected = gaps(operator, model, seed)
    assert stated == pytest.approx(expected, abs=1e-12)


def forward(theorem, law):
    """The right side of a forward equation, with its point."""
    (found,) = (one for one in theorem.hypotheses if isinstance(getattr(one, "body", None), Eq) and _moves(one, law))
    return found.body.rhs, found.var


def _moves(statement, law):
    return isinstance(statement.body.lhs, Deriv) and statement.body.lhs.body.func == law


@pytest.mark.parametrize("seed", seeds(2))
def test_the_lemma_of_jumps_speaks_of_their_generator(seed):
    theorem = theorem_of(mkc.Jumps([({k: k + 1}, 2), ({k: k - 2}, k)]), THREE)
    rates, (data, law) = np.array([[0, 2, 0], [0, 0, 2], [2, 0, 0]]), random_laws(THREE, seed)[0]
    slopes = (forward(theorem, one) for one in (P, Q))
    dp, dq = (np.array([at(term.xreplace({var: S(n)}), (data, law)) for n in range(3)]) for term, var in slopes)
    assert -(dp * np.log(data / law) - data / law * dq).sum() == pytest.approx(of_generator(rates, data, law))


def test_the_lemma_of_a_diffusion_speaks_of_its_transition_law():
    flow, t = mkc.Diffusion(3, 1 - 2 * x), Rational(1, 10**6)
    start = exp(-(x**2) / 2) / sp.sqrt(2 * sp.pi)
    term, var = forward(theorem_of(flow, LINE), P)
    term = term.replace(p, sp.Lambda(x, start)).replace(Deriv, lambda f, v, _, point: f.diff(v).subs(v, point))
    kernel = flow.at(t).kernel
    step = sp.lambdify(x, (kernel.expr * start).subs(kernel.variables[0], 0.7))
    slope = (quad(step, 0.65, 0.75, points=[0.7], epsabs=1e-13)[0] - float(start.subs(x, 0.7))) / float(t)
    assert float(term.subs(var, 0.7)) == pytest.approx(slope, rel=1e-3)


@pytest.mark.parametrize(
    ("operator", "model", "is_strict_too"),
    [
        (mkc.Likelihood(), LINE, True),
        (mkc.Marginalization(drop=[x]), LINE, True),
        (mkc.Grafting([x]), LINE, True),
        (mkc.Conditional(mkc.Kernel(NORMAL, {y: Reals}, given={x: Reals})), LINE, True),
        (mkc.Mixture(mkc.Density(NORMAL.subs(y, 0), {x: Reals}), S.Half), LINE, True),
        (mkc.Lumping([x < 0, x >= 0]), LINE, False),
        (mkc.Diffusion(1 + x**2), LINE, False),
        (mkc.Jumps([({k: k - 1}, k)]), COUNTS, False),
    ],
    ids=lambda one: type(one).__name__,
)
def test_on_one_variable_the_kernel_derives_that_it_contracts(operator, model, is_strict_too):
    verdict, strict = verdicts(operator, model)
    assert verdict.unchecked == () and "the kernel derived" in verdict.reason
    assert isinstance(verdict.theorem.conclusion, Ge)
    assert all(one.has(p, q, P, Q) for one in verdict.theorem.hypotheses)
    assert (strict.unchecked == ()) == ("the kernel derived" in strict.reason) == is_strict_too


@pytest.mark.parametrize(
    ("operator", "model", "step"),
    [
        (mkc.Average([mkc.Likelihood(), mkc.Diffusion()]), LINE, "weighted sum"),
        (CHANNEL @ NOISY, THREE, "first map"),
        (mkc.Jumps([({k: k + 1}, 1)]), GRID, "coordinates"),
        (mkc.Mixture(mkc.Density(Rational(1, 4), {k: Range(4)}), S.Half), THREE, "the noise reaches"),
    ],
    ids=lambda one: type(one).__name__,
)
def test_a_step_outside_the_kernel_is_named(operator, model, step):
    verdict = contracts(task_for(operator, model, None))
    assert verdict.status == "proved" and "derived" not in verdict.reason
    assert any(step in one and one in str(verdict) for one in verdict.unchecked)


@pytest.mark.parametrize(("operator", "model"), MAPS, ids=lambda one: type(one).__name__)
def test_the_lemma_of_a_map_asks_for_no_positive_image(operator, model):
    signs = {sign.term for one in theorem_of(operator, model).hypotheses for sign in one.atoms(Positive)}
    assert signs and all(term.func == q for term in signs)


def test_a_cell_that_nothing_reaches_needs_no_step_outside_the_kernel():
    verdict = contracts(task_for(mkc.Lumping([x**2 <= 0, x**2 > 0]), LINE, None))
    assert (verdict.status, verdict.unchecked) == ("proved", ())


def test_an_assumed_sign_is_a_hypothesis_of_the_theorem():
    verdict = mkc.derive(mkc.Diffusion(c), LINE).contracts
    (own,) = (one for one in verdict.theorem.hypotheses if not one.has(p, q, P, Q))
    assert (verdict.status, verdict.unchecked, own.free_symbols) == ("conditional", (), {c})


def with_slot(slot, change):
    def mutated(instance):
        formula, points = instance.values[slot]
        return replace(instance, values={**instance.values, slot: (change(formula, *points), points)})

    return mutated


def mutate(monkeypatch, rule, change):
    original = rule.instance
    monkeypatch.setattr(rule, "instance", lambda self, work: change(original(self, work)))


T = markov.T(markov.y, markov.x)


@pytest.mark.parametrize(
    ("operator", "rule", "change"),
    [
        (CHANNEL, KernelRule, with_slot(T, lambda formula, *_: 2 * formula)),
        (CHANNEL, KernelRule, with_slot(T, lambda formula, *_: 2 * formula - Rational(1, 3))),
        (CHANNEL, KernelRule, lambda one: replace(one, theorems=MixtureRule.theorems)),
        (CHANNEL, KernelRule, lambda one: replace(one, theorems=rule_of(mkc.Likelihood()).theorems)),
        (NOISY, MixtureRule, with_slot(mixture.pi1, lambda weight: 1 / weight)),
        (NOISY, MixtureRule, with_slot(mixture.g(mixture.x), lambda noise, _: noise / 2)),
        (NOISY, MixtureRule, lambda one: replace(one, values={})),
        (mkc.Jumps([({k: k + 1}, 1)]), JumpsRule, lambda one: with_slot(*one.values, lambda w, *_: -w)(one)),
    ],
)
def test_a_wrong_formula_or_lemma_gives_no_theorem(monkeypatch, operator, rule, change):
    mutate(monkeypatch, rule, change)
    verdict = contracts(task_for(operator, THREE, None))
    assert verdict.theorem is None and verdict.unchecked and "derived" not in verdict.reason


def test_the_theorem_of_another_kernel_does_not_pass_for_this_one(monkeypatch):
    mutate(monkeypatch, KernelRule, with_slot(T, lambda _, end, start: KroneckerDelta(*end, *start)))
    stated, expected = gaps(CHANNEL, THREE, 0)
    assert stated != pytest.approx(expected, abs=1e-3)


def _below(kind):
    return [one for child in kind.__subclasses__() for one in (child, *_below(child))]


@pytest.mark.parametrize("member", sorted(Rule.__abstractmethods__))
def test_an_operator_whose_rule_leaves_out_a_member_cannot_be_made(member):
    kind = type("Forgetful", (BuiltIn,), {})
    rule_for(kind)(type("ForgetfulRule", (Rule,), dict.fromkeys(Rule.__abstractmethods__ - {member})))
    with pytest.raises(TypeError, match=f"lacks {member}$"):
        kind()


def test_a_kind_of_rule_gives_no_defaults():
    kinds = [kind for kind in (Rule, *_below(Rule)) if kind.__module__ == Rule.__module__]
    members = [one for kind in kinds for name, one in vars(kind).items() if not name.startswith("_")]
    assert members and all(getattr(one, "__isabstractmethod__", False) or one.__final__ for one in members)


class Stutter(BuiltIn):
    """A new operator: each count falls by one with probability 1/2, unless it is 0."""

    def apply(self, density):
        return _stutter(density)(density)


def _stutter(density):
    ((var, support),) = density.supports.items()
    rows = (np.eye(len(support)) + np.eye(len(support))[np.maximum(np.arange(len(support)) - 1, 0)]) / 2
    return mkc.Conditional(mkc.Kernel.from_matrix(rows.tolist(), j, given=var))


@rule_for(Stutter)
class StutterRule(KernelRule):
    def __init__(self, operator):
        super().__init__(_stutter(THREE))


def test_a_new_operator_works_through_derive():
    objective, data = mkc.derive(Stutter(), THREE), np.array([0.2, 0.5, 0.3])
    matrix, found = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0.5]]), []
    for slope in 0.3, -0.8:
        law = np.exp(slope * np.arange(3)) / np.exp(slope * np.arange(3)).sum()
        lost = kl(data, law) - kl(data @ matrix, law @ matrix)
        found.append(lost - data @ value(objective.loss, {k: np.arange(3), m: slope}))
    assert found[0] == pytest.approx(found[1])
    assert (objective.contracts.unchecked, objective.strict.status) == ((), "proved")
    stated, expected = gaps(Stutter(), THREE, 0)
    assert stated == pytest.approx(expected)
