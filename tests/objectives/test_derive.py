"""Derived losses against those in the literature, and what ``derive`` says about them."""

from functools import cache
from itertools import islice, product

import numpy as np
import pytest
import sympy as sp
from sympy import Reals, S, exp

import mkc_symbolic as mkc
from benchmarks.objective_rows import RAY, ROWS, SPIN, J, a, b, h, n, u, unnormalised, x, x1, x2, y1, y2
from mkc_symbolic.analysis.probing import value_sets
from mkc_symbolic.densities.trials import few_states
from mkc_symbolic.operators.rules.rule import symbols_of

pytestmark = pytest.mark.usefixtures("here")
WITH_LOSS = [name for name in ROWS if name != "gibbs_sweep"]
i, d = sp.Symbol("i", integer=True), sp.Symbol("d", integer=True, positive=True)
spins, f = sp.IndexedBase("s"), sp.Function("f")
CHAIN = J * sp.Sum(spins[i] * spins[i + 1], (i, 1, d - 1)) + h * sp.Sum(spins[i], (i, 1, d))
FLIPS = mkc.Jumps([({spins[i]: -spins[i]}, 1)], over=(i, 1, d))
PSEUDO = mkc.Average([mkc.Marginalization(drop=[spins[i]])], over=(i, 1, d))


@cache
def derived(name):
    row = ROWS[name]()
    return row, mkc.derive(row.operator, row.model, row.parameters)


def states(model):
    points = {True: (0, 1, 4), False: (S(1) / 3, S(7) / 5)}
    listed = few_states(model.supports) or product(*(points[bool(v.is_integer)] for v in model.variables))
    return [dict(zip(model.variables, state, strict=True)) for state in islice(listed, 4)]


def settings(row, objective):
    symbols, where = symbols_of(row.operator, row.model)
    first, *others = value_sets({*row.model.parameters, *symbols}, row.model.where & where, 6)
    moved = (first | {one: other[one] for one in objective.parameters} for other in others)
    return first, next(other for other in moved if other != first)


@pytest.mark.parametrize("name", WITH_LOSS)
def test_the_loss_is_the_known_one_at_scale_1(name):
    row, objective = derived(name)
    for state in states(row.model):
        ours, known = (
            np.diff([float(mkc.evaluate(1 + loss.subs(state).subs(values), 15)) for values in settings(row, objective)])
            for loss in (objective.loss, row.loss)
        )
        assert ours == pytest.approx(known, abs=1e-11)
    assert objective.partition == row.partition
    assert any(step.checked for step in objective.derivation)


@pytest.mark.parametrize("name", ROWS)
def test_it_contracts_and_its_strictness_is_decided(name):
    row, objective = derived(name)
    assert objective.contracts.status == "proved"
    assert objective.strict.status == ("proved" if row.is_strict else "refuted")
    if not row.is_strict:
        p, q = objective.strict.witness["p"], objective.strict.witness["q"]
        assert float(mkc.evaluate(mkc.kl(p, q))) > 0
        lost = mkc.contraction(row.operator, p, q)
        assert float(mkc.evaluate(1 + lost.subs(dict.fromkeys(lost.free_symbols, S(2) / 3)))) == pytest.approx(1, 1e-14)


@pytest.mark.parametrize(
    "name", ["heat_quartic", "squared_bessel", "noise_contrastive", "site_flips", "pure_death", "zero_truncated"]
)
def test_validation_agrees(name):
    assert derived(name)[1].validate().status == "numeric"


def test_validation_notices_a_wrong_loss():
    from mkc_symbolic.objectives.validation import validate

    objective = derived("squared_bessel")[1]
    assert validate(objective._task, 2 * objective.loss, sp.true).status == "refuted"


