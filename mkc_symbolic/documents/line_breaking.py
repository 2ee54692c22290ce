"""Displayed formulas that fit the page: long ones are broken at their outermost signs."""

import re
import textwrap
from itertools import pairwise

import sympy as sp

from ..tactics.scope import Calculation
from ..terms.printing import RELATIONS, latex, latex_prose

PAGE = 72  # in digits' widths
_TOKEN = re.compile(r"\\(?:left|right)(?![a-zA-Z])|\\(?:begin|end)\{\w+\}|\\[a-zA-Z]+|\\.|.", re.DOTALL)
_BREAKS = ([r"\quad"], ["=", r"\approx", r"\ge", r"\le", ">", "<"], ["+", "-"], [r"\Vert", r"\|"], [r"\,"])
_WIDTHS = {
    **dict.fromkeys(_TOKEN.findall(r"=+-<>\approx\ge\le\in\to\sum\log\exp\lim\sqrt"), 2.5),
    **dict.fromkeys(_TOKEN.findall(r"\mathrm\mathbb\mathbf\operatorname\left\right\Bigl\Bigr\tilde\hat "), 0.0),
    **dict.fromkeys(_TOKEN.findall(r"()[],.\|\cdot\{\}'"), 0.8),
    **{r"\,": 0.3, r"\quad": 2.0, r"\int": 1.8},
}


def width(formula: str) -> float:
    """An estimate of a formula's width on the page."""
    tokens = iter(_TOKEN.findall(formula))

    def group(in_text: bool = False) -> float:
        total = script = 0.0
        while (token := next(tokens, "}")) != "}":
            if token in ("^", "_"):
                size = 0.7 * argument()
                total, script = total + max(size - script, 0), size
                continue
            script = 0
            if token == r"\frac":
                total += max(argument(), argument()) + 0.5
            elif token in ("{", r"\text"):
                total += group() if token == "{" else argument(in_text=True)
            else:
                total += 0.9 if in_text else _WIDTHS.get(token, 1.1)
        return total

    def argument(in_text: bool = False) -> float:
        return group(in_text) if next(tokens, "") == "{" else 1

    return group()


def _depths(tokens: list[str]) -> list[tuple[int, int]]:
    """For each token, how many braces and how many brackets are open around it."""
    depths, braces, brackets = [], 0, 0
    for before, token in pairwise(["", *tokens]):
        is_plain = before not in (r"\left", r"\right", r"\Bigl", r"\Bigr")
        braces -= token == "}" or token.startswith(r"\end")
        brackets -= token in (r"\right", r"\Bigr") or (is_plain and token in ")]")
        depths.append((braces, brackets))
        braces += token == "{" or token.startswith(r"\begin")
        brackets += token in (r"\left", r"\Bigl") or (is_plain and token in "([")
    return depths


def broken(formula: str, room: float) -> list[str]:
    """The formula as lines of at most that width, where it has places to break."""
    if width(formula) <= room:
        return [formula]
    tokens = _TOKEN.findall(formula)
    depths = _depths(tokens)
    places = {
        place: (depths[place][1] + 2 * (kind == len(_BREAKS) - 1), kind)
        for kind, signs in enumerate(_BREAKS)
        for place, token in enumerate(tokens)
        if place and token in signs and depths[place][0] == 0 and (token != "-" or tokens[place - 1] == " ")
    }
    for place in sorted(places):  # a short left side gets no line of its own
        if width("".join(tokens[:place])) > room / 10:
            break
        del places[place]

    def pieces(start: int, end: int) -> list[int]:
        """Where lines start: cut at the outermost places, and fill each line with what fits."""
        inner = {place: rank for place, rank in places.items() if start < place < end}
        if not inner or width("".join(tokens[start:end])) <= room:
            return [start]
        cuts = [start, *sorted(place for place, rank in inner.items() if rank == min(inner.values())), end]
        starts = [start]
        for first, last in pairwise(cuts):
            if width("".join(tokens[starts[-1] : last])) > room:
                starts += [place for place in pieces(first, last) if place != starts[-1]]
        return starts

    starts = pieces(0, len(tokens))
    _unpair(tokens, starts)
    return ["".join(tokens[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _unpair(tokens: list[str], starts: list[int]) -> None:
    r"""A \left and its \right must share a line, so those that are parted get a fixed size."""
    opened = []
    for place, token in enumerate(tokens):
        if token == r"\left":
            opened.append(place)
        elif token == r"\right" and opened:
            first = opened.pop()
            if any(first < start <= place for start in starts):
                tokens[first], tokens[place] = r"\Bigl", r"\Bigr"


def _environment(rows: list[str]) -> str:
    return "\\begin{aligned}\n" + " \\\\[2pt]\n".join(rows) + "\n\\end{aligned}"


def _continued(lines: list[str]) -> list[str]:
    return [r"&\qquad " + re.sub(r"^\\,", r"\\times ", line) for line in lines]


def displayed(*terms: sp.Basic, number: str = "") -> str:
    r"""LaTeX for terms or propositions, one under another, in math mode. Not every viewer sets a \tag."""
    tag = rf" \qquad {latex_prose(f'({number})')}" * bool(number)
    formulas = [broken(latex(term), max(PAGE - width(tag), PAGE / 2)) for term in terms]
    rows = [row for first, *rest in formulas for row in (f"&{first}", *_continued(rest))]
    return (_environment(rows) if len(rows) > 1 else formulas[0][0]) + tag


def aligned(chain: Calculation) -> str:
    """LaTeX for a calculation, in math mode. The reasons stand beside the steps if they fit, and else under them."""
    start = broken(latex(chain.start), PAGE)
    lead, longest = width(start[0]), max((width(latex(step.term)) for step in chain.steps), default=0)
    hangs = (
        bool(chain.steps) and len(start) == 1 and (lead < PAGE / 5 or (lead < PAGE / 2 and lead + longest < PAGE - 4))
    )
    room = PAGE - lead * hangs - 4
    lines = [([f"&{start[0]}", *_continued(start[1:])], chain.why)] * (not hangs)
    for step in chain.steps:
        first, *rest = broken(latex(step.term), room)
        lines.append(([f"&{RELATIONS[step.relation][0]} {first}", *_continued(rest)], step.why))
    widest = max(width(row) for rows, _ in lines for row in rows)
    beside = widest + 0.8 * max(len(why) for _, why in lines) <= room + 4
    for rows, why in lines:
        if why and beside:
            rows[-1] += rf" && {{\small {latex_prose(f'({why})')}}}"
        elif why:
            rows += [rf"&\qquad {{\small {latex_prose(line)}}}" for line in textwrap.wrap(f"({why})", int(1.2 * room))]
    first, *rest = (row for rows, _ in lines for row in rows)
    return _environment([f"{start[0]} {first}" if hangs else first, *rest])
