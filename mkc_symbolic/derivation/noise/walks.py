"""Steps of Markov kernels from the data back to the model's space, which contrastive divergence takes."""

from dataclasses import dataclass
from typing import NamedTuple

import sympy as sp

from ...densities import Kernel
from .means import Variables


class Slot(NamedTuple):
    """A variable of the last state, by its position, or one entry of it, counted from 0."""

    position: int
    entry: int | None = None


Sources = tuple[tuple[Slot, ...], ...]  # for each variable: what it is, or what its entries are


@dataclass(frozen=True, eq=False)
class KernelStep:
    """A kernel, in variables that no other law has."""

    kernel: Kernel
    log_density: sp.Expr
    inputs: Variables
    outputs: Variables


class Walk(NamedTuple):
    """``weight`` is summed over the indices of ``ranges``, which the kernels may hold too."""

    weight: sp.Expr
    ranges: tuple[tuple[sp.Symbol, sp.Expr, sp.Expr], ...]
    steps: tuple[tuple[Sources, KernelStep], ...]
    ending: Sources  # of the model's variables
