"""Which claims a command is about. This is plain data: only a worker process imports a proof."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, not_found

Files = tuple[Path, ...] | None  # a user's proof files, or None for the catalogue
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


def is_proof_file(path: Path) -> bool:
    """A script that is only named so, such as proof_of_concept.py, must not be run."""
    is_named = path.name.startswith("proof_") and path.suffix == ".py" and path.is_file()
    return is_named and bool(re.search(rb"mkc_symbolic|\.claim\(|\.refute\(", path.read_bytes()))


def proof_files(typed: Path | None) -> Files:
    """That file; or each proof_*.py under that folder, but for hidden folders and virtual environments."""
    if typed is None:
        return None
    path = Path(os.path.expanduser(typed)).resolve()
    if path.is_file():
        if path.suffix.lower() != ".py":
            raise InputError(f"--from takes a Python file or a folder, and {typed} is neither")
        return (path,)
    if not path.is_dir():
        raise InputError(f"there is no file or folder {typed}")
    found: list[Path] = []
    for folder, inner, names in os.walk(path):
        inner[:] = sorted(one for one in inner if one[0] != "." and not Path(folder, one, "pyvenv.cfg").exists())
        found += filter(is_proof_file, (Path(folder, name) for name in sorted(names)))
    if not found:
        raise InputError(f"{typed} has no file proof_*.py with claims: rename yours so, or name the file itself")
    return tuple(found)


def outline(files: Files = None) -> Outline:
    from ..claims.catalogue import of_files

    catalogue, entries, numbers = of_files(files), [], {}
    for id, one in catalogue.claims.items():
        home = catalogue.homes[id]
        entries.append(
            Entry(id, one.title, home.title, one.location, one.expected, one.grade, one.only_checked, home.notebook)
        )
        numbers[id] = [found[1] for found in map(_SECTION_IN_PLACE.search, (home.location, one.location)) if found]
    return Outline(entries, numbers, {id: files and (file,) for id, file in catalogue.files.items()}, catalogue.faults)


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
