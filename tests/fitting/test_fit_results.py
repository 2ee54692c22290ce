"""What a fit hands back: shapes, errors that wait until they are read, intervals and tables."""

import pickle

import numpy as np
import pytest
import sympy as sp
from scipy import stats

import mkc_symbolic as mkc
from mkc_symbolic.fitting import fit
from mkc_symbolic.notation import entries_of
from tests.fitting import models
from tests.fitting.models import GAUSSIAN, ISING, J, K, Sum, d, h, i, x, y

ROWS = models.spins(np.random.default_rng(0), 200, 9)


def test_a_column_has_its_declared_shape_and_symbol(here):
    mean = sp.MatrixSymbol("mu", d, 1)
    square = Sum((x[i] - entries_of(mean)[i]) ** 2, (i, 0, d - 1))
    loss = models.by_hand(square, sp.exp(-square), models.SPACE)
    for shape in (9,), (9, 1):
        result = fit(loss, ROWS, start={mean: np.zeros(shape)}, l2={"mu": np.ones(shape)})
        assert list(result.params) == [mean] and result.params["mu"] == pytest.approx(ROWS.mean(0)[:, None] / 2)
    errors = ROWS.std(0)[:, None] / 200**0.5 / 2
    assert result.stderr[mean] == pytest.approx(errors)
    assert np.array(result.confint(0.5)[mean]) == pytest.approx(
        np.array(stats.norm.interval(0.5, result.params[mean], errors))
    )


def test_errors_wait_in_a_pickle_and_come_from_a_worker():
    rows, penalty = ROWS.copy(), np.full((9, 9), 0.01)
    result = fit(ISING, rows, l2={J: penalty})
    rows[:], penalty[:], result.params[J][:] = 1, 5, 7
    _, covariance = models.logistic_sandwich(models.ising_design(ROWS), np.repeat([0.01, 0], [36, 9]))
    for one in pickle.loads(pickle.dumps(result)), result, pickle.loads(pickle.dumps(result)):
        assert one.covariance == pytest.approx(covariance, abs=1e-7)


def test_errors_without_room_are_refused_only_when_asked_for(here):
    square = Sum((x[i] - h[i]) ** 2, (i, 1, d))
    rows = np.random.default_rng(1).normal(size=(2, 8001))
    result = fit(models.by_hand(square, sp.exp(-square), {x: mkc.Power(sp.Interval(-9, 9), d)}), rows)
    assert result.params[h] == pytest.approx(rows.mean(0), abs=1e-7) and not result.warnings
    assert repr(result).startswith("h, of shape (8001,) =") and "±" not in repr(result) and len(repr(result)) < 200
    for ask in lambda: result.stderr, lambda: result.covariance, result.confint, result.summary:
        with pytest.raises(mkc.InputError, match=r"8,001 estimated entries.*GiB"):
            ask()


def test_printing_a_large_fit_computes_no_errors(here, monkeypatch):
    monkeypatch.setattr("mkc_symbolic.fitting.FIT_PRINTED", (40, 10**6))
    result = fit(ISING, ROWS)
    assert "±" not in repr(result) and r"\pm" not in result._repr_latex_()
    assert result.stderr[h].all() and repr(result).count("±") == 6 * 6 + 6


def test_arrays_print_in_rows(here):
    result = fit(GAUSSIAN, models.marks())
    name, *lines = repr(result).splitlines()
    cells = np.array([line.replace("±", "").split() for line in lines], float)
    assert name == "K =" and cells[:, ::2] == pytest.approx(result.params[K], rel=1e-5)
    assert cells[:, 1::2] == pytest.approx(result.stderr[K], rel=1e-2) and "bmatrix" in result._repr_latex_()


def test_a_summary_lists_a_symmetric_entry_once(here):
    result = fit(GAUSSIAN, models.marks())
    head, *lines = str(result.summary()).splitlines()
    assert head.split()[:4] == ["estimate", "error", "z", "p"] and len(lines) == 15 and lines[1].startswith("K[1, 2]")
    estimate, error = result.params[K][0, 1], result.stderr[K][0, 1]
    expected = [estimate, error, estimate / error, 2 * stats.norm.sf(abs(estimate / error))]
    expected += stats.norm.interval(0.95, estimate, error)
    assert list(map(float, lines[1].split()[2:])) == pytest.approx(expected, rel=5e-3)
    long = fit(GAUSSIAN, np.random.default_rng(2).normal(size=(50, 14)), l1={K: 0.3}).summary()
    assert len(long.splitlines()) == 22 and "85 more" in long._repr_html_()


def test_names_stay_text_in_a_summary(here):
    name = sp.Symbol("<b>$&", real=True)
    result = fit(models.by_hand((y - name) ** 2, sp.exp(-((y - name) ** 2)), {y: sp.Reals}), [1, 2])
    assert "<b>$&" in repr(result.summary()) and "&lt;b&gt;$&amp;" in result.summary()._repr_html_()
    for level in 95, 0, "0.9", np.nan:
        with pytest.raises(mkc.InputError, match=r"such as 0\.95"):
            result.confint(level)


def test_errors_without_time_are_refused_at_once(here, monkeypatch):
    result = fit(ISING, ROWS)
    monkeypatch.setattr("mkc_symbolic.fitting.large.sandwich.seconds_left", lambda: 0)
    with pytest.raises(mkc.Inconclusive, match=r"45 entries.*larger timeout="):
        result.confint()
    assert "±" not in repr(result)
