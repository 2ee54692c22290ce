"""What the helpers pass to one another."""

from collections.abc import Callable
from typing import Any

Array = Any  # of the backend
Pair = tuple[Array, Array]  # (factor, exponent), which stands for factor * exp(exponent)
Body = Callable[..., Array]  # of a sum, an integral or a derivative
Network = Any  # the user's callable for an energy, or a part of it
