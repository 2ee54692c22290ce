"""The contents of each notebook, from the very objects that pytest checks."""

from collections.abc import Iterator
from functools import cache

from nbformat import NotebookNode

from ..claims import Claim, Counterexample, Section, Witness
from ..claims.display import instance_blocks
from ..claims.route import route_blocks
from ..documents import Block, Code, Heading, Markdown, Paragraph, Reader, Subject, as_notebook
from . import catalogue
from .overview import errata, index
from .pages import link, mathematics
from .scripts import FIGURES, TUTORIALS, cells, scripts

_ADDED = "(added) "
_VERDICTS = {
    "proved": "proved",
    "conditional": "proved from a named assumption",
    "refuted": "false as printed",
    "numeric": "open, checked numerically",
    "unknown": "open",
}


@cache
def chapters() -> dict[str, dict[str, Section]]:
    """The sections of each derivation notebook, by module."""
    found: dict[str, dict[str, Section]] = {}
    for module, section in catalogue.sections().items():
        found.setdefault(section.notebook, {})[module] = section
    return found


def names() -> list[str]:
    return ["index", *chapters(), "errata", *scripts(TUTORIALS)]


def _claim(claim: Claim, reader: Reader) -> Iterator[Block]:
    for lemma in claim.lemmas:
        lemma.prove()
    verdict = "a caution" if claim.grade == "caution" else _VERDICTS[claim.expected]
    verdict += ", but for a part that is only checked on small cases" * bool(claim.only_checked)
    repair = [", with the repair ", link(claim.repair)] if claim.repair else []
    title = claim.title.removeprefix(_ADDED)
    place = claim.location if title == claim.title else f"our addition to {claim.location}"
    yield Heading(title, 2, anchor=claim.id)
    yield Paragraph(Markdown(f"`{claim.id}`"), f" · {place} · ", Subject(verdict), *repair)
    yield from mathematics(claim, reader, 3)
    for evidence in claim.evidence:
        if isinstance(evidence, Witness | Counterexample):
            yield Paragraph(Subject(f"{evidence.method.capitalize()}."), f" {evidence.label}.")
            yield from instance_blocks(evidence, reader)
        yield Code(evidence.source(claim))
    if figure := scripts(FIGURES).get(claim.id.replace(".", "_")):
        yield from cells(figure)


def _chapter(name: str) -> Iterator[Block]:
    for module, section in chapters()[name].items():
        reader = Reader()
        yield Heading(section.title, 1)
        yield Paragraph(Markdown("*"), section.location, Markdown("*"))
        yield Markdown(section.idea)
        yield from route_blocks(section, reader)
        yield Code(section.setup_source(module))
        for claim in section.claims.values():
            yield from _claim(claim, reader)


def _signposts(name: str) -> Markdown:
    order = names()
    following = order[order.index(name) + 1 :]
    return Markdown("---\n[Index](index.ipynb)" + "".join(f" · [Next]({one}.ipynb)" for one in following[:1]))


def notebook(name: str) -> NotebookNode:
    """Not yet run."""
    if name == "index":
        return as_notebook(index())
    blocks = errata() if name == "errata" else _chapter(name) if name in chapters() else cells(scripts(TUTORIALS)[name])
    return as_notebook([*blocks, _signposts(name)])
