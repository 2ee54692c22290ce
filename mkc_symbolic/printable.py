"""Text that ``print`` can write. A pipe on Windows, for one, has no ∫ or ℝ, so there they are spelled out."""

import re
import sys
import unicodedata
from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from typing import TYPE_CHECKING, ParamSpec

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_Arguments = ParamSpec("_Arguments")
_SPELLINGS = {
    **{"−": "-", "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "±": "+/-", "×": "x", "·": "*", "∗": "*", "∘": "o"},
    **{"→": "->", "↦": "->", "∞": "oo", "‖": "||", "∣": "|", "∖": "\\", "⟨": "<", "⟩": ">", "′": "'", "⁄": "/"},
    **{"∈": "in", "∫": "int", "Σ": "sum", "∂": "d", "∇": "grad ", "√": "sqrt ", "§": "section ", "“": '"', "”": '"'},
    **{"✓": "ok", "✗": "failed", "\N{COMBINING TILDE}": "~", "\N{COMBINING CIRCUMFLEX ACCENT}": "^"},
}
_SIGN = re.compile(r"(?P<raised>[¹²³⁰-ⁿᵀ]+)|(?P<lowered>[₀-ₜ]+)|[^\x00-\x7f]")
_MARKS = {"raised": "^", "lowered": "_", None: ""}


def printable(method: Callable[_Arguments, str]) -> Callable[_Arguments, str]:
    """For a ``__str__`` or ``__repr__``: whatever standard output cannot encode is spelled in ASCII."""

    @wraps(method)
    def spelled(*args: _Arguments.args, **keywords: _Arguments.kwargs) -> str:
        return _SIGN.sub(_as_written, method(*args, **keywords))

    return spelled


@printable
def printable_fields(record: "DataclassInstance") -> str:
    """The ``__repr__`` of a dataclass."""
    shown = (f"{field.name}={getattr(record, field.name)!r}" for field in fields(record) if field.repr)
    return f"{type(record).__name__}({', '.join(shown)})"


def _as_written(sign: re.Match[str]) -> str:
    try:
        sign[0].encode(getattr(sys.stdout, "encoding", None) or "utf-8")
    except UnicodeEncodeError:
        return _MARKS[sign.lastgroup] + "".join(map(_spelling, sign[0]))
    return sign[0]


def _spelling(character: str) -> str:
    if character.isascii() or character in _SPELLINGS:
        return _SPELLINGS.get(character, character)
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        return "".join(map(_spelling, plain))
    name = unicodedata.name(character, "")
    if name.startswith("GREEK") and character.isalpha():
        word = name.partition("LETTER ")[2].replace(" ", "_").replace("LAMDA", "LAMBDA")
        return word.capitalize() if character.isupper() else word.lower()
    return character.encode("ascii", "backslashreplace").decode()
