"""The operators that contract KL, and the contraction itself."""

from .average import Average
from .conditional import Conditional
from .contraction import contraction
from .diffusion import Diffusion
from .grafting import Grafting
from .jumps import Jumps
from .likelihood import Likelihood
from .lumping import Lumping
from .marginalization import Marginalization
from .mixture import Mixture
from .operator import Operator

__all__ = [
    "Average",
    "Conditional",
    "Diffusion",
    "Grafting",
    "Jumps",
    "Likelihood",
    "Lumping",
    "Marginalization",
    "Mixture",
    "Operator",
    "contraction",
]
