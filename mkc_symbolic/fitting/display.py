"""A fit's numbers as text, LaTeX and HTML. Only the entries that are shown are ever formatted."""

import math
from collections.abc import Iterator, Mapping, Sequence
from html import escape

import numpy as np
import sympy as sp

from ..printable import printable
from ..terms.printing import latex, latex_words, one_line
from .data import Array
from .problem.layout import Layout

ByParameter = Mapping[sp.Basic, Array]
_WHOLE, _ENDS = 8, 3  # an axis is shown whole up to the first length, and else by so many entries at each end
_LISTED, _LISTED_ENDS = 100, 10  # likewise for the lines of a summary, at each end of an array
_GAP = -1  # stands for the indices that are left out


def _shown(count: int, whole: int = _WHOLE, ends: int = _ENDS) -> list[int]:
    return list(range(count)) if count <= whole else [*range(ends), _GAP, *range(count - ends, count)]


def _cells(value: Array, error: Array | None) -> list[list[tuple[str, ...]]]:
    """The rows of a number, a vector or a matrix. A cell has the estimate and any error, and is empty for a gap."""
    parts = [(np.atleast_2d(part), digits) for part, digits in ((value, 6), (error, 3)) if part is not None]
    rows, columns = map(_shown, parts[0][0].shape)
    return [
        [tuple(f"{x[a, b]:.{digits}g}" for x, digits in parts if _GAP not in (a, b)) for b in columns] for a in rows
    ]


def as_text(params: ByParameter, errors: ByParameter | None) -> Iterator[str]:
    for symbol, value in params.items():
        error = errors[symbol] if errors else None
        if not np.ndim(value):
            yield f"{symbol} = {' ± '.join(_cells(value, error)[0][0])}"
            continue
        is_abridged = max(value.shape) > _WHOLE or value.ndim > 2
        yield f"{symbol}{f', of shape {value.shape}' * is_abridged} ="
        yield from _rows(value, error, "  ")


def _rows(value: Array, error: Array | None, indent: str, index: tuple[int, ...] = ()) -> Iterator[str]:
    if value.ndim > 2:
        for k in _shown(len(value), 2, 1):
            inner = None if error is None else error[k]
            yield from [f"{indent}..."] if k == _GAP else _rows(value[k], inner, indent, (*index, k))
        return
    if index:
        yield f"{indent}[{', '.join(map(str, index))}, :, :]"
    cells = _cells(value, error)
    widths = [
        [max(len(cell[k]) for cell in column if cell[k:]) for k in range(max(map(len, column)))]
        for column in zip(*cells, strict=True)
    ]

    def aligned(cell: tuple[str, ...], room: list[int]) -> str:
        if not cell:
            return "...".center(sum(room) + 3 * (len(room) - 1))
        return " ± ".join([cell[0].rjust(room[0]), *map(str.ljust, cell[1:], room[1:])])

    yield from ((indent + "   ".join(map(aligned, row, widths))).rstrip() for row in cells)


def as_latex(params: ByParameter, errors: ByParameter | None) -> str | None:
    if any(np.ndim(value) > 2 for value in params.values()):
        return None
    lines = []
    for symbol, value in params.items():
        cells = _cells(value, errors[symbol] if errors else None)
        body = r" \\ ".join(" & ".join(r" \pm ".join(map(latex_words, c)) or r"\cdots" for c in row) for row in cells)
        lines.append(f"{latex(symbol)} &= " + (rf"\begin{{bmatrix}}{body}\end{{bmatrix}}" if np.ndim(value) else body))
    return r"$\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}$"


class Summary(str):
    """A table as text, which Jupyter shows as HTML."""

    html: str

    @printable
    def __repr__(self) -> str:
        return str.__str__(self)

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return self.html


def summary(
    layout: Layout, theta: Array, errors: Array, level: float, quantile: float, notes: Sequence[str]
) -> Summary:
    def line(k: int) -> list[str]:
        estimate, error = float(theta[k]), float(errors[k])
        z = estimate / error if 0 < error < math.inf else math.nan
        ends = (f"{estimate + side * quantile * error:.6g}" for side in (-1, 1))
        p = math.erfc(abs(z) / math.sqrt(2))
        return [one_line(str(layout.entry(k))), f"{estimate:.6g}", f"{error:.6g}", f"{z:.2f}", f"{p:.3g}", *ends]

    table = [["", "estimate", "error", "z", "p", f"{100 * level:g}% low", f"{100 * level:g}% high"]]
    for block in layout.blocks:
        count = block.span.stop - block.span.start
        for k in _shown(count, _LISTED if layout.size <= _LISTED else 2 * _LISTED_ENDS + 1, _LISTED_ENDS):
            table.append(
                [f"... {count - 2 * _LISTED_ENDS:,} more", *[""] * 6] if k == _GAP else line(block.span.start + k)
            )
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]
    notes = [f"Warning: {note}" for note in notes]
    result = Summary("\n".join([*lines, *notes]))
    result.html = _html(table, notes)
    return result


def _html(table: list[list[str]], notes: list[str]) -> str:
    def row(cells: list[str], tag: str) -> str:
        name, *rest = map(escape, cells)
        return f"<tr><th>{name}</th>{''.join(f'<{tag}>{cell}</{tag}>' for cell in rest)}</tr>"

    head, body = row(table[0], "th"), "".join(row(cells, "td") for cells in table[1:])
    after = "".join(f"<p>{escape(note)}</p>" for note in notes)
    whole = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>"
    # These classes keep MathJax from reading a dollar sign in a name.
    return f'<div class="tex2jax_ignore mathjax_ignore">{whole}{after}</div>'
