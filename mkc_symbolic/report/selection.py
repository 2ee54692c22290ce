"""Which claims a command is about. This is plain data: only a worker process imports a proof."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError, not_found
from ..files import PROOF_FILES

Files = tuple[Path, ...] | None  # a user's proof files, or None for the catalogue
_COPIES = "build", "dist", "node_modules", "site-packages"  # folders that hold copies, or others' work
_SECTION_IN_PLACE = re.compile(r"(?:§|^|\bsec(?:tion|\.)?|\bchapter)\s*(\d+(?:\.\d+)*)", re.IGNORECASE)
_SECTION_TYPED = re.compile(r"(?:§|s|sec|section)?[ .]?(\d+(?:[._]\d+)*)\.?", re.IGNORECASE)


@dataclass(frozen=True)
class Entry:
    """A claim's place in the catalogue."""

    id: str
    title: str
    section: str
    location: str
    expected: str
    grade: str | None
    only_checked: str
    notebook: str


@dataclass(frozen=True)
class Outline:
    entries: list[Entry]
    numbers: dict[str, list[str]]  # by id, those of the sections of the source in which the claim stands
    files: dict[str, Files]  # by id, what must be imported for it
    faults: list[str]
    notes: list[str] = field(default_factory=list)


def _is_searched(folder: Path) -> bool:
    is_environment = any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))
    return not (is_environment or folder.name.startswith(".") or folder.name in _COPIES)


def proof_files(typed: Path | None) -> Files:
    """That file; or each proof_*.py under that folder, but for hidden folders, builds and environments."""
    if typed is None:
        return None
    path = Path(os.path.realpath(os.path.expanduser(typed)))
    if path.is_file():
        if path.suffix.lower() != ".py":
            raise InputError(f"--from takes a Python file or a folder, and {typed} is neither")
        return (path,)
    if not path.is_dir():
        raise InputError(f"there is no file or folder {typed}")
    found, seen = [], set()
    for folder, inner, names in os.walk(path, followlinks=True):
        is_new = (real := os.path.realpath(folder)) not in seen  # links may run in a circle
        seen.add(real)
        inner[:] = sorted(one for one in inner if is_new and _is_searched(Path(folder, one)))
        found += [Path(os.path.realpath(Path(folder, name))) for name in sorted(names) if Path(name).match(PROOF_FILES)]
    if not found:
        raise InputError(f"{typed} has no file {PROOF_FILES}: rename yours so, or name the file itself")
    return tuple(dict.fromkeys(found))


def outline(files: Files = None) -> Outline:
    from ..claims.catalogue import of_files

    catalogue, entries, numbers = of_files(files), [], {}
    for id, one in catalogue.claims.items():
        home = catalogue.homes[id]
        entries.append(
            Entry(id, one.title, home.title, one.location, one.expected, one.grade, one.only_checked, home.notebook)
        )
        numbers[id] = [found[1] for found in map(_SECTION_IN_PLACE.search, (home.location, one.location)) if found]
    homes = {id: files and (file,) for id, file in catalogue.files.items()}
    return Outline(entries, numbers, homes, catalogue.faults, catalogue.notes)


def in_section(found: Outline, typed: str) -> list[Entry]:
    """By its number, as in 4.5, §4.5 or s4_5; or else by the name of its notebook."""
    if number := _SECTION_TYPED.fullmatch(typed.strip()):
        start = number[1].replace("_", ".") + "."
        if entries := [one for one in found.entries if any(f"{n}.".startswith(start) for n in found.numbers[one.id])]:
            return entries
    name = typed.removesuffix(".ipynb") + "_"
    return [one for one in found.entries if f"{one.notebook}_".startswith(name)]


def selected(found: Outline, typed: list[str]) -> list[Entry]:
    """Those whose id starts with a word, or if there are none, those of that section. With no word, all."""
    if not found.entries and not found.faults:
        raise InputError("no claim was found: make a Section of your own, and add each lemma with section.claim(...)")
    chosen: set[Entry] = set()
    for word in typed:
        entries = [one for one in found.entries if one.id.startswith(word)] or in_section(found, word)
        if not entries and not found.faults:
            if _SECTION_TYPED.fullmatch(word.strip()) and (known := sorted(set().union(*found.numbers.values()))):
                raise InputError(f"no claim is in section {word}. There are claims in {', '.join(known)}")
            raise not_found("no claim's id starts with", word, (one.id for one in found.entries))
        chosen.update(entries)
    return [one for one in found.entries if one in chosen or not typed]
