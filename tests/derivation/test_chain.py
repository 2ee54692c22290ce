"""A derivation is one chain, and only a right one ends in a theorem."""

from dataclasses import replace
from functools import cache

import pytest
import sympy as sp
from sympy import Reals, exp

import mkc_symbolic as mkc
from benchmarks.objective_rows import ROWS, a, u, unnormalised, x
from mkc_symbolic.derivation import reading, tidy, work
from mkc_symbolic.errors import ProofError, TimeLimit
from mkc_symbolic.objectives import objective as objectives
from mkc_symbolic.objectives import task
from mkc_symbolic.terms import Int, Positive

pytestmark = pytest.mark.usefixtures("here")
j, k = sp.symbols("j k", integer=True)
RAY = sp.Interval(0, sp.oo)
ONE_VARIABLE = [
    *("heat_quartic", "heat_circle", "geometric_brownian", "squared_bessel", "ornstein_uhlenbeck"),
    *("recovery_likelihood", "noise_contrastive", "thinning", "zero_truncated"),
    *("score_entropy", "score_entropy_known_dispersion", "pure_death"),
]


def derive(name):
    row = ROWS[name]()
    return mkc.derive(row.operator, row.model, row.parameters)


derived = cache(derive)


@pytest.mark.parametrize("name", [name for name in ROWS if name != "gibbs_sweep"])
def test_only_coordinates_are_read_outside_the_kernel(name):
    objective = derived(name)
    derivation = objective.derivation
    assert (len(objective.model.variables) == 1) == (name in ONE_VARIABLE) == (derivation.unchecked == ())
    assert (derivation.theorem is None) == bool(derivation.unchecked) == (not derivation[0].checked)
    assert all(step.checked for step in derivation[1:])
    assert ("The kernel derived this" in str(derivation)) == (not derivation.unchecked)
    assert not derivation.unchecked or derivation.unchecked[0].startswith("reading a point as coordinates")
    assert derivation[-1].after == objective.loss


@pytest.mark.parametrize("name", ONE_VARIABLE)
def test_the_conditions_are_the_hypotheses_of_the_theorem(name):
    objective = derived(name)
    hypotheses = set(objective.derivation.theorem.hypotheses)
    stated = {condition.statement for condition in objective.conditions} - {None}
    assert stated and {one for one in stated if not isinstance(one, sp.Rel)} <= hypotheses


def test_the_theorem_is_about_the_loss():
    objective = derived("heat_quartic")
    mean = sp.Function("p", real=True)(x) * objective.loss
    (ours,) = (one for one in objective.derivation.theorem.conclusion.rhs.atoms(Int) if one.has(a))
    assert ours.at(x) == mean


def scaled(owner, name, change):
    right = getattr(owner, name)
    return owner, name, lambda *arguments: change(right(*arguments))


FAULTS = {
    "reading": scaled(reading.Reading, "loss", lambda loss: -3 * loss),
    "differentiating": scaled(work, "differentiated", lambda loss: loss + sp.Add.make_args(loss)[0]),
    "closing": scaled(work, "closed", lambda loss: 2 * loss),
    "tidying": scaled(tidy.Tidier, "_plain", lambda parts: parts._replace(kept=parts.kept / 2)),
    "dropping": scaled(
        tidy.Tidier, "_plain", lambda parts: tidy.Tidied(parts.kept / 2, parts.dropped + parts.kept / 2)
    ),
}