@pytest.mark.parametrize("name", WITH_LOSS)
def test_the_estimator_is_what_a_numeric_fit_finds(name):
    row, objective = derived(name)
    estimator = objective.estimator()
    assert (estimator is not None) == row.has_estimator
    if estimator:
        random, variables = np.random.default_rng(1), row.model.variables

        def draw(v):
            if row.model.supports[v] == SPIN:
                return random.choice([-1, 1], 60, p=[0.3, 0.7])
            return random.poisson(2, 60) if v.is_integer else random.gamma(3, 0.4, 60)

        data = {v: draw(v) for v in variables}
        fixed = {one: value for one, value in settings(row, objective)[0].items() if one not in objective.parameters}
        fit = objective.fit(
            data,
            fixed={
                one: value for one, value in fixed.items() if objective.loss.has(one) or one in row.model.parameters
            },
        )
        for parameter, formula in estimator.items():
            means = {
                m: np.mean([float(m.args[0].subs(fixed).subs({v: data[v][r] for v in variables})) for r in range(60)])
                for m in formula.atoms(mkc.Mean)
            }
            assert float(S(formula.xreplace(means)).subs(fixed)) == pytest.approx(fit.params[parameter], rel=1e-6)


@pytest.mark.parametrize("name", ["score_entropy", "pure_death", "zero_truncated"])
def test_exported_count_losses_are_finite_at_0_and_200(name):
    row, objective = derived(name)
    values = settings(row, objective)[0]
    exported = objective.lambdify("numpy")(
        np.array([0, 200]), **{str(one): float(values[one]) for one in objective.parameters}
    )
    assert exported == pytest.approx([float(objective.loss.subs(n, count).subs(values)) for count in (0, 200)])


def test_a_gibbs_sweep_has_no_loss_but_a_gradient():
    row, objective = derived("gibbs_sweep")
    assert objective.loss is None
    masses = dict(zip(product((-1, 1), repeat=2), (S(n) / 20 for n in (3, 3, 5, 9)), strict=True))
    slope = mkc.contraction(row.operator, mkc.Density.from_table(masses, [x1, x2]), row.model).diff(J)
    gradient, dropped = objective.update[J]
    practical = sum(mass * gradient.subs({x1: s, x2: t}) for (s, t), mass in masses.items())
    formula = (5 + 2 * x1 + x2 + x1 * x2) / 20
    dropped = dropped.replace(
        lambda call: getattr(call, "name", "") == "p" and call.args,
        lambda call: formula.subs(dict(zip((x1, x2), call.args, strict=True)), simultaneous=True),
    )
    assert float(mkc.evaluate((practical + dropped).subs(J, 0.7))) == pytest.approx(float(slope.subs(J, 0.7)))
    assert abs(float(mkc.evaluate(dropped.subs(J, 0.7)))) > 1e-4


def test_composed_gibbs_updates_have_no_loss_either():
    def update(weight):
        return mkc.Conditional(mkc.Kernel(weight / (2 * sp.cosh(J)), {y1: SPIN, y2: SPIN}, given={x1: SPIN, x2: SPIN}))

    first, second = (
        update(exp(J * y1 * x2) * sp.KroneckerDelta(y2, x2)),
        update(exp(J * y2 * x1) * sp.KroneckerDelta(y1, x1)),
    )
    assert mkc.derive(second @ first, derived("gibbs_sweep")[0].model).loss is None


@pytest.mark.parametrize(
    ("operator", "model"),
    [
        (FLIPS, unnormalised(exp(CHAIN), {spins: mkc.Power(SPIN, d)})),
        (PSEUDO, unnormalised(exp(CHAIN), {spins: mkc.Power(SPIN, d)})),
        (PSEUDO, unnormalised(exp(-f(spins)), {spins: mkc.Power(SPIN, d)})),
        (mkc.Diffusion(), unnormalised(exp(-f(x)), {x: Reals})),
    ],
    ids=["flips", "pseudo-likelihood", "an energy of all spins", "an energy on the line"],
)
def test_symbolic_dimensions_and_undefined_energies(operator, model):
    objective = mkc.derive(operator, model)
    assert (objective.partition, objective.strict.status, objective.validate().status) == (
        "cancels",
        "proved",
        "numeric",
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (unnormalised(exp(-b * x), {x: RAY}), r"Diffusion\(variance=x\) works"),
        (unnormalised(exp(-b * abs(x)), {x: Reals}), "x = 0"),
    ],
)
def test_a_hard_edge_or_a_kink_is_refused(model, message):
    with pytest.raises(mkc.InputError, match=message):
        mkc.derive(mkc.Diffusion(), model)


