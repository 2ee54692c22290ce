"""Blocks as plain text, as Markdown with mathematics, and as the body of a LaTeX document."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import sympy as sp

from ..tactics.scope import Calculation
from ..terms import AlmostAll, ForAll, In
from ..terms.printing import RELATIONS, latex, latex_prose, latex_words, one_line, text
from .blocks import Block, Bullets, Code, Folded, Formula, Heading, Markdown, Paragraph, Part, Subject
from .line_breaking import PAGE, aligned, broken, displayed
from .markup import as_html, escaped, polished
from .terminal_mathematics import without_latex


def _plain(blocks: Iterable[Block]) -> Iterator[Block]:
    """A chain about a fixed point says which points it holds for, and where it ends. An empty fold is left out."""
    is_at_a_point = False
    for block in blocks:
        if isinstance(block, Folded) and not block.blocks:
            continue
        was_at_a_point, is_at_a_point = is_at_a_point, False
        if isinstance(block, Calculation) and block.steps and block.scope:
            is_at_a_point = True
            yield Paragraph(*_ranges(block.scope), ":")
        elif isinstance(block, Calculation) and was_at_a_point:
            yield Paragraph("Then:")
        if isinstance(block, Calculation) and not block.steps:
            for var, space, almost in reversed(block.scope):
                block = replace(block, start=(AlmostAll if almost else ForAll)(var, space, block.start))
        yield block


def _ranges(scope: Iterable[tuple[sp.Symbol, sp.Basic, bool]]) -> list[Part]:
    parts: list[Part] = []
    for var, space, almost in scope:
        amount = "almost every " if almost and not space.is_counting else "every "
        parts += [(" and " if parts else "For ") + amount, In(var, space)]
    return parts


def as_line(paragraph: Paragraph) -> str:
    parts = (without_latex(part) if isinstance(part, Markdown) else part for part in paragraph.parts)
    return "".join(one_line(part) if isinstance(part, str) else text(part) for part in parts)


def as_text(blocks: Iterable[Block], columns: int = 100) -> str:
    def wrapped(line: str, first: str = "", rest: str = "") -> str:
        wrapper = textwrap.TextWrapper(columns, first, rest, break_long_words=False, break_on_hyphens=False)
        return wrapper.fill(line)

    def reason(why: str) -> str:
        return why and wrapped(f"({one_line(why)})", " " * 12, " " * 13)

    def written(block: Block) -> str:
        match block:
            case Heading(title, level):
                return f"{one_line(title)}\n{'=-'[level > 1] * min(len(title), columns)}"
            case Paragraph():
                return wrapped(as_line(block))
            case Bullets():
                return "\n".join(wrapped(as_line(item), "  - ", "    ") for item in block.items)
            case Formula():
                lines = [wrapped(text(term), " " * 4, " " * 8) for term in block.terms]
                return "\n".join(lines) + f"   ({one_line(block.number)})" * bool(block.number)
            case Folded():
                return (
                    f"{wrapped(one_line(block.summary))}\n{textwrap.indent(as_text(block.blocks, columns - 2), '  ')}"
                )
            case Code(source):
                return textwrap.indent(source, " " * 4)
            case Calculation(start, steps):
                lines = [wrapped(text(start), " " * 4, " " * 8), reason(block.why)]
                for step in steps:
                    sign = RELATIONS[step.relation][1]
                    lines += [wrapped(text(step.term), f"      {sign} ", " " * 10), reason(step.why)]
                return "\n".join(filter(None, lines))
        parts = ((re.match(r"\$\$|[^\w$]|\d\.", part), without_latex(part)) for part in block.split("\n\n"))
        return "\n\n".join(part if is_laid_out else wrapped(part) for is_laid_out, part in parts)

    return "\n\n".join(filter(None, map(written, _plain(blocks))))


def _words(part: Paragraph | Part, plain: Callable[[str], str], bold: str) -> str:
    """A line of Markdown or of LaTeX, given how each writes a string as it stands, and in bold."""
    if isinstance(part, Paragraph):
        return "".join(_words(one, plain, bold) for one in part.parts)
    if not isinstance(part, str):
        return " ".join(f"${piece.strip()}$" for piece in broken(latex(part), PAGE - 8))  # a line may break between
    return (bold if isinstance(part, Subject) else "%s") % plain(part)


def as_markdown(blocks: Iterable[Block]) -> str:
    words = partial(
        _words, plain=lambda part: (polished if isinstance(part, Markdown) else escaped)(part), bold="**%s**"
    )

    def written(block: Block) -> str:
        match block:
            case Heading(title, level, anchor):
                return f'<a id="{quote(anchor)}"></a>\n\n' * bool(anchor) + f"{'#' * level} {escaped(title)}"
            case Bullets():
                return "\n".join(f"- {words(item)}" for item in block.items)
            case Formula() | Calculation():
                return f"$$\n{_mathematics(block)}\n$$"
            case Folded():  # Markdown is read again after a blank line, and the empty paragraph leaves a gap
                inside = as_markdown(block.blocks)
                return f"<details>\n<summary>{as_html(block.summary)}</summary>\n\n{inside}\n\n</details><p></p>"
            case Code(source):
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
                return f"{fence}python\n{source}\n{fence}"
        return words(block).strip()

    return "\n\n".join(filter(None, map(written, _plain(blocks))))


def _mathematics(block: Formula | Calculation) -> str:
    return displayed(*block.terms, number=block.number) if isinstance(block, Formula) else aligned(block)


def as_latex(blocks: Iterable[Block]) -> str:
    """It needs the packages amsmath and amssymb."""
    words = partial(_words, plain=partial(latex_prose, in_math=False), bold=r"\textbf{%s}")

    def written(block: Block) -> str:
        match block:
            case Heading(title, level):
                return rf"\{'sub' * min(level - 1, 2)}section*{{{words(title)}}}"
            case Bullets():
                items = [rf"\item{{}} {words(item)}" for item in block.items]
                return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"]) if items else ""
            case Formula() | Calculation():
                return f"\\[\n{_mathematics(block)}\n\\]"
            case Folded():
                return as_latex([Paragraph(Subject(block.summary)), *block.blocks])
            case Code(source):
                return " \\\\\n".join(rf"\texttt{{{latex_words(line, False)}}}" for line in source.splitlines())
        return words(block)

    return "\n\n".join(filter(None, map(written, _plain(blocks))))
