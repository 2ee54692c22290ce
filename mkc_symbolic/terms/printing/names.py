"""Names and words as LaTeX and as text. Whatever a name holds, it stays a name."""

import re
import unicodedata
from itertools import groupby

_GREEK = {
    name: unicodedata.lookup(f"GREEK {'CAPITAL' if name.istitle() else 'SMALL'} LETTER {name.replace('mbd', 'md')}")
    for name in re.findall(
        r"\w+",
        "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
        "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega",
    )
}
ACCENTS = {"tilde": "\u0303", "hat": "\u0302", "bar": "\u0304"}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# MathJax reads no command inside \text, so each sign that needs one is set in math mode.
SIGNS = {
    **{letter: rf"\{name}" for name, letter in _GREEK.items()},
    **{sign: rf"\{sign}" for sign in "#$%&_{}"},
    **{sign: sign for sign in "<>*"},
    **{digit: f"{{}}_{index}" for index, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{"\\": r"\backslash", "^": r"\hat{\ }", "~": r"\sim", "`": r"\grave{\ }", "|": r"\vert", "‖": r"\Vert"},
    **{"≤": r"\le", "≥": r"\ge", "≠": r"\ne", "−": "-", "·": r"\cdot", "→": r"\to", "∞": r"\infty", "∈": r"\in"},
    **{"∂": r"\partial", "∇": r"\nabla", "ℓ": r"\ell", "²": "{}^2", "½": r"\tfrac12", "×": r"\times", "√": r"\surd"},
    **{"∫": r"\smallint", "∣": r"\vert", "≈": r"\approx", "′": "{}'", "∗": "*", "∖": r"\setminus"},
    **{"ℝ": r"\mathbb{R}", "⟨": r"\langle", "⟩": r"\rangle", "𝓛": r"\mathcal{L}"},
}

_INDEX = r"(?P<sign>[∖<>])?(?P<index>[^\W_]+|\*|[A-Z]_[^\W_])"  # as in x_i, x_<i and x_∖A_i
_NAME = re.compile(rf"(?P<stem>[^\W\d_]+)(?:_?(?P<digits>[0-9]+)|_{_INDEX})?(?P<primes>'*)")

_ENTRY = re.compile(r"(?P<array>[^\W\d_]\w*)\[(?P<indices>[a-z0-9][a-z0-9, +-]*)\](?P<marks>°?'*)")


def _parsed(name: str) -> re.Match[str] | None:
    r"""The parts of a plain name. Of LaTeX, only the likes of ``\mu_{1}`` are understood."""
    name = re.sub(rf"\\({'|'.join(_GREEK)})(?![a-zA-Z])", r"\1", name)
    return _NAME.fullmatch(re.sub(r"_\{(\w+)\}$", r"_\1", name))


def one_line(words: str) -> str:
    """With spaces for line breaks and control characters."""
    return "".join(character if character.isprintable() else " " for character in words)


def latex_words(words: str, in_math: bool = True) -> str:
    """Any text, for use in math mode or in a paragraph."""
    signs, plain = ("%s", r"\text{%s}") if in_math else ("$%s$", "%s")
    letters = re.findall(f".[{''.join(ACCENTS.values())}]?", one_line(words))
    return "".join(
        signs % "".join(f"{{{_sign(letter)}}}" for letter in run) if is_sign else plain % "".join(run)
        for is_sign, run in groupby(letters, lambda letter: letter in SIGNS or len(letter) > 1)
    )


def _sign(letter: str) -> str:
    plain = SIGNS.get(letter[0], letter[0])
    return next((rf"\{accent}{{{plain}}}" for accent, mark in ACCENTS.items() if letter[1:] == mark), plain)


def _stem(stem: str) -> tuple[str, str]:
    """The LaTeX and text of a letter, a Greek letter's name, either with an accent's name after it, or a word."""
    letter = {**_GREEK, "lamda": "λ", "ell": "ℓ"}.get(stem, stem)
    if len(letter) == 1:
        return SIGNS.get(letter, letter), letter
    for accent, mark in ACCENTS.items():
        latex, text = _stem(stem.removesuffix(accent)) if stem.endswith(accent) and stem != accent else ("", "")
        if len(text) == 1:
            return rf"\{accent}{{{latex}}}", text + mark
    return (stem if stem.isdigit() else rf"\mathrm{{{stem}}}"), stem


def latex_name(name: str) -> str:
    """``theta_1``, ``x2``, ``qtilde``, ``x'`` and ``K[i, j]`` as mathematicians write them; any other name as words."""
    if entry := _ENTRY.fullmatch(name):
        marks = entry["marks"].replace("°", r"\circ").replace("'", r"\prime")
        return f"{{{latex_name(entry['array'])}}}_{{{entry['indices']}}}" + f"^{{{marks}}}" * bool(marks)
    if not (parts := _parsed(name)):
        return latex_words(name)
    index = parts["digits"] or parts["index"] or ""
    index = latex_name(index) if "_" in index else index and _stem(index)[0]
    index = f"{SIGNS[parts['sign']]} {index}" if parts["sign"] else index
    return _stem(parts["stem"])[0] + parts["primes"] + (f"_{{{index}}}" if index else "")


def text_name(name: str) -> str:
    if not (parts := _parsed(name)):
        return one_line(name)
    index = (parts["digits"] or "").translate(_LOWERED)
    if parts["index"]:
        index = f"_{parts['sign'] or ''}{_stem(parts['index'])[1]}"
    return _stem(parts["stem"])[1] + index + parts["primes"]
