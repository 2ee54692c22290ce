"""The sections of ``proofs``, in the order in which the sources are read; or those of a user's files."""

import os
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType
from typing import get_args

from .. import proofs
from ..errors import InputError, ProofError, not_found
from ..files import PROOF_FILES
from ..tactics.lemma import Lemma
from .claim import SECTIONS, Claim, Section, Source
from .evidence import Evidence
from .own_files import BrokenFile, imported, shown_path

_OURS = f"{proofs.__name__}."
_UNFIT = re.compile(r'[/\\"`<>*?|\x00-\x1f]|^[ .]|^$')  # in the name of a file, in a link or in a line of code


class Catalogue:
    """``faults`` has a sentence for each file that could not be read, and ``notes`` for each with unclaimed lemmas."""

    def __init__(self, is_ours: bool) -> None:
        self.is_ours = is_ours
        self.sections: dict[Section, list[ModuleType]] = {}  # each with the files that gave it claims
        self.claims: dict[str, Claim] = {}
        self.homes: dict[str, Section] = {}
        self.files: dict[str, Path] = {}
        self.faults: list[str] = []
        self.notes: list[str] = []

    def add(self, section: Section, module: ModuleType) -> None:
        file = Path(str(module.__file__))
        new = {id: claim for id, claim in section.claims.items() if not self._has(id, section)}
        for id in new.keys() & self.claims.keys():
            raise ProofError(f"{shown_path(file)} repeats the id {id}, which {shown_path(self.files[id])} has")
        for word in (*new, section.notebook):
            if _UNFIT.search(word):
                raise ProofError(f"{shown_path(file)}: {word!r} names a file, so use letters, digits and . _ - in it")
        if new or any(names is vars(module) for names in section.declared_in.values()):
            self.sections.setdefault(section, []).append(module)
        for id, claim in new.items():
            declarer = Path(section.declared_in[id].get("__file__", file)).resolve()
            self.claims[id], self.homes[id] = claim, section
            self.files[id] = declarer if declarer.match(PROOF_FILES) else file

    def _has(self, id: str, section: Section) -> bool:
        """A file that two folders import runs twice, and its claims count once."""
        if (home := self.homes.get(id)) is None or home is section:
            return home is section
        first, second = home.declared_in[id], section.declared_in[id]
        return first is not second and first.get("__file__") == second.get("__file__")

    def setup_source(self, section: Section, folder: Path = Path()) -> str:
        """The cell after which those of the section's evidence run, in a notebook in that folder."""
        modules = self.sections[section]
        if self.is_ours:
            return section.setup_source(modules[-1].__name__)
        paths = (Path(os.path.relpath(str(module.__file__), folder)).as_posix() for module in modules)
        lines = [
            "from mkc_symbolic.prove import names_of\n",
            *(f"globals().update(names_of({one!r}))" for one in paths),
        ]
        name = _held_by(modules[-1])[section]
        return "\n".join(lines + [f"section = {name}"] * (name != "section"))

    def cell(self, claim: Claim, evidence: Evidence) -> tuple[str, list[str]]:
        """The source that checks this evidence again, and the definitions in it."""
        section = self.homes[claim.id]
        names = {name: value for module in self.sections[section] for name, value in vars(module).items()}
        if self.is_ours or evidence.is_remade_in(names | {"section": section}):
            return evidence.source(claim), evidence.definitions()
        place = f'section["{claim.id}"]'
        return f"{place}.check({place}.evidence[{claim.evidence.index(evidence)}])", []


def _held_by(module: ModuleType) -> dict[Section, str]:
    """Each with an expression for it. One that the module has added claims to need have no name there."""
    names = vars(module)
    unnamed = {one: f"{SECTIONS}[{place}]" for place, one in enumerate(names.get(SECTIONS, ()))}
    return unnamed | {value: name for name, value in names.items() if isinstance(value, Section)}


def _modules() -> list[str]:
    return [found.name for found in iter_modules(proofs.__path__, _OURS)]


@cache
def built_in() -> Catalogue:
    holders = [module for module in map(import_module, _modules()) if hasattr(module, "section")]
    holders.sort(key=lambda module: (get_args(Source).index(module.section.source), module.__name__))
    catalogue = Catalogue(is_ours=True)
    for module in holders:
        catalogue.add(module.section, module)
    return catalogue


def of_files(files: Iterable[Path] | None) -> Catalogue:
    """With none, the built-in one."""
    if files is None:
        return built_in()
    catalogue = Catalogue(is_ours=False)
    modules = []
    for file in files:
        try:
            module = imported(file)
            for section in _held_by(module):
                are_ours = {names["__name__"].startswith(_OURS) for names in section.declared_in.values()}
                if are_ours == {True, False} and section in vars(module).get(SECTIONS, ()):
                    raise ProofError(f"{shown_path(file)} adds to the catalogue's “{section.title}”: make a Section")
                if True not in are_ours:
                    catalogue.add(section, module)
            modules.append(module)
        except (BrokenFile, ProofError) as fault:
            catalogue.faults.append(str(fault))
    claimed = {lemma for claim in catalogue.claims.values() for lemma in claim.lemmas}
    for module in modules:
        if spare := [name for name, lemma in _own_lemmas(module).items() if lemma not in claimed]:
            place = shown_path(Path(str(module.__file__)))
            catalogue.notes.append(f"{place}: in no claim here, so checked only if a proof uses it: {', '.join(spare)}")
    return catalogue


def _own_lemmas(module: ModuleType) -> dict[str, Lemma]:
    lemmas = {name: one for name, one in vars(module).items() if isinstance(one, Lemma)}
    return {name: one for name, one in lemmas.items() if getattr(one.proof, "__module__", "") == module.__name__}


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
