"""Every section of ``proofs``, in the order in which the sources are read."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING, get_args

from .. import proofs
from ..errors import InputError, ProofError

if TYPE_CHECKING:
    from ..claims import Claim, Section


@cache
def sections() -> "dict[str, Section]":
    """By the name of the module that holds each."""
    from ..claims.claim import Source

    modules = [import_module(found.name) for found in iter_modules(proofs.__path__, f"{proofs.__name__}.")]
    holders = [module for module in modules if hasattr(module, "section")]
    holders.sort(key=lambda module: (get_args(Source).index(module.section.source), module.__name__))
    return {module.__name__: module.section for module in holders}


@cache
def claims() -> "dict[str, Claim]":
    found: dict[str, Claim] = {}
    for module, section in sections().items():
        if repeated := found.keys() & section.claims.keys():
            raise ProofError(f"{module} repeats the id {min(repeated)}")
        found |= section.claims
    return found


@dataclass(frozen=True)
class Entry:
    """A claim's place in the catalogue, as plain data."""

    id: str
    title: str
    section: str
    location: str
    expected: str
    grade: str | None
    only_checked: str
    notebook: str


def outline() -> list[Entry]:
    homes = {id: section for section in sections().values() for id in section.claims}
    return [
        Entry(
            id, one.title, homes[id].title, one.location, one.expected, one.grade, one.only_checked, homes[id].notebook
        )
        for id, one in claims().items()
    ]


def not_found(what: str, typed: str, names: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with those that are nearest."""
    names, plain = list(names), typed.strip().lower()
    containing = [name for name in names if plain and plain in name]
    heads = {name: name[: len(plain)] for name in names}
    alike = get_close_matches(plain, dict.fromkeys(heads.values()), 3, 0.75)
    nearest = [*containing, *get_close_matches(plain, names, 3, 0.7), *(n for n in names if heads[n] in alike)]
    listed = list(dict.fromkeys(nearest or get_close_matches(plain, names, 3, 0)))[:6]
    return InputError(f"{what} {typed!r}. The nearest: {', '.join(listed)}")


def selected(entries: list[Entry], prefixes: list[str]) -> list[Entry]:
    """Those whose id starts with one of the prefixes; with none, all."""
    for prefix in prefixes:
        if not any(entry.id.startswith(prefix) for entry in entries):
            raise not_found("no claim's id starts with", prefix, (entry.id for entry in entries))
    return [entry for entry in entries if entry.id.startswith(tuple(prefixes) or "")]
