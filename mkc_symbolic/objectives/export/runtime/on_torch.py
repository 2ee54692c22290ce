"""The primitives of exported PyTorch code."""

from contextlib import nullcontext
from typing import Any

import numpy
import torch as xp
from torch import take_along_dim as take_along_axis  # noqa: F401
from torch.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401

from ....errors import InputError
from .energies import parts_of


def floats(data: Any, parameters: dict[str, Any]) -> Any:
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


def weights_of(function: Any) -> list[Any]:
    networks = [part for part in parts_of(function) if isinstance(part, xp.nn.Module)]
    weights = [weight for network in networks for weight in network.parameters()]
    weights = weights or [buffer for network in networks for buffer in network.buffers()]
    return [weight for weight in weights if weight.is_floating_point()]


def holds_network(function: Any) -> bool:
    return any(isinstance(part, xp.nn.Module) for part in parts_of(function))


def column(values: Any, what: str) -> Any:
    if isinstance(values, xp.Tensor):
        return values
    try:
        values = numpy.array(values)
        return xp.as_tensor(values if xp.compiler.is_compiling() or values.dtype != object else values.astype(float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be an array of real numbers: {error}") from None


def joined(blocks: list[Any]) -> Any:
    return xp.concatenate(blocks, 1)


def array(value: Any, like: Any) -> Any:
    if isinstance(value, xp.Tensor):
        return value.to(like)
    plain = isinstance(value, (int, float)) or (isinstance(value, list) and all(isinstance(v, float) for v in value))
    return xp.as_tensor(value if plain else numpy.array(value, dtype=float), dtype=like.dtype, device=like.device)


def counting(count: int, like: Any) -> Any:
    return xp.arange(count, dtype=like.dtype, device=like.device)


def integers(value: Any) -> Any:
    return value.long()


def constant(value: Any) -> Any:
    return value.detach()


def known(value: Any) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    if xp.compiler.is_compiling() or xp.jit.is_tracing():
        return None
    try:
        return float(value.detach())
    except RuntimeError:
        return None


def derivative(function: Any, point: Any, order: int, wanted: Any, *others: Any) -> Any:
    point = xp.broadcast_tensors(point, *others, *([] if wanted is True else [wanted]))[0]
    inner = function if order == 1 else lambda at: derivative(function, at, order - 1, True)
    if xp.compiler.is_compiling() or not hasattr(xp.compiler, "set_stance"):
        return xp.func.grad(lambda at: inner(at).sum())(point)
    with xp.compiler.set_stance("force_eager"):  # a network that is compiled by itself has no second derivatives
        return xp.func.grad(lambda at: inner(at).sum())(point)


def context() -> Any:
    return nullcontext()
