"""What every sampled loss promises: its seed, its type and device, compilers, pickling, and errors."""

import pickle
from functools import cache

import numpy as np
import pytest
import sympy as sp

import mkc_symbolic as mkc
from tests.objectives.exported import in_double_precision
from tests.sampled.shared import BACKENDS, RAY, d, generator, i, library, neural, product, total, vectors, x
from tests.sampled.test_contrastive_divergence import langevin

pytestmark = pytest.mark.usefixtures("here")
r = sp.Symbol("r", positive=True)
VALUES = {"noise": {}, "table": {"r": 1.5}, "slices": {}, "langevin": {"e": 0.1}}
ROWS = np.random.default_rng(0).uniform(0.5, 2, (6, 3))


@cache
def objective(name):
    bell = mkc.Density(sp.exp(-total(x[i] ** 2) / 2) / (2 * sp.pi) ** (d / 2), {x: vectors()})
    gammas = mkc.Density(product(x[i] ** r * sp.exp(-x[i])), {x: vectors(RAY)}, normalized=False)
    operators = {"noise": mkc.Mixture(bell, 0.5), "table": mkc.Mixture(gammas, 0.5), "slices": mkc.Diffusion()}
    return mkc.derive(operators.get(name) or langevin(), neural(vectors(RAY) if name == "table" else None))


@cache
def exported(name, backend):
    library(backend)
    return objective(name).lambdify(backend, draws=2)


def energy(points):
    return (points**2).sum(1) ** 2 / 20


def network():
    nn = pytest.importorskip("torch").nn
    return nn.Sequential(nn.Linear(3, 8), nn.Softplus(), nn.Linear(8, 1, bias=False))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", VALUES)
def test_a_seed_settles_the_value_after_pickling_and_in_the_source(name, backend):
    loss, alone = exported(name, backend), {}
    code = objective(name).source(backend, draws=2)
    assert "import mkc" not in code and "sympy" not in code
    exec(code, alone)
    calls = (loss, 1), (pickle.loads(pickle.dumps(loss)), 1), (alone["loss"], 1), (loss, 2)
    first, *same, other = (
        call(ROWS, generator(backend, seed), f=energy, **VALUES[name]).tolist() for call, seed in calls
    )
    assert same == [first, first] and other != first and len(first) == len(ROWS)


@pytest.mark.parametrize("name", VALUES)
def test_torch_keeps_the_type_and_the_device(name):
    torch = pytest.importorskip("torch")
    for place in torch.float32, torch.float64, torch.bfloat16, "meta":
        net, rows = network().to(place), torch.tensor(ROWS).float().to(place)
        found = exported(name, "torch")(rows, generator("torch"), f=net, **VALUES[name])
        found.sum().backward()
        assert (found.dtype, found.device, net[0].weight.grad.dtype) == (rows.dtype, rows.device, rows.dtype)
        assert place == "meta" or found.isfinite().all()
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert not exported(name, "torch")(ROWS, rng=None, f=network(), **VALUES[name]).requires_grad


@pytest.mark.parametrize("name", VALUES)
def test_jax_compiles_it_with_its_gradient_in_the_data_s_type(name):
    jax = pytest.importorskip("jax")
    loss, key = exported(name, "jax"), jax.random.PRNGKey(0)

    def mean(scale, rows, key, values):
        return loss(rows, key, f=lambda points: scale * energy(points), **values).mean()

    with in_double_precision("jax"):
        rows, step = jax.numpy.asarray(ROWS), 1e-6
        slope = jax.jit(jax.grad(mean))(1.0, rows, key, VALUES[name])
        if name != "langevin":
            above, below = (mean(1 + side * step, rows, key, VALUES[name]) for side in (1, -1))
            assert float(slope) == pytest.approx(float(above - below) / (2 * step), rel=1e-5)
        else:  # the energy is linear in the scale, and the draw is held still
            assert float(slope) == pytest.approx(float(mean(1.0, rows, key, VALUES[name])))
        for kind in "float32", "bfloat16":
            assert jax.eval_shape(mean, 1.0, rows.astype(kind), key, VALUES[name]).dtype == kind


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("name", VALUES)
def test_torch_compiles_it_as_one_graph(name):
    torch = pytest.importorskip("torch")
    loss, net, rows, found = exported(name, "torch"), network(), torch.tensor(ROWS).float(), []
    torch.compiler.reset()
    for call in loss, torch.compile(loss, fullgraph=True, backend="aot_eager"):
        torch.manual_seed(0)
        value = call(rows, None, f=net, **VALUES[name])
        found.append((value, torch.autograd.grad(value.sum(), [*net.parameters()])))
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("name", ["slices", "langevin"])
def test_a_slope_that_autograd_cannot_give_is_refused(name):
    torch = pytest.importorskip("torch")
    loss, net, rows = exported(name, "torch"), network(), torch.tensor(ROWS).float()
    with pytest.raises(mkc.InputError, match="sees no slope"):
        loss(rows, None, f=lambda points: net(points.detach()), **VALUES[name])
    with pytest.raises(mkc.InputError, match="batch normalisation"):
        loss(rows, None, f=torch.nn.Sequential(torch.nn.BatchNorm1d(3), net), **VALUES[name])


def test_bad_draws_and_generators_are_refused():
    for draws in 0, -1, 1.5, True, "2", 2**40:
        with pytest.raises(mkc.InputError, match="draws must be a whole number"):
            objective("noise").lambdify(draws=draws)
    assert objective("noise").source(draws=np.int64(2)) == objective("noise").source(draws=2)
    for backend, rng in ("numpy", None), ("numpy", 0), ("torch", np.random.default_rng(0)), ("jax", None), ("jax", 0):
        with pytest.raises(mkc.InputError, match="rng must be"):
            exported("noise", backend)(ROWS, rng, f=energy)
