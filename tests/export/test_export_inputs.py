"""What an exported loss takes: frames, arrays that the data index, angles, states, callables and networks."""

import functools
import inspect
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy as sp
from sympy import Eq, Piecewise, Rational, Sum, exp

import mkc_symbolic as mkc
from mkc_symbolic.export import lambdify, source
from tests.objectives.exported import BACKENDS, in_double_precision
from tests.objectives.hand_specs import COUNTS, LINE, a, d, heat, i, j, k, lam, spec, x, y

pytestmark = pytest.mark.usefixtures("here")
z, w, f = sp.IndexedBase("z"), sp.IndexedBase("w"), sp.Function("f")
PLANE, VECTOR = {x: sp.Reals, y: sp.Reals}, {z: mkc.Power(sp.Reals, d)}
PAIR, RAMP = spec(a * x + y**2, PLANE), spec(Sum(i * z[i], (i, 1, d)), VECTOR)


@pytest.fixture(params=BACKENDS)
def backend(request):
    with in_double_precision(request.param):
        yield request.param


@pytest.fixture
def frame():
    return pytest.importorskip("pandas").DataFrame


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


def test_columns_are_read_by_name(backend, frame):
    namespace = {}
    exec(source(PAIR, backend), namespace)
    for loss in (lambdify(PAIR, backend), namespace["loss"]):
        for data in [
            frame({"y": [3.0], "note": ["text"], "x": [1]}),
            frame({" Y": [3.0], "X ": [1]}),
            frame({"X": [7], "y": [3.0], "x": [True]}),
            frame([[1, 3]]),
            frame([[1, 3]], columns=[5, 2]),
            {y: [3], x: [[1]]},
            np.array([(3, 1)], dtype=[("y", float), ("x", int)]),
        ]:
            assert loss(data, a=2).tolist() == [11]


def test_columns_that_do_not_match_are_named(frame):
    for data, message in [
        (frame({"x": [1], "height": [2]}), r"no column named 'y', only \['x', 'height'\]"),
        (frame({"x": [1], "Y": [2], "Y ": [3]}), "ambiguous"),
        (frame([[1, 2, 3]], columns=["x", "y", "y"]), "ambiguous"),
        ({"x": [1, 2], "y": [2]}, "differ in length"),
        (frame({"x": ["one"], "y": [2]}), "the data for x must be an array of real numbers"),
    ]:
        with pytest.raises(mkc.InputError, match=message):
            lambdify(PAIR)(data, a=1)


def test_a_lone_array_takes_the_columns_that_are_left(backend, frame):
    loss = lambdify(RAMP, backend)
    for data in (frame({"b": [1], "a": [10]}), frame({"Z": [1], "Y": [10]}), {"Z": [[1, 10]], "id": [4]}):
        assert loss(data).tolist() == [21]
    labelled = lambdify(spec(RAMP.term * k, {**VECTOR, **COUNTS}), backend)
    assert labelled(frame({"b": [1], "K": [2], "a": [10]})).tolist() == [42]
    with pytest.raises(mkc.InputError, match="saved index"):
        loss(frame({"Unnamed: 0": [0], "a": [10]}))
    two = lambdify(spec(Sum(z[i] * w[i], (i, 1, d)), {**VECTOR, w: mkc.Power(sp.Reals, d)}), backend)
    with pytest.raises(mkc.InputError, match="3 columns for w"):
        two({"z": [[1]], "w": [[1, 2, 3]]})


@pytest.mark.parametrize("states", [sp.Range(3), sp.Range(1, 4), sp.Range(-1, 2), sp.FiniteSet(5, 6, 7)], ids=str)
def test_an_axis_that_the_data_index_starts_at_the_lowest_state(states, backend):
    low, middle, high = sorted(map(int, states))
    loss = lambdify(spec(w[k], {k: states}), backend)
    assert loss([high, low, middle], w=[10, 20, 30]).tolist() == [30, 10, 20]
    with pytest.raises(mkc.InputError, match="not one of its states"):
        loss([high + 1], w=[10, 20, 30])
    fields = lambdify(spec(Sum(w[i, z[i]], (i, 1, d)), {z: mkc.Power(states, d)}), backend)
    assert fields([[high, low], [middle, high]], w=[[1, 2, 3], [10, 20, 30]]).tolist() == [13, 32]


@pytest.mark.parametrize("states", [sp.Naturals0, sp.FiniteSet(0, Rational(1, 2), 1)], ids=str)
def test_states_that_cannot_index_an_array(states):
    with pytest.raises(mkc.InputError, match="finitely many whole indices"):
        source(spec(w[x], {x: states}))


