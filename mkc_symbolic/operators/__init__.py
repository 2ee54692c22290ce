"""The operators that contract KL, and the contraction itself."""

from . import composition, custom  # each gives a class of operator.py its rule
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
