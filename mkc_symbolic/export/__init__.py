"""A loss as NumPy, PyTorch or JAX code: lowered to a few nodes, moved to log space, then written out."""

from collections.abc import Callable
from functools import update_wrapper
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import sympy as sp

from ..bounded import run
from ..derivation.loss import Loss
from ..errors import InputError
from ..limits import DEFAULT_TIMEOUT, MAX_DRAWS
from .code.program import BACKENDS, load, write
from .lowered.lowering import Lowering
from .sampled.program import write_in_batches


class ExportedLoss:
    """``loss(data, **parameters by name)``, with ``rng`` after the data if it draws. It is pickled as its source."""

    def __init__(self, code: str) -> None:
        self._code, self._function = code, load(code)
        update_wrapper(self, self._function, ("__name__", "__qualname__", "__doc__"))

    def __call__(self, data: Any, /, *rng: Any, **parameters: Any) -> Any:
        return self._function(data, *rng, **parameters)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ExportedLoss, (self._code,)


def source(
    loss: Loss, backend: str = "numpy", timeout: float | None = DEFAULT_TIMEOUT, draws: int | None = None
) -> str:
    """A standalone module that defines ``loss``."""
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise InputError(f"the backend must be 'numpy', 'torch' or 'jax', not {backend!r}")
    if draws is not None and (isinstance(draws, bool) or not isinstance(draws, Integral) or not 0 < draws <= MAX_DRAWS):
        raise InputError(f"draws must be a whole number from 1 to {MAX_DRAWS:,}, of draws for each row, not {draws!r}")
    return run(_source, loss, backend, draws and int(draws), timeout=timeout)


def lambdify(
    loss: Loss, backend: str = "numpy", timeout: float | None = DEFAULT_TIMEOUT, draws: int | None = None
) -> Callable[..., Any]:
    code = source(loss, backend, timeout, draws)
    if find_spec(backend) is None:
        raise InputError(f"{backend} is not installed: run pip install 'mkc-symbolic[{backend}]'")
    return ExportedLoss(code)


def _source(loss: Loss, backend: str, draws: int | None) -> str:
    if draws or (backend != "numpy" and loss.term.has(sp.Derivative)):
        return write_in_batches(loss, backend, draws)
    lowering = Lowering(loss)
    return write(lowering, [lowering(loss.term)], backend)
