"""The contents of each notebook, from the very objects that pytest checks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

from nbformat import NotebookNode

from ..claims import Claim, Counterexample, Section, Witness
from ..claims.catalogue import Catalogue, of_files
from ..claims.display import instance_blocks
from ..claims.route import route_blocks
from ..documents import Block, Bullets, Code, Heading, Markdown, Paragraph, Reader, Subject, as_notebook
from ..errors import MkcError
from .contents import PARTS, anchor_of, claim_links, contents, index, part, section_link, tutorials
from .errata import errata
from .pages import ADDED, beside_its_repair, mathematics
from .scripts import FIGURES, TUTORIALS, cells, scripts
from .selection import Files
from .verification import verified

_LISTED_FROM = 4  # claims of a section, from which it starts with a list of them
_VERDICTS = {
    "proved": "proved",
    "conditional": "proved from a named assumption",
    "refuted": "false as printed",
    "numeric": "open, checked numerically",
    "unknown": "open",
}


def _chapters(catalogue: Catalogue) -> dict[str, list[Section]]:
    """The sections of each derivation notebook."""
    found: dict[str, list[Section]] = {}
    for section in catalogue.sections:
        found.setdefault(section.notebook, []).append(section)
    return found


def names(files: Files = None) -> list[str]:
    """In the order of reading. A user's claims get an index only if they fill several notebooks."""
    catalogue = of_files(files)
    chapters = list(_chapters(catalogue))
    if not catalogue.is_ours:
        return ["index"] * (len(chapters) > 1 and "index" not in chapters) + chapters
    parted = (one for name in chapters for one in (*PARTS.keys() & {name.partition("_")[0]}, name))
    return ["index", *dict.fromkeys(parted), "errata", *tutorials()]


def _without_repeats(source: str, definitions: list[str], defined: dict[str, str]) -> str:
    """A model stands in the first cell that uses it. ``defined`` has the last definition of each name."""
    for definition in definitions:
        name = definition.partition(" = ")[0]
        if defined.get(name) == definition:
            source = f"\n{source}".replace(f"\n{definition}\n", "\n", 1)[1:]
        defined[name] = definition
    return source


def _claim(claim: Claim, catalogue: Catalogue, reader: Reader, defined: dict[str, str]) -> Iterator[Block]:
    verdict = "a caution" if claim.grade == "caution" else _VERDICTS[claim.expected]
    verdict += ", but for a part that is only checked on small cases" * bool(claim.only_checked)
    title = claim.title.removeprefix(ADDED)
    place = claim.location if title == claim.title else f"our addition to {claim.location}"
    yield Heading(title, 2, anchor=claim.id)
    yield Paragraph(Markdown(f"`{claim.id}`"), f" · {place} · ", Subject(verdict))
    yield from mathematics(claim, reader, 3, beside_its_repair(claim, catalogue))
    for evidence in claim.evidence:
        if isinstance(evidence, Witness | Counterexample):
            yield Paragraph(Subject(f"{evidence.method.capitalize()}."), f" {evidence.label}.")
            yield from instance_blocks(evidence, claim, reader)
        yield Code(_without_repeats(*catalogue.cell(claim, evidence), defined))
    if figure := catalogue.is_ours and scripts(FIGURES).get(claim.id.replace(".", "_")):
        yield from cells(figure)


def _chapter(sections: list[Section], catalogue: Catalogue, folder: Path) -> Iterator[Block]:
    if len(sections) > 1:
        yield from (Paragraph(Subject("On this page")), Bullets(Paragraph(*section_link(one)) for one in sections))
    for section in sections:
        reader, defined = Reader(), {}
        yield Heading(section.title, 1, anchor=anchor_of(section))
        yield Paragraph(Markdown("*"), section.location, Markdown("*"))
        yield Markdown(section.idea)
        yield from route_blocks(section, reader)
        if len(section.claims) >= _LISTED_FROM:
            yield from (Paragraph(Subject("Contents")), claim_links(section, catalogue))
        yield Code(catalogue.setup_source(section, folder))
        for claim in section.claims.values():
            yield from _claim(claim, catalogue, reader, defined)


def _require_verdicts(sections: list[Section], files: Files) -> None:
    """A page prints the expected verdict, so it must be the true one. ``mkc verify`` tests ours, evidence and all."""
    for claim in (claim for section in sections for claim in section.claims.values()):
        if files and not (outcome := verified(claim, files)).ok:
            raise MkcError(f"{claim.id}: expected {claim.expected}, got {outcome.status}: {outcome.reason}")
        for lemma in claim.lemmas:
            lemma.prove()


def _signposts(name: str, order: list[str]) -> list[Block]:
    following = "".join(f" · [Next]({quote(one)}.ipynb)" for one in order[order.index(name) + 1 :][:1])
    return [Markdown(f"---\n[Index](index.ipynb){following}")] * (len(order) > 1 and name != "index")


def notebook(name: str, files: Files = None, folder: Path = Path()) -> NotebookNode:
    """Not yet run. One of a user's ``files`` is to lie in that folder."""
    catalogue = of_files(files)
    blocks: Iterable[Block]
    if sections := _chapters(catalogue).get(name):
        _require_verdicts(sections, files)
        blocks = _chapter(sections, catalogue, folder)
    elif name == "index":
        blocks = index() if catalogue.is_ours else contents("Contents", list(catalogue.sections), catalogue)
    elif name in PARTS:
        blocks = part(name)
    else:
        blocks = errata() if name == "errata" else cells(scripts(TUTORIALS)[name])
    return as_notebook([*blocks, *_signposts(name, names(files))])
