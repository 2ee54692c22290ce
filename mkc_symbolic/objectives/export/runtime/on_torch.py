"""The primitives of exported PyTorch code."""

from contextlib import nullcontext
from typing import Any

import numpy
import torch as xp
from torch import take_along_dim as take_along_axis  # noqa: F401
from torch.special import erf, erfc, gammaln, i0e, i1e, log_ndtr, polygamma  # noqa: F401


def floats(data: Any, parameters: dict[str, Any]) -> Any:
    """The data, in the type of the networks, else of the most precise tensor given, else in double precision."""
    data = data if xp.is_tensor(data) else xp.tensor(numpy.array(data))
    given = list(parameters.values())
    weights = [weight for value in given if isinstance(value, xp.nn.Module) for weight in value.parameters()]
    tensors = [value for value in weights or [data, *given] if xp.is_tensor(value) and value.is_floating_point()]
    if tensors:
        return data.to(max((value.dtype for value in tensors), key=lambda dtype: dtype.itemsize))
    return data.to(xp.get_default_dtype() if any(map(callable, given)) else xp.float64)


def array(value: Any, like: Any) -> Any:
    if xp.is_tensor(value):
        return value.to(like)
    return xp.tensor(numpy.array(value, dtype=float), dtype=like.dtype, device=like.device)


def integers(value: Any) -> Any:
    return value.long()


def constant(value: Any) -> Any:
    return value.detach()


def known(value: Any) -> float | None:
    """The value as a number, or None while it is traced and may differ in the next call."""
    try:
        return None if xp.jit.is_tracing() else float(value.detach())
    except RuntimeError:
        return None


def derivative(function: Any, point: Any, *others: Any) -> Any:
    point = xp.broadcast_tensors(point, *others)[0]
    return xp.func.grad(lambda at: function(at).sum())(point)


def context() -> Any:
    return nullcontext()
