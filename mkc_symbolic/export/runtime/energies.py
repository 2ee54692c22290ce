"""Calling the function that the user passes for an undefined energy."""

import functools
import inspect
import math
import types
from typing import Any

from ...errors import InputError
from .aliases import Array, Network
from .arrays import anywhere, padded
from .primitives import array, holds_network, is_cut_off, row_by_row, xp


def parts_of(function: Network) -> list[Network]:
    """The function, and what a partial or a bound method carries with it."""
    inner = [function.__self__] if isinstance(function, types.MethodType) else []
    if isinstance(function, functools.partial):
        inner = [function.func, *function.args, *function.keywords.values()]
    return [function] + [part for value in inner for part in parts_of(value)]


def is_network(function: Network) -> bool:
    if isinstance(function, functools.partial):
        return is_network(function.func)
    return hasattr(function, "forward") or (isinstance(function, types.MethodType) and is_forward(function))


def is_forward(method: Network) -> bool:
    owner = method.__self__
    return hasattr(owner, "forward") and method.__func__ in (type(owner).forward, type(owner).__call__)


def takes(function: Network, count: int) -> bool:
    """Whether it takes that many arguments. A wrapper's own signature takes anything, so what it wraps decides."""
    if isinstance(function, functools.partial) and is_network(function):
        return takes(function.func, count + len(function.args))
    if isinstance(function, types.MethodType) and is_forward(function):
        function = function.__self__
    try:
        signature = inspect.signature(function.forward if hasattr(function, "forward") else function)
    except ValueError:  # a built-in function with no signature
        return True
    slots = [p for p in signature.parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if is_network(function):  # with a default other than None, it is a setting of the network
        slots = [p for p in slots if p.default is p.empty or p.default is None]
    endless = any(p.kind == p.VAR_POSITIONAL for p in signature.parameters.values())
    for name in ("_orig_mod", "module"):
        if hasattr(function, name) and (endless or name == "_orig_mod"):
            return takes(getattr(function, name), count)
    return sum(p.default is p.empty for p in slots) <= count and (endless or count <= len(slots))


def energy(given: dict[str, Any], name: str, upright: bool, vectors: list[bool], *arguments: Array) -> Array:
    """Calls the user's function on one flat batch, with an array for each argument or, if it takes one, a table."""
    function = given[name]
    if not callable(function):
        raise InputError(f"{name!r} is an undefined function of the model: pass a callable, not {function!r}")
    pairs = list(zip(arguments, vectors, strict=True))
    shapes = [tuple(value.shape[int(vector) :]) for value, vector in pairs]
    shape, blocks = shapes[0], [value if vector else value[None] for value, vector in pairs]
    if len(shape) != 1 or any(other != shape for other in shapes):
        shape = tuple(xp.broadcast_shapes((1,), *shapes))
        blocks = [padded(value, len(shape)) for value in blocks]
        blocks = [xp.broadcast_to(value, (value.shape[0], *shape)).reshape(value.shape[0], -1) for value in blocks]
    blocks = [row_by_row(block.T) for block in blocks]

    def value_at(blocks: list[Array]) -> Array:
        if len(blocks) > 1 and not takes(function, len(blocks)):
            return array(function(xp.concatenate(blocks, 1)), arguments[0])
        if upright or (len(blocks) == 1 and is_network(function)):
            return array(function(*blocks), arguments[0])
        flat = [block if vector else block[:, 0] for block, vector in zip(blocks, vectors, strict=True)]
        return array(flat_or_upright(function, flat, blocks), arguments[0])

    result = value_at(blocks)
    if math.prod(result.shape) != math.prod(shape):
        got = tuple(result.shape)
        raise InputError(f"{name!r} must return one value for each of its {math.prod(shape)} rows, not shape {got}")
    if is_cut_off(result, blocks):  # which is right if it does not depend on those arguments
        moved = value_at([block * 1.01 + 0.01 if block.requires_grad else block for block in blocks])
        if anywhere(xp.abs(moved - result) > 0):
            raise without_slope(name)
    return result if tuple(result.shape) == shape else result.reshape(shape)


def without_slope(name: str) -> Exception:
    return InputError(
        f"{name!r} changes with its input, but autograd sees no slope: compute it in torch, without "
        "detach(), no_grad() or NumPy"
    )


def flat_or_upright(function: Network, flat: list[Array], upright: list[Array]) -> Array:
    """A method of a network may expect columns, as its layers do."""
    try:
        return function(*flat)
    except (RuntimeError, IndexError):
        if not holds_network(function):
            raise
    return function(xp.concatenate(upright, 1)) if takes(function, 1) and len(flat) > 1 else function(*upright)
