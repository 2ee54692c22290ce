"""The mathematics that people type into a sentence: q_θ, R^d, x_{∖A}, x -> oo. A name such as my_file is left alone."""

import re
from collections.abc import Iterator

from .names import latex_words, one_line

_SPELLED = {
    r"(?<![\w.\\/])ell(?![^\W_]|_\w\w|\.\w)": "ℓ",
    r"(?<![\w.\\/])oo(?!\w|\.\w)": "∞",
    r"(?<![-<])->(?!>)": "→",
    r"(?<![<=])<=(?![=>])": "≤",
    r"(?<![<=>])>=(?!=)": "≥",
    r"(?<!\w)R(?=\^[a-zA-Z]\b)": "ℝ",
}
_LETTER = r"[^\W\d_]"
_ACCENT = "[\u0300-\u036f]?"
_GROUP = r"\{[^{}]{1,40}\}|\((?:[^()]|\([^()]*\)){1,40}\)"
_END = rf"{_ACCENT}(?![A-Za-z0-9_]|\.[A-Za-z])"
# One letter bears a subscript, and so do a big operator and a closing bracket. A longer word is a name.
_BEARER = rf"(?<![A-Za-z0-9_\\])(?:\d*[A-Za-z]|lim|sup|inf|(?:arg)?m(?:in|ax)){_ACCENT}|[^\x00-\x7f]|[)\]]"
_SCRIPTS = re.compile(
    rf"(?:{_BEARER})_(?P<lowered>{_GROUP}|(?:{_LETTER}|[ijkl]{{2}}|\d\d?|[*∞]){_END})"
    rf"|[A-Za-z]_(?P<greek>[α-ω]{_END})"
    rf"|(?<=[^\s\[(^\\])\^(?P<raised>{_GROUP}|[-−]?(?:{_LETTER}|\d+|[*∞]){_END})"
)


def with_signs(words: str) -> str:
    for spelled, sign in _SPELLED.items():
        words = re.sub(spelled, sign, words)
    return words


def scripts(words: str) -> Iterator[tuple[str, str]]:
    """The text in pieces, each after "_" if it is a subscript, "^" if it is an exponent, and else ""."""
    done = 0
    for found in _SCRIPTS.finditer(words):
        kind = str(found.lastgroup)
        start, end = found.span(kind)
        yield "", words[done : start - 1]
        yield words[start - 1], found[kind][1:-1] if found[kind][0] in "{(" else found[kind]
        done = end
    yield "", words[done:]


def latex_prose(words: str, in_math: bool = True) -> str:
    """Like ``latex_words``, with its signs and scripts set as mathematics."""
    script = "{}%s{%s}" if in_math else "${}%s{%s}$"
    words = re.sub(r"(?<![\w*])([A-Za-z])\*(?=[ ),]|$)", r"\1^*", words)  # an optimum, such as c*
    return "".join(
        script % (place, latex_prose(piece)) if place else latex_words(piece, in_math)
        for place, piece in scripts(with_signs(one_line(words)))
    )