@pytest.mark.parametrize("name", ["heat_quartic", "pure_death", "recovery_likelihood", "site_flips"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_loss_is_not_called_checked(fault, name, monkeypatch):
    right = derived(name).derivation
    monkeypatch.setattr(*FAULTS[fault])
    wrong = derive(name).derivation
    assert wrong.unchecked and wrong.theorem is None and "The kernel derived" not in str(wrong)
    if fault != "reading":
        assert not all(step.checked for step in wrong[1:]) and len(wrong.unchecked) > len(right.unchecked)


def test_a_gap_is_an_error():
    derivation = derived("recovery_likelihood").derivation
    for left_out in range(len(derivation)):
        with pytest.raises(ProofError, match="gap"):
            replace(derivation, steps=derivation[:left_out] + derivation[left_out + 1 :])


def test_a_derivation_is_made_again_when_the_worker_has_moved_on():
    first, expected = derive("pure_death"), str(derived("pure_death").derivation)
    derive("heat_circle")
    assert first._task.key not in task._latest
    assert str(first.derivation) == expected


def test_a_check_that_does_not_end_leaves_every_step_unchecked(monkeypatch):
    def check(*_):
        raise TimeLimit("time ran out")

    monkeypatch.setattr(objectives, "check", check)
    objective = derive("heat_quartic")
    assert objective.derivation.unchecked == ("every step, since time ran out",)
    assert not any(step.checked for step in objective.derivation)
    assert {"boundary", "smoothness"} <= {condition.kind for condition in objective.conditions}


def test_a_symbol_named_like_a_letter_of_the_lemma_is_not_tied_to_it():
    Z = sp.Symbol("Z", real=True)
    derivation = mkc.derive(mkc.Diffusion(), unnormalised(exp(-a * (x - Z) ** 2), {x: Reals})).derivation
    assert derivation.unchecked == ()
    assert Positive(Z) not in derivation.theorem.hypotheses


def test_an_energy_named_like_the_data_density_has_no_theorem():
    model = unnormalised(exp(u * sp.Function("p", real=True)(x)), {x: Reals})
    assert mkc.derive(mkc.Diffusion(), model).derivation.theorem is None


@pytest.mark.parametrize(
    ("operator", "model"),
    [
        (mkc.Likelihood(), mkc.Density.from_table({0: 1 / (1 + a), 1: a / (1 + a)}, [k])),
        (
            mkc.Conditional(mkc.Kernel.from_matrix([[0.5, 0.5, 0], [0, 0.25, 0.75], [0.1, 0, 0.9]], j, given=k)),
            unnormalised(exp(u * k**2), {k: sp.Range(3)}),
        ),
    ],
    ids=["model", "kernel"],
)
def test_a_table_has_a_theorem(operator, model):
    assert mkc.derive(operator, model).derivation.unchecked == ()


def test_a_loss_is_validated_where_partial_fractions_fail():
    noise, model = mkc.Density(exp(-x), {x: RAY}), unnormalised(exp(u - a * x), {x: RAY})
    assert mkc.derive(mkc.Mixture(noise, sp.Rational(1, 3)), model).validate().status == "numeric"


@pytest.mark.parametrize(
    ("rates", "formula", "support"),
    [((1, 1), exp(-a * k**2 + u * k), sp.Integers), ((5 - k, k), sp.binomial(5, k) * a**k, sp.Range(6))],
    ids=["walk", "binomial"],
)
def test_steps_both_ways_have_a_theorem(rates, formula, support):
    steps = mkc.Jumps([({k: k + 1}, rates[0]), ({k: k - 1}, rates[1])])
    assert mkc.derive(steps, unnormalised(formula, {k: support})).derivation.unchecked == ()


def test_the_squared_score_of_a_sum_stands_once():
    model = exp(-((x - u) ** 2) / 2) + exp(-((x + u) ** 2) / 2)
    loss = mkc.derive(mkc.Diffusion(), mkc.Density(model / sp.sqrt(8 * sp.pi), {x: Reals})).loss
    expected = model.diff(x, 2) / model - (model.diff(x) / model) ** 2 / 2
    assert float((loss - expected).diff(u).subs({x: 0.3, u: 1.1})) == pytest.approx(0, abs=1e-12)
    assert sum(sp.denom(term).is_Pow for term in loss.args) == 1


def test_a_parameter_that_only_shifts_the_output_changes_no_loss():
    y, model = sp.Symbol("y", real=True), unnormalised(exp(-a * (x - u) ** 2), {x: Reals})
    kernels = (mkc.Kernel(exp(-((y - x - by) ** 2)) / sp.sqrt(sp.pi), {y: Reals}, given={x: Reals}) for by in (u, 0))
    shifted, plain = (mkc.derive(mkc.Conditional(kernel), model).loss for kernel in kernels)
    assert sp.simplify(shifted - plain) == 0
