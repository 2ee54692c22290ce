"""Claims: a statement of a source, the verdict it should get, and the evidence that earns it."""

from . import display
from .claim import Claim, ClaimOutcome, Section
from .evidence import Admissible, Computed, Counterexample, Evidence, Exact, Exhaustive, Numeric, Result, Witness
from .model import Model, channel, law, table
