"""The unit sphere."""

from collections.abc import Sequence

import sympy as sp
from sympy.printing.printer import Printer

from ..numerics.wording import text
from .charts import Embedding
from .circle import Circle
from .interval import RealInterval
from .period import Numbers
from .support import Tie
from .surface import TiedVectors


class Sphere(TiedVectors):
    """The unit vectors of ``length`` entries, with surface measure."""

    entry = RealInterval(sp.Interval(-1, 1))
    edges = ()
    tie = Tie(2, sp.Reals)
    _with_one_entry = "two points, so use FiniteSet(-1, 1)"

    @property
    def measure(self) -> str:
        return f"a sphere in {text(self.length)} dimensions"

    def _embedding(self, entries: Sequence[sp.Expr]) -> Embedding:
        """Archimedes' chart, which keeps area. Each pair of entries has an angle, and each but the last an area, which
        is half its squared radius. An odd entry is a height."""

        def coordinate(letter: str, n: int) -> sp.Dummy:
            return sp.Dummy(f"{letter}_{entries[0].base}{n + 1}", dummy_index=0, real=True)

        pairs, heights = len(entries) // 2, list(entries[len(entries) // 2 * 2 :])
        ranges: dict[sp.Expr, sp.Basic] = dict.fromkeys(heights, self.entry.typed)
        left, squares = 1 - sp.Add(*(height**2 for height in heights)), []
        for n in range(pairs - 1):
            ranges[area := coordinate("u", n)] = sp.Interval(0, left / 2)
            left -= 2 * area
            squares.append(2 * area)
        outward = sp.Matrix(len(ranges), 1, [*heights, *squares])  # the slope of each along the radius
        flat = sp.diag(*[1] * len(heights), *squares) - outward * outward.T
        values = []
        for n, square in enumerate([*squares, left]):
            ranges[angle := coordinate("phi", n)] = Circle
            values += [sp.sqrt(square) * sp.cos(angle), sp.sqrt(square) * sp.sin(angle)]
        metric = sp.diag(flat, *(1 / square for square in (*squares, left)))
        return Embedding(ranges, dict(zip(entries, [*values, *heights], strict=True)), sp.ImmutableMatrix(metric))

    def _fault(self, row: Numbers, size: float) -> str:
        if size == 0:
            return "it has length 0, and so no direction: drop that row"
        return (
            f"it has length {size:.7g}, but a point of a Sphere has length 1: give each direction as its Cartesian "
            "entries, and divide each row by its length"
        )

    def _latex(self, printer: Printer) -> str:
        return rf"\mathbb{{S}}^{{{printer._print(self.length - 1)}}}"