@pytest.mark.parametrize(("inner", "part"), [((j, i + 1, d), np.triu), ((j, 1, i - 1), np.tril)])
def test_a_triangular_sum_takes_a_square_matrix(inner, part, backend):
    loss = lambdify(spec(Sum(w[i, j] * z[i] * z[j], inner, (i, 1, d)), VECTOR), backend)
    matrix, row = np.arange(16.0).reshape(4, 4), np.array([1, -2, 3, 5.0])
    assert loss([row], w=matrix).tolist() == [row @ part(matrix, 1 if part is np.triu else -1) @ row]


def test_an_angle_is_read_at_any_representative(backend):
    loss = lambdify(spec(a * x + Piecewise((1, x < 1), (0, True)), {x: mkc.Circle}), backend)
    angles = np.array([-3, 0.5, 2, 3.1])
    for turns in (-7, 0, 1):
        assert loss(angles + turns * math.tau, a=1.0).tolist() == pytest.approx(angles + (angles < 1))


def test_states_that_no_float_equals(backend):
    tenths = {x: sp.FiniteSet(*(Rational(n, 10) for n in range(10)))}
    steps = sp.floor(10 * x + Rational(1, 10) * 10) + 10 * sp.ceiling(x / 7 * 70) + 1000 * sp.Mod(x, Rational(3, 10))
    loss = lambdify(spec(steps + Piecewise((10**4, Eq(x**2 + x, Rational(39, 100))), (0, True)), tenths), backend)
    expected = [n + 1 + 10 * n + 100 * (n % 3) + 10**4 * (n == 3) for n in range(10)]
    for data in (np.arange(10) * 0.1, np.arange(10) / 10, (np.arange(10) / 10).astype("float32").astype(float)):
        assert loss(data).tolist() == pytest.approx(expected)
    assert lambdify(spec(sp.floor(k / 49), COUNTS), backend)([48, 49, 98]).tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-3, 0), (1e-12, 0), (1e9, 0), (1, 1.7e9), (1e-3, 1e4)])
def test_a_numpy_callable_is_differentiated_in_any_units(unit, offset):
    loss = lambdify(spec(heat(-f(x), x), LINE))
    rows = offset + unit * np.array([0, 1e-9, 0.3, -2, 40])
    t = (rows - offset) / unit
    expected = (2 * t**2 - 2 * (1 - t**2)) / (1 + t**2) ** 2

    def energy(at):
        return np.log1p(((at - offset) / unit) ** 2) + 100

    assert loss(rows, f=energy) * unit**2 == pytest.approx(expected, rel=1e-5)
    assert [loss([row], f=energy)[0] * unit**2 for row in rows] == pytest.approx(expected, rel=1e-5)


def test_numpy_callables_of_other_kinds():
    bend, rows = lambdify(spec(f(x).diff(x, 2), LINE)), np.array([1e-6, 0.25, 3000.25])
    assert bend(rows, f=np.log) == pytest.approx(-(rows**-2), rel=1e-6)
    assert bend(rows[1:], f=lambda t: np.sin(math.tau * t)) == pytest.approx([-(math.tau**2)] * 2, rel=1e-6)
    assert bend([-1, 2], f=lambda t: np.maximum(t, 0) ** 3) == pytest.approx([0, 12])
    assert bend([0.5, 1], f=lambda t: np.exp(t.astype("float32"))) == pytest.approx(np.exp([0.5, 1]), rel=1e-3)
    with pytest.warns(RuntimeWarning, match="not smooth there"):
        bend([0, 1], f=np.abs)


def test_a_pickled_loss_works_in_a_fresh_process():
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer)([[1, 3]], a=2))"
    done = subprocess.run([sys.executable, "-c", script], input=pickle.dumps(lambdify(PAIR)), capture_output=True)
    assert done.stdout.strip() == b"[11.]"


CUBE = sp.symbols("s:4", real=True)
COMPILED = {
    "arrays": (spec(Sum(exp(a * w[i, j] * z[i] * z[j]), (j, i + 1, d), (i, 1, d)), VECTOR), {"w": np.eye(2)[::-1]}),
    "removable": (spec(Piecewise((1, Eq(a, 0)), ((exp(a * x) - 1) / (a * x), True)) + y, PLANE), {}),
    "draws": (spec(sp.Integral(a * x * sum(CUBE), *((side, 0, 1) for side in CUBE)), PLANE), {}),
    "integral": (spec(sp.Integral(exp(-a * lam**2 - x * lam), (lam, 0, sp.oo)), PLANE), {}),
}


