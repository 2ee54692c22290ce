"""The primitives of exported PyTorch code."""

import sys
import uuid
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import numpy
import torch as xp
from torch import einsum
from torch import take_along_dim as take_along_axis  # noqa: F401
from torch.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401

from ...errors import InputError
from .aliases import Array, Body, Network
from .arrays import check_countable
from .columns import real
from .energies import parts_of, without_slope

LOOPED = 4  # products with the Hessian, beyond which one batched pass is quicker


def floats(data: Array, parameters: dict[str, Any]) -> Array:
    """The data, in the type of the networks, else of the most precise tensor given, else in double precision.

    They move to the device of the networks, else to the first one given that is not the CPU.
    """
    given = list(parameters.values())
    weights = [weight for value in given if callable(value) for weight in weights_of(value)]
    tensors = weights or [value for value in [data, *given] if isinstance(value, xp.Tensor)]
    data = column(data, "the data")
    devices = [value.device for value in tensors if weights or value.device.type != "cpu"]
    tensors = weights or [data, *tensors]
    kinds = [value.dtype for value in tensors if value.is_floating_point()]
    kind = kinds[0] if kinds else xp.get_default_dtype() if any(callable(value) for value in given) else xp.float64
    for other in dict.fromkeys(kinds):
        kind = xp.promote_types(kind, other)
    return data.to(devices[0] if devices else data.device, kind)


def weights_of(function: Network) -> list[Array]:
    networks = [part for part in parts_of(function) if isinstance(part, xp.nn.Module)]
    layers = [layer for network in networks for layer in layers_of(network)]
    weights = [weight for layer in layers for _, weight in layer._parameters.items() if weight is not None]
    weights = weights or [buffer for network in networks for buffer in network.buffers()]
    return [weight for weight in weights if weight.is_floating_point()]


def layers_of(network: Network) -> list[Network]:
    """Several times quicker than ``modules()``, which names each."""
    if xp.compiler.is_compiling():
        return list(network.modules())
    layers, seen = [network], {id(network)}
    for layer in layers:
        for _, inner in layer._modules.items():
            if inner is not None and id(inner) not in seen:
                seen.add(id(inner))
                layers.append(inner)
    return layers


def holds_network(function: Network) -> bool:
    return any(isinstance(part, xp.nn.Module) for part in parts_of(function))


