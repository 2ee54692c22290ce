"""A per-sample loss, with all that export, fitting and asymptotics see of it."""

from dataclasses import dataclass

import sympy as sp
from sympy.logic.boolalg import Boolean

from .model import ModelSpec


@dataclass(frozen=True)
class Loss:
    term: sp.Expr  # as users see it: its sums over indices are whole
    model: ModelSpec
    where: Boolean  # what the model and the loss need of the parameters, beyond their assumptions
    self_normalising: bool = False  # a free scale of the model stands for 1/Z, as under Mixture
