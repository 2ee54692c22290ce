"""Blocks as a notebook, and writing one without losing anybody's work."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..files import write_file
from .blocks import Block, Code, Heading
from .writers import as_markdown

if TYPE_CHECKING:
    from nbformat import NotebookNode

_MARK = "mkc_symbolic"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _fingerprint(cells: Iterable["NotebookNode"]) -> str:
    """Of what a person types. Running a notebook is no edit, nor is the empty cell that Jupyter adds at its end."""
    return _digest(json.dumps([(cell["cell_type"], "".join(cell["source"])) for cell in cells if cell["source"]]))


def as_notebook(blocks: Iterable[Block]) -> "NotebookNode":
    """Each ``Code`` is a cell, and each heading starts one. A cell's id depends on its source alone."""
    from nbformat import v4

    runs: list[list[Block]] = []
    for block in blocks:
        if not runs or isinstance(block, Code | Heading) or isinstance(runs[-1][0], Code):
            runs.append([])
        runs[-1].append(block)
    cells = [
        v4.new_code_cell(run[0].source) if isinstance(run[0], Code) else v4.new_markdown_cell(as_markdown(run))
        for run in runs
    ]
    seen: Counter[str] = Counter()
    for cell in cells:
        seen[cell.source] += 1
        cell.id = _digest(f"{seen[cell.source]} {cell.source}")
    metadata = {
        "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
        "language_info": {"name": "python"},
        _MARK: {"fingerprint": _fingerprint(cells)},
    }
    return v4.new_notebook(cells=cells, metadata=metadata)


def is_unedited(path: Path) -> bool:
    """Whether the file is a notebook of ours whose cells are as we wrote them."""
    try:
        notebook = json.loads(path.read_bytes())
        return notebook["metadata"][_MARK]["fingerprint"] == _fingerprint(notebook["cells"])
    except (OSError, ValueError, LookupError, TypeError):
        return False


def write_notebook(notebook: "NotebookNode", path: str | os.PathLike[str], overwrite: bool = False) -> Path:
    """Write it whole or not at all. Only with ``overwrite`` does it replace a file that someone wrote or edited."""
    import nbformat

    return write_file(nbformat.writes(notebook), path, "derivation.ipynb", is_unedited, overwrite)