def column(values: Array, what: str) -> Array:
    if isinstance(values, xp.Tensor):
        return values
    try:
        if xp.compiler.is_compiling():
            return xp.as_tensor(numpy.array(values))
        values = numpy.array(real(values))
        return xp.as_tensor(values if values.dtype != object else values.astype(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from None


def is_cut_off(result: Array, arguments: list[Array]) -> bool:
    """Whether autograd follows an argument, but has lost the way from it to the result."""
    if xp.compiler.is_compiling() or not xp.is_grad_enabled():
        return False
    return not result.requires_grad and any(argument.requires_grad for argument in arguments)


def array(value: Array, like: Array) -> Array:
    if isinstance(value, xp.Tensor):
        return value if value.dtype == like.dtype and value.device == like.device else value.to(like)
    if isinstance(value, (list, tuple)) and holds_tensor(value):
        return xp.stack([array(part, like) for part in value])
    plain = isinstance(value, (int, float)) or (isinstance(value, list) and all(isinstance(v, float) for v in value))
    return xp.as_tensor(value if plain else numpy.array(value, dtype=float), dtype=like.dtype, device=like.device)


def holds_tensor(value: Array) -> bool:
    return any(map(holds_tensor, value)) if isinstance(value, (list, tuple)) else isinstance(value, xp.Tensor)


def inner(subscripts: str, left: Array, right: Array) -> Array:
    """einsum would make it a batch of tiny matrix products."""
    first, second, result = subscripts.replace("->", ",").split(",")
    if len(first) < len(second):
        first, second, left, right = second, first, right, left
    if [axis for axis in first if axis in second] != list(second) or [a for a in first if a in result] != list(result):
        return einsum(f"{first},{second}->{result}", left, right)
    right = right.reshape([length if axis in second else 1 for axis, length in zip(first, left.shape, strict=True)])
    return xp.sum(left * right, [k for k, axis in enumerate(first) if axis not in result])


def over_rows(rows: Body, data: Array, shapes: list[tuple[int, ...]], block: int) -> Array:
    return xp.stack([xp.broadcast_to(array(value, data), data.shape[:1]) for value in rows(data.T.contiguous())])


def each_row(rows: Body, data: Array, width: int) -> Array:
    value = array(rows(data.T), data)
    return value if value.shape == data.shape[:1] else xp.broadcast_to(value, data.shape[:1])


def row_by_row(table: Array) -> Array:
    return table.contiguous()


def softplus(value: Array) -> Array:
    return xp.nn.functional.softplus(value, threshold=40)


def counting(count: int, like: Array) -> Array:
    check_countable(count, like)
    return xp.arange(count, dtype=like.dtype, device=like.device)


def integers(value: Array) -> Array:
    return value.long()


def constant(value: Array) -> Array:
    return value.detach()


def known(value: Array) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    if xp.compiler.is_compiling() or xp.jit.is_tracing():
        return None
    try:
        return float(value.detach())
    except RuntimeError:
        return None


def derivative(function: Body, point: Array, order: int, wanted: Array, *others: Array) -> Array:
    point = xp.broadcast_tensors(point, *others, *([] if wanted is True else [wanted]))[0]
    inner: Body = function if order == 1 else lambda at: derivative(function, at, order - 1, True)
    if xp.compiler.is_compiling():
        return xp.func.grad(lambda at: inner(at).sum())(point)
    with uncompiled(), xp.jit.optimized_execution(False):
        try:
            return xp.func.grad(lambda at: inner(at).sum())(point)
        except RuntimeError:  # torch.func takes no checkpoints, and few of the functions with their own backward
            return plain_slope(inner, point)


def uncompiled() -> AbstractContextManager[object]:
    """A network that is compiled by itself has no second derivatives. (Optimised TorchScript has wrong ones.)"""
    is_in_use = "torch._dynamo" in sys.modules and hasattr(xp.compiler, "set_stance")  # it is slow to import
    return xp.compiler.set_stance("force_eager") if is_in_use else nullcontext()


def expansion(function: Body, point: Array, name: str, is_twice: bool) -> tuple[Array, Array, Body]:
    if xp.compiler.is_compiling():
        return traced_expansion(function, point, is_twice)
    keeps_graph = xp.is_grad_enabled()
    with uncompiled(), xp.jit.optimized_execution(False):
        if (at := followed(point)) is None:
            return traced_expansion(function, point, is_twice)
        with xp.enable_grad():
            value = function(at)
            slope = pulled_back(value, at, xp.ones_like(value), keeps_graph or is_twice)
        if slope is None and known(xp.sum(xp.abs(function(at * 1.01 + 0.01) - value) > 0)):
            raise without_slope(name)
    gradient = xp.zeros_like(at) if slope is None else slope

    def bend(directions: Array) -> Array:
        directions = xp.broadcast_to(directions, directions.shape[:1] + at.shape)
        if directions.shape[0] > LOOPED and gradient.requires_grad:
            with suppress(RuntimeError):  # not every function with its own backward takes a batch
                return xp.autograd.grad(gradient, at, directions, True, keeps_graph, is_grads_batched=True)[0]
        found = [pulled_back(gradient, at, direction, keeps_graph) for direction in directions]
        return xp.zeros_like(directions) if found[0] is None else xp.stack(found) if found[1:] else found[0][None]

    return (value, gradient, bend) if keeps_graph else (value.detach(), gradient.detach(), bend)


def followed(point: Array) -> Array | None:
    """A copy that autograd follows. There is none inside the transforms of torch.func, or in inference mode."""
    if xp.is_inference_mode_enabled() or xp.jit.is_tracing():
        return None
    try:
        leaf = point.detach().requires_grad_()
    except RuntimeError:
        return None
    return point.clone() if point.requires_grad and xp.is_grad_enabled() else leaf


def pulled_back(result: Array, point: Array, direction: Array, keeps_graph: bool) -> Array | None:
    if not result.requires_grad:
        return None
    return xp.autograd.grad(result, point, direction, True, keeps_graph, allow_unused=True)[0]


def traced_expansion(function: Body, point: Array, is_twice: bool) -> tuple[Array, Array, Body]:
    def total(at: Array) -> tuple[Array, Array]:
        value = function(at)
        return value.sum(), value

    if not is_twice:
        gradient, value = xp.func.grad(total, has_aux=True)(point)
        return value, gradient, xp.zeros_like
    gradient, back, value = xp.func.vjp(xp.func.grad(total, has_aux=True), point, has_aux=True)

    def bend(directions: Array) -> Array:
        directions = xp.broadcast_to(directions, directions.shape[:1] + point.shape)
        return back(directions[0])[0][None] if directions.shape[0] == 1 else xp.func.vmap(back)(directions)[0]

    return value, gradient, bend


def random_source(rng: Any) -> Any:
    if rng is not None and not isinstance(rng, xp.Generator):
        raise InputError(
            f"rng must be a torch.Generator, or None for the global one, not {type(rng).__name__}: "
            "write torch.Generator().manual_seed(0)"
        )
    return rng


def drawn_by(method: Body, rng: Any, shape: tuple[int, ...], like: Array) -> Array:
    """In single precision at least, and with the entries of a row side by side."""
    kind = xp.float64 if like.dtype == xp.float64 else xp.float32
    if rng is None:
        values = method(shape[::-1], dtype=kind, device=like.device)
    else:
        values = method(shape[::-1], generator=rng, dtype=kind, device=rng.device).to(like.device)
    return values.transpose(0, -1)  # of three axes at most


def normals(rng: Any, shape: tuple[int, ...], like: Array) -> Array:
    return drawn_by(xp.randn, rng, shape, like)


def uniforms(rng: Any, shape: tuple[int, ...], like: Array) -> Array:
    values = drawn_by(xp.rand, rng, shape, like)
    return values.clamp(min=xp.finfo(values.dtype).eps / 4)


def random_slices(rng: Any, count: int, point: Array) -> Array:
    signs = (drawn_by(xp.rand, rng, (*point.shape, count), point) < 0.5).to(point.dtype) * 2 - 1
    return signs.permute(2, 0, 1)


def held_still(step: Body, state: tuple[Array, ...]) -> list[Array]:
    with xp.no_grad():
        return [value.detach() for value in step(state)]


def made_on_host(make: Body) -> Body:
    """As an operator of its own, it stays one node of a compiled graph."""

    def real(constants: Array, cells: int) -> Array:
        return xp.as_tensor(make(constants.cpu().double().numpy(), cells)).to(constants)

    name, schema = f"mkc_symbolic::table_{uuid.uuid4().hex}", "(Tensor constants, int cells) -> Tensor"
    operator = xp.library.custom_op(name, real, mutates_args=(), schema=schema)
    operator.register_fake(lambda constants, cells: constants.new_empty((2, cells + 1, *constants.shape[1:])))
    return operator


def plain_slope(function: Body, point: Array) -> Array:
    keeps_graph = xp.is_grad_enabled()
    with xp.enable_grad():
        at = point.clone() if keeps_graph and point.requires_grad else point.detach().clone().requires_grad_()
        (slope,) = xp.autograd.grad(function(at).sum(), at, create_graph=keeps_graph)
    return slope


def check_rows_apart(parameters: dict[str, Any]) -> None:
    """The slope of a sum over rows is each row's own only if no layer mixes them."""
    for name, value in parameters.items():
        networks = [part for part in parts_of(value) if isinstance(part, xp.nn.Module)] if callable(value) else []
        for layer in [layer for network in networks for layer in layers_of(network)]:
            if isinstance(layer, xp.nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
                raise InputError(
                    f"the loss needs the slope of {name!r} at each row, but its batch normalisation mixes the rows: "
                    "use LayerNorm, or running statistics with .eval()"
                )


def context() -> AbstractContextManager[object]:
    return nullcontext()
