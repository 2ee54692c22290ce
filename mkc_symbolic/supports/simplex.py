"""The simplex of shares."""

from collections.abc import Sequence

import sympy as sp
from sympy.printing.printer import Printer

from ..numerics.wording import text
from .charts import Embedding
from .interval import RealInterval
from .period import Numbers
from .support import Edge, Tie
from .surface import TiedVectors


class Simplex(TiedVectors):
    """The vectors of ``length`` positive entries with sum 1, with Lebesgue measure on all entries but the last."""

    entry = RealInterval(sp.Interval.Lopen(0, 1))  # a share rounds to 1 where the others are tiny
    edges = (Edge(sp.S.Zero, 1, True),)
    tie = Tie(1, sp.Interval.open(0, sp.oo))
    _with_one_entry = "a single point"

    @property
    def measure(self) -> str:
        return f"a simplex of {text(self.length)} entries"

    def _embedding(self, entries: Sequence[sp.Expr]) -> Embedding:
        free = entries[:-1]
        ranges = {share: sp.Interval(0, 1 - sp.Add(*free[:n])) for n, share in enumerate(free)}
        values = dict(zip(entries, [*free, 1 - sp.Add(*free)], strict=True))
        metric = sp.ImmutableMatrix([[a * (int(a == b) - b) for b in free] for a in free])
        return Embedding(ranges, values, metric)

    def _fault(self, row: Numbers, size: float) -> str:
        if row.min() <= 0:
            remedy = "drop that row, or put a small share for each 0 and divide the row by its sum"
            remedy = remedy if row.min() == 0 else "pass the shares themselves, not logarithms or centred values"
            return f"it has the entry {row.min():.7g}, but the entries of a point of a Simplex are positive: {remedy}"
        remedy = "divide each row by its sum"
        if abs(size - 100) < 1:
            remedy = f"if these are percentages, {remedy}"
        elif size < 1:
            remedy = f"if the last share is left out, add it as a column; otherwise {remedy}"
        return f"its entries sum to {size:.7g}, but those of a point of a Simplex sum to 1: {remedy}"

    def _latex(self, printer: Printer) -> str:
        return rf"\Delta^{{{printer._print(self.length - 1)}}}"
