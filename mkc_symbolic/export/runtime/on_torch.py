"""The primitives of exported PyTorch code."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy
import torch as xp
from torch import einsum
from torch import take_along_dim as take_along_axis  # noqa: F401
from torch.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401

from ...errors import InputError
from .aliases import Array, Body, Network
from .columns import real
from .energies import parts_of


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
    for other in kinds:
        kind = xp.promote_types(kind, other)
    return data.to(devices[0] if devices else data.device, kind)


def weights_of(function: Network) -> list[Array]:
    networks = [part for part in parts_of(function) if isinstance(part, xp.nn.Module)]
    weights = [weight for network in networks for weight in network.parameters()]
    weights = weights or [buffer for network in networks for buffer in network.buffers()]
    return [weight for weight in weights if weight.is_floating_point()]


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
        return value.to(like)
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


def counting(count: int, like: Array) -> Array:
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
    # A network that is compiled by itself has no second derivatives, and one that TorchScript optimises has wrong ones.
    eager = xp.compiler.set_stance("force_eager") if hasattr(xp.compiler, "set_stance") else nullcontext()
    with eager, xp.jit.optimized_execution(False):
        try:
            return xp.func.grad(lambda at: inner(at).sum())(point)
        except RuntimeError:  # torch.func takes no checkpoints, and few of the functions with their own backward
            return plain_slope(inner, point)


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
        for layer in [layer for network in networks for layer in network.modules()]:
            if isinstance(layer, xp.nn.modules.batchnorm._BatchNorm) and (layer.training or layer.running_mean is None):
                raise InputError(
                    f"the loss needs the slope of {name!r} at each row, but its batch normalisation mixes the rows: "
                    "use LayerNorm, or running statistics with .eval()"
                )


def context() -> AbstractContextManager[object]:
    return nullcontext()
