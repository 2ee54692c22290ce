"""Words for a notebook's page. Text stays text, but for the signs and scripts of the mathematics in it."""

import html
import re
from collections.abc import Callable

from ..terms.printing import one_line, scripts, with_signs

# MathJax reads the page after Markdown has, and only an element of its own hides a delimiter from it.
_DELIMITERS = {"$": "<span>&#36;</span>", "\\": "<span>&#92;</span>"}
_TAGS = {"_": "sub", "^": "sup"}
# In Markdown: code, mathematics, the target of a link, a tag, and an address.
_NO_PROSE = re.compile(
    r"(?P<ticks>`+).*?(?P=ticks)|^ {4}[^\n]*|\\\$|\$\$.*?\$\$|\$[^$]+\$|\]\([^)\s]*\)|</?[a-zA-Z][^<>]*>|\w+://\S+",
    re.DOTALL | re.MULTILINE,
)


def _scripted(words: str, plain: Callable[[str], str], inside: Callable[[str], str]) -> str:
    return "".join(
        f"<{_TAGS[place]}>{_scripted(piece, inside, inside)}</{_TAGS[place]}>" if place else plain(piece)
        for place, piece in scripts(with_signs(words))
    )


def _in_markdown(words: str) -> str:
    words = re.sub(r"[`*_\[\]#|~@]|:(?=//)|(?<=www)\.|^[-+=]|(?<=^\d)[.)]", "\0\\g<0>", words)
    return words.translate(str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", **_DELIMITERS, "\0": "\\"}))


def _in_html(words: str) -> str:
    """JupyterLab looks for code and for its own @@ marks even there."""
    return html.escape(words, quote=False).translate(str.maketrans({**_DELIMITERS, "`": "&#96;", "@": "&#64;"}))


def escaped(words: str) -> str:
    """Markdown that shows this text."""
    return _scripted(one_line(words), _in_markdown, _in_markdown)


def as_html(words: str) -> str:
    """The same within an element, where Markdown is not read."""
    return _scripted(one_line(words), _in_html, _in_html)


def polished(markdown: str) -> str:
    """Markdown with the signs and scripts of its prose set."""
    pieces, done = [], 0
    for kept in _NO_PROSE.finditer(markdown):
        pieces += [_scripted(markdown[done : kept.start()], str, _in_markdown), kept[0]]
        done = kept.end()
    return "".join([*pieces, _scripted(markdown[done:], str, _in_markdown)])
