"""A loss as NumPy, PyTorch or JAX code: lowered to a few nodes, moved to log space, then written out."""

from collections.abc import Callable
from functools import update_wrapper
from importlib.util import find_spec
from typing import Any

from ..bounded import run
from ..derivation.loss import Loss
from ..errors import InputError
from ..limits import DEFAULT_TIMEOUT
from .code.program import BACKENDS, load, write
from .lowered.lowering import Lowering


class ExportedLoss:
    """``loss(data, **parameters by name)``, which gives one loss for each row. It is pickled as its source."""

    def __init__(self, code: str) -> None:
        self._code, self._function = code, load(code)
        update_wrapper(self, self._function, ("__name__", "__qualname__", "__doc__"))

    def __call__(self, data: Any, /, **parameters: Any) -> Any:
        return self._function(data, **parameters)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return ExportedLoss, (self._code,)


def source(loss: Loss, backend: str = "numpy", timeout: float | None = DEFAULT_TIMEOUT) -> str:
    """A standalone module that defines ``loss(data, **parameters)``."""
    if not isinstance(backend, str) or backend not in BACKENDS:
        raise InputError(f"the backend must be 'numpy', 'torch' or 'jax', not {backend!r}")
    return run(_source, loss, backend, timeout=timeout)


def lambdify(loss: Loss, backend: str = "numpy", timeout: float | None = DEFAULT_TIMEOUT) -> Callable[..., Any]:
    code = source(loss, backend, timeout)
    if find_spec(backend) is None:
        raise InputError(f"{backend} is not installed: run pip install 'mkc-symbolic[{backend}]'")
    return ExportedLoss(code)


def _source(loss: Loss, backend: str) -> str:
    lowering = Lowering(loss)
    return write(lowering, [lowering(loss.term)], backend)
