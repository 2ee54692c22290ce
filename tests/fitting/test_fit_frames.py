"""Frames as they come from pandas.read_csv: each gives the clean fit, or an error that names the cause."""

from io import BytesIO

import numpy as np
import pandas as pd
import pytest
import sympy as sp

from mkc_symbolic import InputError
from mkc_symbolic.fitting import fit
from mkc_symbolic.supports import Power
from tests.objectives.hand_specs import LINE, a, b, d, i, mu, spec, x

pytestmark = pytest.mark.usefixtures("here")
X, z = sp.Symbol("X", real=True), sp.IndexedBase("z")
MEAN = spec((x - mu) ** 2, LINE)
LAST = spec(
    (z[d] - mu) ** 2 + sp.Sum(z[i] - b, (i, 1, d)) ** 2, {z: Power(sp.Reals, d)}, sp.exp(-((z[d] - mu) ** 2) - b)
)


def read(text, **options):
    return pd.read_csv(BytesIO(text.encode()), **options)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("\ufeffx,n\r\n0,3\r\n1,1\r\n", {}),
        ("X , N\n0, 3\n1, 1\n", {}),
        (",x,n\n0,0,3\n1,1,1\n", {}),
        ("n,x,note\n3,False,a\n\n1,True,\n", {}),
        ("x,n\n0,3\n1,1\n", {"dtype": "Int64"}),
        ("x,n\nFalse,3\nTrue,1\n", {"dtype_backend": "numpy_nullable"}),
        ("x,n\n0,3\n1,1\n", {"dtype": pd.CategoricalDtype([3, 1, 0])}),
        ("x, x,X,n\n0,7,8,3\n1,7,8,1\n", {}),
    ],
)
def test_a_file_gives_the_clean_fit(text, options):
    result = fit(MEAN, read(text, **options), "n")
    assert (result.params[mu], result.stderr[mu]) == pytest.approx((0.25, (3 / 16 / 4) ** 0.5))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,n\n0,3\n,\n1,1\n", {}, "row 1 .* NaN for x"),
        ("x,n\n0,3\n,1\n", {"dtype": "Int64"}, "row 1 .*(NaN|missing).* drop"),
        ("x,n\n0,3\n1,\n", {}, "weight of row 1"),
        ("x,n\n0,3\n1,1\n", {"dtype": str}, "text '3'|text '0'.*to_numeric"),
        ('x,n\n0,3\n"1,5",1\n', {}, "row 1 holds the text '1,5'"),
        ("x,n\n2024-01-01,3\n", {"parse_dates": ["x"]}, "dates"),
        ("x;n\n0;3\n", {}, r"only \['x;n'\]"),
        ("x,count\n0,3\n", {}, r"no column named 'n', only \['x', 'count'\]"),
        (" x,x ,n\n0,1,3\n", {}, "ambiguous"),
    ],
)
def test_a_fault_in_a_file_is_named(text, options, message):
    with pytest.raises(InputError, match=message):
        fit(MEAN, read(text, **options), "n")


def test_names_that_differ_only_in_case():
    both = spec((x - a) ** 2 + (X - b) ** 2, {x: sp.Reals, X: sp.Reals})
    assert fit(both, pd.DataFrame({"X": [1, 3], "x": [5, 7]})).params == pytest.approx({a: 6, b: 2})
    with pytest.raises(InputError, match="ambiguous"):
        fit(MEAN, pd.DataFrame([[1, 2]], columns=["x", "x"]))


def test_a_lone_array_takes_all_the_columns_but_the_weights():
    frame = pd.DataFrame({"first": [1.0, 2.0], "second": [4.0, 8.0], "n": [3, 1]})
    for data, weights in (frame, "n"), (frame, frame["n"]), (frame[["first", "n", "second"]], " N"):
        assert fit(LAST, data, weights).params == pytest.approx({mu: 5, b: 6.25 / 2})


@pytest.mark.filterwarnings("ignore:Weights are frequencies")
@pytest.mark.parametrize("factor", [1e-300, 1e-9, 1e300, 5e307])
def test_weights_of_any_size(factor):
    result = fit(MEAN, [0, 1], np.array([3, 1]) * factor)
    assert bool(result.warnings) == (factor < 1)
    assert (result.params[mu], result.stderr[mu]) == pytest.approx(
        (0.25, (3 / 64) ** 0.5 / factor**0.5), rel=1e-6, abs=0
    )


def test_weights_that_were_made_from_a_column():
    frame = read("u,v,n\n1,2,3\n2,5,1\n4,4,2\n")
    expected = fit(LAST, frame, "n")
    for weights, shrink in (frame["n"].to_numpy(), 1), (4 * frame["n"], 2):
        result = fit(LAST, frame, weights)
        assert result.params == pytest.approx(expected.params)
        assert result.stderr[mu] == pytest.approx(expected.stderr[mu] / shrink)
    assert fit(LAST, frame.set_axis([0, 1, 2], axis=1), 2).params == pytest.approx(expected.params)
    with pytest.raises(InputError, match="pass weights='n'"):
        fit(LAST, frame, [3, 1, 2])
