"""The sections of ``proofs``, in the order in which the sources are read; or those of a user's files."""

import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import get_args

from .. import proofs
from ..errors import InputError, ProofError, not_found
from ..tactics.lemma import Lemma
from .claim import Claim, Section, Source
from .own_files import BrokenFile, imported, shown_path

_OURS = f"{proofs.__name__}."
_UNFIT = re.compile(r'[/\\"`<>*?|\x00-\x1f]|^[ .]|^$')  # in the name of a file, in a link or in a line of code


class Catalogue:
    """``faults`` has a sentence for each file that could not be read."""

    def __init__(self, is_ours: bool) -> None:
        self.is_ours = is_ours
        self.sections: dict[Section, tuple[ModuleType, str]] = {}  # each with the last file that holds it, and its name
        self.claims: dict[str, Claim] = {}
        self.homes: dict[str, Section] = {}
        self.files: dict[str, Path] = {}
        self.faults: list[str] = []

    def add(self, section: Section, module: ModuleType, name: str) -> None:
        file = Path(str(module.__file__))
        new = {id: claim for id, claim in section.claims.items() if not self._has(claim, section)}
        for id in new.keys() & self.claims.keys():
            raise ProofError(f"{shown_path(file)} repeats the id {id}, which {shown_path(self.files[id])} has")
        for word in (*new, section.notebook):
            if not isinstance(word, str) or _UNFIT.search(word):
                raise ProofError(f"{shown_path(file)}: {word!r} names a file, so use letters, digits and . _ - in it")
        if new:
            self.sections[section] = module, name
        for id, claim in new.items():
            self.claims[id], self.homes[id], self.files[id] = claim, section, file

    def _has(self, claim: Claim, section: Section) -> bool:
        return self.homes.get(claim.id) is section

    def setup_source(self, section: Section, folder: Path = Path()) -> str:
        """The cell after which those of the section's evidence run, in a notebook in that folder."""
        module, name = self.sections[section]
        if self.is_ours:
            return section.setup_source(module.__name__)
        used = {one for claim in section.claims.values() for evidence in claim.evidence for one in evidence.modules()}
        lines = [f"from {one} import *" for one in sorted(used) if one.startswith(_OURS)]
        lines.append("from mkc_symbolic.prove import names_of\n")
        others = [sys.modules[one] for one in sorted(used) if not one.startswith(_OURS) and one in sys.modules]
        for file in dict.fromkeys([*(one.__file__ for one in others if one is not module), module.__file__]):
            lines.append(f"globals().update(names_of({Path(os.path.relpath(str(file), folder)).as_posix()!r}))")
        return "\n".join(lines + [f"section = {name}"] * (name != "section"))


def _modules() -> list[str]:
    return [found.name for found in iter_modules(proofs.__path__, _OURS)]


@cache
def built_in() -> Catalogue:
    holders = [module for module in map(import_module, _modules()) if hasattr(module, "section")]
    holders.sort(key=lambda module: (get_args(Source).index(module.section.source), module.__name__))
    catalogue = Catalogue(is_ours=True)
    for module in holders:
        catalogue.add(module.section, module, "section")
    return catalogue


def of_files(files: Iterable[Path] | None) -> Catalogue:
    """With none, the built-in one."""
    if files is None:
        return built_in()
    catalogue = Catalogue(is_ours=False)
    for file in files:
        try:
            module = imported(file)
            ours = [getattr(one, "section", None) for name, one in list(sys.modules.items()) if name.startswith(_OURS)]
            for name, value in vars(module).items():
                if isinstance(value, Section) and value not in ours:
                    catalogue.add(value, module, name)
        except (BrokenFile, ProofError) as fault:
            catalogue.faults.append(str(fault))
    return catalogue


def cite(id: str) -> tuple[Lemma, ...]:
    """The lemmas of a claim of the catalogue, for ``s.use``. ``mkc list`` prints the ids."""
    if not isinstance(id, str):
        raise InputError(f'cite takes the id of a claim, such as "lemma1.nonnegative", not {type(id).__name__}')
    claim = _declared(id) or built_in().claims.get(id)
    if claim is None:
        raise not_found("no claim has the id", id, built_in().claims)
    if claim.repair:
        raise InputError(f"{id} is false, so it has no lemma to cite. Its repair is {claim.repair}")
    if not claim.lemmas:
        raise InputError(f"{id} is shown by a witness, so it has no lemma to cite")
    return claim.lemmas


def _declared(id: str) -> Claim | None:
    """From the files that spell the id out, since importing all of them takes seconds."""
    for name in _modules():
        if f'"{id}"' in Path(proofs.__path__[0], f"{name.removeprefix(_OURS)}.py").read_text(encoding="utf-8"):
            section = getattr(import_module(name), "section", None)
            if section and id in section.claims:
                return section[id]
    return None
