"""``mkc notebooks``: writing the notebooks, and telling whether those on disk are stale."""

import sys
from collections.abc import Iterator
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from ..bounded import run
from ..documents import is_unedited, write_notebook
from ..errors import InputError, MkcError, not_found
from ..limits import CLAIM_TIMEOUT
from . import chapters
from .execution import DATA, executed, lacking_torch, require_extra
from .parallel import completed
from .scripts import TUTORIALS, scripts
from .selection import Files, in_section, selected
from .terminal import with_progress
from .verification import outline


def _chosen(typed: list[str], files: Files) -> list[str]:
    require_extra()
    found = outline(files)
    if found.faults:
        raise MkcError("\nmkc: ".join(found.faults))
    selected(found, [])
    known, wanted = run(chapters.names, files, timeout=CLAIM_TIMEOUT), set()
    for name in (one.removesuffix(".ipynb") for one in typed):
        if not (named := {name} & {*known} | {entry.notebook for entry in in_section(found, name)}):
            raise not_found("no notebook is named", name, known)
        wanted |= named
    lacking = {} if files else lacking_torch()
    if asked := wanted & lacking.keys():
        raise MkcError(lacking[min(asked)])
    for reason in () if wanted else lacking.values():
        print(f"Left out: {reason}", file=sys.stderr)
    return [name for name in known if name in (wanted or set(known) - lacking.keys())]


def _data(out: Path, names: list[str], files: Files) -> dict[Path, bytes]:
    is_needed = not files and scripts(TUTORIALS).keys() & names
    return {out / "data" / path.name: path.read_bytes() for path in sorted(DATA.iterdir()) if is_needed}


def _holds(path: Path, content: bytes) -> bool:
    """Git may have changed the line ends."""
    return path.is_file() and path.read_bytes().splitlines() == content.splitlines()


def _all_built(names: list[str], jobs: int, files: Files, out: Path) -> Iterator[tuple[str, NotebookNode]]:
    def built(name: str) -> NotebookNode:
        written = run(chapters.notebook, name, files, out.resolve(), timeout=CLAIM_TIMEOUT)
        return executed(written, name, out if files else None)  # a user's notebook finds its proofs from where it lies

    building = completed(built, [[name] for name in reversed(names)], jobs)  # the long ones come last
    return with_progress(building, len(names), "Running", lambda pair: pair[0])


def rebuild(out: Path, typed: list[str], force: bool, jobs: int, files: Files = None) -> str:
    names = _chosen(typed, files)
    paths, data = {name: out / f"{name}.ipynb" for name in names}, _data(out, names, files)
    theirs = [path for path in paths.values() if path.exists() and not is_unedited(path)]
    theirs += [path for path, content in data.items() if path.exists() and not _holds(path, content)]
    kept = [] if force else theirs
    try:
        out.mkdir(parents=True, exist_ok=True)
        for path in data.keys() - kept:
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(data[path])
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None
    names = [name for name in names if paths[name] not in kept]
    for name, notebook in _all_built(names, jobs, files, out):
        write_notebook(notebook, paths[name], overwrite=force)
    summary = f"Wrote {len(names)} notebook{'s' * (len(names) != 1)} to {out}."
    if kept:
        listed = "".join(f"\n  {path}" for path in kept)
        raise MkcError(f"{summary} These were edited or are not ours, and only --force replaces them:{listed}")
    return summary


def _content(notebook: NotebookNode) -> list[tuple[str, list[object]]]:
    """What a reader sees, except for the bytes of images and for warnings, which differ between machines."""

    def seen(output: NotebookNode) -> object:
        data = output.get("data", {})
        return "an image" if any(kind.startswith("image/") for kind in data) else (output.get("text"), data)

    return [
        (cell.source, [seen(output) for output in cell.get("outputs", ()) if output.get("name") != "stderr"])
        for cell in notebook.cells
    ]


def difference(path: Path, fresh: NotebookNode) -> str | None:
    try:
        old, new = _content(nbformat.read(path, as_version=4)), _content(fresh)
    except (OSError, ValueError, AttributeError, nbformat.ValidationError):
        return f"{path} is not a notebook that can be read"
    for number, (before, after) in enumerate(zip([*old, None], [*new, None], strict=False), 1):
        if before != after:
            part = "output" if before and after and before[0] == after[0] else "source"
            return f"{path} is stale: the {part} of cell {number} differs"
    return None


def check(out: Path, typed: list[str], jobs: int, files: Files = None) -> list[str]:
    """A line for each file that is missing or stale."""
    names = _chosen(typed, files)
    paths = {name: out / f"{name}.ipynb" for name in names}
    present = [name for name in names if paths[name].exists()]
    problems = [f"{paths[name]} is missing" for name in names if name not in present]
    data = _data(out, names, files)
    problems += [f"{path} is missing or differs" for path, content in data.items() if not _holds(path, content)]
    stale = (difference(paths[name], new) for name, new in _all_built(present, jobs, files, out))
    return sorted([*problems, *filter(None, stale)])
