"""Vectors whose entries are tied by one equation: the sum of their powers is 1."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import sympy as sp

from ..errors import InputError
from ..inputs import expression
from ..numerics.wording import text
from ..terms import MeasureSpace
from .charts import Embedding, placed
from .period import Numbers
from .power import Power
from .support import Chart, Support, Supports, Tie


class TiedVectors(sp.Basic, Support):
    """Its chart keeps its measure, so a formula is the same density in both, with the same entropy."""

    is_product = False
    tie: Tie
    _with_one_entry: str  # what it would be

    def __new__(cls, length: object) -> Self:
        count = expression(length, f"the length of a {cls.__name__}")
        if count.is_integer is False or (count - 1).is_positive is False or count.is_number != count.is_Integer:
            remedy = f": with one entry it is {cls._with_one_entry}" * (count == 1)
            raise InputError(
                f"a {cls.__name__} takes its number of entries, an integer of at least 2, not {text(count)}{remedy}"
            )
        return super().__new__(cls, count)

    @property
    def length(self) -> sp.Expr:
        return self.args[0]

    @property
    def shape(self) -> tuple[sp.Expr, ...]:
        return (self.length,)

    @property
    def space(self) -> MeasureSpace:
        raise InputError(
            f"there is no held integral over {text(self)}: kl, entropy and contraction need a number for its length, "
            "and Diffusion() gives a loss without one"
        )

    def chart(self, entries: Sequence[sp.Expr]) -> Chart:
        embedding = self._embedding(entries)
        dependent = {entry: value for entry, value in embedding.entries.items() if entry != value}
        return Chart(placed(embedding, self), dependent, sp.S.One)

    def as_points(self, values: Numbers) -> Numbers:
        sizes = self._sizes(values)
        sizes[~self._are_near(sizes, values)] = 1
        return values / sizes[:, None]

    def first_stray(self, values: Numbers) -> tuple[int, str] | None:
        if values.shape[1] < 2:
            return 0, f"it has one entry, but a point of a {type(self).__name__} has at least 2: pass a column for each"
        sizes = self._sizes(values)
        is_stray = ~self._are_near(sizes, values)
        for edge in self.edges:
            is_stray |= ((values - float(edge.at)) * edge.inward <= 0).any(1)
        if not is_stray.any():
            return None
        row = int(is_stray.argmax())
        return row, self._fault(values[row], float(sizes[row]))

    def doubts(self, name: str, values: Numbers) -> list[str]:
        return []

    def _sizes(self, values: Numbers) -> Numbers:
        bounded = values.astype(float).clip(-1e100, 1e100)  # so that no square overflows
        return (bounded**self.tie.power).sum(1) ** (1 / self.tie.power)

    def _are_near(self, sizes: Numbers, values: Numbers) -> Numbers:
        return abs(sizes - 1) <= self.tie.slack(values.shape[1])

    @abstractmethod
    def _embedding(self, entries: Sequence[sp.Expr]) -> Embedding: ...

    @abstractmethod
    def _fault(self, row: Numbers, size: float) -> str:
        """Why a row is no point, and the remedy."""


def untied(supports: Supports) -> Supports:
    """With the box that holds each surface in its place."""
    return {var: Power(one.entry, one.length) if isinstance(one, TiedVectors) else one for var, one in supports.items()}