class Square(mkc.Operator):
    def apply(self, density):
        return mkc.Density(density.expr**2, density.supports, normalized=False)


@pytest.mark.parametrize("support", [sp.FiniteSet(0, 1), Reals, sp.Naturals0], ids=str)
def test_squaring_is_no_contraction(support):
    verdict = mkc.derive(Square(), unnormalised(exp(u * x - x**2), {x: support})).contracts
    p, q = verdict.witness["p"], verdict.witness["q"]
    assert verdict.status == "refuted"
    assert mkc.evaluate(mkc.kl(Square()(p), Square()(q))) > mkc.evaluate(mkc.kl(p, q))


@pytest.mark.parametrize(("factor", "status"), [(1, "proved"), (2, "proved"), (5, "refuted")])
def test_a_subclass_is_held_to_its_factor(factor, status):
    class HalfNoise(mkc.Operator):
        def apply(self, density):
            return mkc.Density(density.expr / 2 + S(1) / 4, density.supports)

    HalfNoise.factor = factor
    assert mkc.derive(HalfNoise(), unnormalised(a**n, {n: sp.FiniteSet(0, 1)})).contracts.status == status


PLANE = unnormalised(exp(-a * x1**2 - b * x2**2), {x1: Reals, x2: Reals})


@pytest.mark.parametrize(
    ("operator", "model"),
    [
        (mkc.Jumps([({n: n + 2}, 1)]), unnormalised(a**n / sp.factorial(n), {n: sp.Naturals0})),
        (mkc.Marginalization(keep=[x1]), PLANE),
        (mkc.Diffusion(variance=[1, 0]), PLANE),
        (mkc.Mixture(mkc.Density(1, {x: sp.Interval(0, 1)}), S.Half), unnormalised(exp(u - x**2), {x: Reals})),
        (
            mkc.Conditional(mkc.Kernel.from_matrix([[0.5, 0.5, 0], [0.2, 0.8, 0], [0, 0, 1]], i, given=n)),
            unnormalised(a**n, {n: sp.Range(3)}),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_operator_with_a_blind_spot_is_not_strict(operator, model):
    verdict = mkc.derive(operator, model).strict
    assert verdict.status == "refuted"
    assert mkc.evaluate(mkc.kl(verdict.witness["p"], verdict.witness["q"])) > 0


def test_a_name_stays_text_in_a_notebook(tmp_path):
    odd = sp.Symbol("<b>$x$</b> *y*", positive=True)
    objective = mkc.derive(mkc.Diffusion(), unnormalised(exp(-odd * x**2), {x: Reals}))
    path = objective.to_notebook(tmp_path / "derivation.ipynb")
    assert "<b>" not in path.read_text()
    assert "$x$" not in objective.latex()
    path.write_text("my notes")
    with pytest.raises(mkc.MkcError):
        objective.to_notebook(path)
    assert path.read_text() == "my notes"


@pytest.mark.parametrize("flips", [True, False], ids=["flips", "pseudo-likelihood"])
def test_parts_that_are_alike_keep_their_own_symbols(flips):
    sites, bonds = sp.symbols("s:12", real=True), sp.symbols("J:12", real=True)
    energy = sum(bonds[j] * sites[j - 1] * sites[j] for j in range(12)) + h * sites[5]
    model = unnormalised(exp(energy), dict.fromkeys(sites, SPIN))
    gaps = [2 * site * energy.diff(site) for site in sites]
    if flips:
        operator, known = mkc.Jumps([({site: -site}, 1) for site in sites]), sum(exp(-gap) - gap for gap in gaps)
    else:
        operator = mkc.Average([mkc.Marginalization(drop=[site]) for site in sites])
        known = sum(sp.log(1 + exp(-gap)) for gap in gaps) / 12
    difference, random = mkc.derive(operator, model).loss - known, np.random.default_rng(0)
    difference = difference.subs(zip(sites, random.choice([-1, 1], 12).tolist(), strict=True))
    first, second = (float(difference.subs(zip([h, *bonds], random.normal(size=13), strict=True))) for _ in range(2))
    assert first == pytest.approx(second, abs=1e-10)
