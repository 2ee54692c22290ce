"""A per-sample loss with the little that export, fitting and asymptotics need to know about it."""

from dataclasses import dataclass
from typing import Any

from sympy import true


@dataclass(frozen=True)
class LossSpec:
    """Any symbol of the loss that is neither a variable of the model nor a parameter is a known constant."""

    loss: Any
    model: Any  # a Density: its variables name the data's columns, in order
    parameters: tuple[Any, ...]
    where: Any = true  # what the loss needs of the parameters, beyond their assumptions and the model's `where`
    self_normalising: bool = False  # a free scale of the model stands for 1/Z, as under Mixture