@pytest.mark.parametrize("case", COMPILED)
def test_a_loss_compiles_as_one_graph(case, torch):
    loss = pickle.loads(pickle.dumps(lambdify(COMPILED[case][0], "torch")))
    given = {name: torch.tensor(value.copy()) for name, value in COMPILED[case][1].items()}
    rows, at = torch.tensor([[0.5, 2.0]], dtype=torch.float64), torch.tensor(0.7, requires_grad=True)
    torch.compiler.reset()
    found, expected = (one(rows, a=at, **given) for one in (torch.compile(loss, backend="eager", fullgraph=True), loss))
    assert found.item() == pytest.approx(expected.item())
    assert torch.autograd.grad(found, at)[0].item() == pytest.approx(torch.autograd.grad(expected, at)[0].item())


@pytest.mark.parametrize("variables", [(x,), (x, y)], ids=len)
def test_wrapped_networks_set_the_type_and_the_device(variables, torch):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(len(variables), 3)

        def forward(self, rows, power=1):
            return self.layer(rows).tanh().sum(1) ** power

        def energy(self, rows):
            return self(rows)

    loss, model = lambdify(spec(heat(-f(*variables), *variables), dict.fromkeys(variables, sp.Reals)), "torch"), Model()
    rows = np.array([[0.5, -1.0], [2.0, 0.3]])[:, : len(variables)]
    weight, level = model.layer.weight, model.layer(torch.tensor(rows).float()).tanh()
    expected = (((1 - level**2) @ weight) ** 2 / 2 + (2 * level * (1 - level**2)) @ weight**2).sum(1)
    wrappers = [torch.nn.DataParallel(model), functools.partial(model, power=1), model.forward, model.__call__]
    wrappers += [model.energy, functools.partial(Model.energy, model), torch.compile(model, backend="eager")]
    for wrapped in [model, *wrappers]:
        assert torch.allclose(loss(rows.squeeze(), f=wrapped), expected, atol=1e-6), wrapped
    torch.compiler.reset()
    compiled = torch.compile(loss, backend="eager", fullgraph=True)
    assert torch.allclose(
        compiled({v.name: torch.tensor(rows[:, n]) for n, v in enumerate(variables)}, f=model), expected
    )
    model.to("meta", torch.float64)
    for wrapped in wrappers[1:-1]:
        result = loss(torch.tensor(rows).float(), f=wrapped)
        assert (result.device.type, result.dtype) == ("meta", torch.float64)


def test_what_is_no_real_number_is_not_cast(backend):
    loss = lambdify(spec(a * x, LINE), backend)
    for rows in np.array([1j]), np.array(["2020"], "datetime64[Y]"):
        with pytest.raises(mkc.InputError, match="real numbers"):
            loss(rows, a=1)
    for value in None, "one", 1j, x:
        with pytest.raises(mkc.InputError, match="'a' must be given in real numbers"):
            loss([1], a=value)
    assert np.isnan(np.asarray(loss(np.ma.array([1, 2], mask=[False, True]), a=1))).tolist() == [False, True]


def test_a_loss_can_be_inspected_as_a_function():
    loss = lambdify(PAIR)
    assert loss.__qualname__ == "loss" and inspect.getsource(loss) in source(PAIR)


def test_a_list_of_tensors_keeps_its_slopes():
    torch = pytest.importorskip("torch")
    entry = torch.ones((), requires_grad=True)
    lambdify(spec(Sum(w[i] * z[i], (i, 1, d)), VECTOR), "torch")([[2, 3]], w=[0.5, entry]).sum().backward()
    assert entry.grad == 3


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_networks_that_torch_func_cannot_follow():
    torch = pytest.importorskip("torch")
    from torch.utils.checkpoint import checkpoint

    torch.manual_seed(0)
    loss, rows = lambdify(spec(heat(-f(x, y), x, y), PLANE), "torch"), torch.randn(3, 2)
    layers = torch.nn.Linear(2, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1)
    network = torch.nn.Sequential(*layers)
    scripted = torch.jit.script(network)
    for _ in range(3):  # TorchScript optimises what it has run
        scripted(rows)

    def outcome(energy):
        values = loss(rows, f=energy)
        return values, torch.autograd.grad(values.sum(), layers[0].weight)

    for energy in scripted, lambda table: checkpoint(network, table, use_reentrant=False):
        torch.testing.assert_close(outcome(energy), outcome(network))
    mixing = torch.nn.Sequential(torch.nn.BatchNorm1d(2), network)
    with pytest.raises(mkc.InputError, match="mixes the rows"):
        loss(rows, f=mixing)
    assert loss(rows, f=mixing.eval()).shape == (3,)
