"""The LaTeX in a piece of prose, as a terminal can show it. A command that is not known here stays as it is."""

import re
from collections.abc import Iterator

from ..terms.printing.names import ACCENTS, SIGNS

_TOKEN = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\\\(?:\[\w+\])?|\\[a-zA-Z]+\*?|\\.|.", re.DOTALL)
_WORDS = "min max sup inf log exp lim det arg sin cos tanh"
_SILENT = "left right big Big bigl bigr Bigl Bigr displaystyle textstyle limits nolimits !"
_COMMANDS = {
    **{command: sign for sign, command in SIGNS.items() if command.startswith("\\")},
    **{rf"\{word}": f" {word} " for word in _WORDS.split()},
    **{rf"\{word}": "" for word in _SILENT.split()},
    **dict.fromkeys([r"\,", r"\;", r"\:", "\\ ", "~", "&", "\n", r"\quad", r"\qquad"], " "),
    **{r"\sum": "Σ", r"\prod": "Π", r"\int": "∫", r"\langle": "⟨", r"\rangle": "⟩", r"\|": "‖", r"\mid": "|"},
    **{
        r"\iff": "⇔",
        r"\implies": "⇒",
        r"\Longrightarrow": "⇒",
        r"\leq": "≤",
        r"\geq": "≥",
        r"\neq": "≠",
    },
    **dict.fromkeys([r"\dots", r"\ldots"], "…"),
    **{r"\propto": "∝", r"\varepsilon": "ε", r"\varphi": "φ", r"\top": "ᵀ", r"\sqrt": "√", r"\vert": "|"},
    **{r"\subseteq": "⊆", r"\subset": "⊂", r"\cup": "∪", r"\cap": "∩", r"\forall": "∀", r"\notin": "∉"},
}
_FONTS = {rf"\{font}" for font in ("mathrm", "mathcal", "mathbf", "text", "operatorname", "operatorname*", "mathbb")}


def _bracketed(part: str, brackets: str = "()") -> str:
    return part if re.fullmatch(r"\d+|.[\u0300-\u036f]?", part) else brackets[0] + part + brackets[1]


def _argument(tokens: Iterator[str]) -> str:
    return _read(next((token for token in tokens if token != " "), ""), tokens).strip()


def _group(tokens: Iterator[str]) -> str:
    parts = []
    while (token := next(tokens, "}")) != "}":
        parts.append(_read(token, tokens))
    return "".join(parts)


def _read(token: str, tokens: Iterator[str]) -> str:
    if token == "{":
        return _group(tokens)
    if token in ("_", "^"):
        return token + _bracketed(_argument(tokens), "{}")
    if token in (r"\frac", r"\tfrac", r"\dfrac"):
        return f"({_bracketed(_argument(tokens))}/{_bracketed(_argument(tokens))})"
    if token == r"\sqrt":
        return "√" + _bracketed(_argument(tokens))
    if token == r"\text":
        return _read(next(tokens, ""), tokens)
    if token in _FONTS:
        letters = _argument(tokens)
        return letters.translate(str.maketrans("RZN", "ℝℤℕ")) if token == r"\mathbb" else letters
    if token[:1] == "\\" and token[1:] in ACCENTS:
        return _argument(tokens) + ACCENTS[token[1:]]
    if token.startswith((r"\begin", r"\end", "\\\\")):
        return "; " * token.startswith("\\\\")
    return _COMMANDS.get(token, token)


def _plain(found: re.Match[str]) -> str:
    formula = found["displayed"] or found["inline"]
    if not formula:
        return found[0]
    line = re.sub(r" ?;(?= [=≈])| (?=[_^;])|(?<=[(\[⟨]) ", "", " ".join(_group(iter(_TOKEN.findall(formula))).split()))
    return "    " * bool(found["displayed"]) + line


def without_latex(markdown: str) -> str:
    return re.sub(r"`[^`]*`|\\\$|\$\$(?P<displayed>[^$]+)\$\$|\$(?P<inline>[^$]+)\$", _plain, markdown)
