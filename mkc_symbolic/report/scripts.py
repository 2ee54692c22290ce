"""The hand-written cells of tutorials and figures, kept as Python files in the percent format."""

import re
from pathlib import Path

from ..documents import Block, Code, Markdown

TUTORIALS = Path(__file__).with_name("tutorials")
FIGURES = Path(__file__).with_name("figures")


def scripts(folder: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(folder.glob("[!_]*.py"))}


def cells(path: Path) -> list[Block]:
    """``# %%`` starts a cell of code, and ``# %% [markdown]`` one of comment lines."""
    _, *parts = re.split(r"(?m)^# %%( \[markdown\])?.*\n", path.read_text(encoding="utf-8"))
    return [
        Markdown(re.sub(r"(?m)^# ?", "", body).strip()) if is_prose else Code(body.strip())
        for is_prose, body in zip(parts[::2], parts[1::2], strict=True)
    ]


def title(path: Path) -> str:
    return str(cells(path)[0]).splitlines()[0].lstrip("# ")
