"""The notebook of the statements that fail as printed."""

from collections.abc import Iterator

from ..claims import Claim, Section
from ..claims.catalogue import Catalogue, built_in
from ..claims.display import instance_blocks
from ..documents import Block, Bullets, Code, Heading, Markdown, Paragraph, Reader, Subject
from .contents import SOURCES
from .pages import beside_its_repair, link, mathematics

_PREFACE = """
**The paper's main results stand.** The identities and inequalities of its five lemmas hold, Lemma 5 under the usual
regularity, and each of the objectives that it names is a minimum KL contraction. So does the lecture's: maximum entropy
is maximum likelihood in an exponential family.

Below are the {count} statements that fail as printed, each with a smallest counterexample that is checked exactly, and
its repair. We read both sources in machine transcription, and the paper without its supplement. So "printed" means "as
transcribed", and a slip may be the transcription's.
"""
_GRADES = {
    "error": ("Errors", "The formula or the assertion itself has to change."),
    "omitted hypothesis": ("Omitted hypotheses", "A customary condition, left unsaid, restores each of these."),
    "caution": (
        "Cautions",
        "The source is right as it stands, since it states the assumption. It is easy to overlook.",
    ),
}


def _place(section: Section, location: str) -> str:
    """A location in the lecture names its source already."""
    return location if section.source == "lecture" else f"{SOURCES[section.source]}, {location}"


def _entry(claim: Claim) -> Paragraph:
    return Paragraph(Markdown("["), claim.title, Markdown(f"](#{claim.id})"), f" ({claim.location}: {claim.grade})")


def _erratum(claim: Claim, catalogue: Catalogue) -> Iterator[Block]:
    reader, section, smallest = Reader(), catalogue.homes[claim.id], claim.evidence[0]
    yield Heading(claim.title, 3, anchor=claim.id)
    further = "Its other examples" if claim.evidence[1:] else "Its section"
    place = f" · {_place(section, claim.location)} · "
    yield Paragraph(Markdown(f"`{claim.id}`"), place, *link(claim.id, catalogue, further))
    yield from mathematics(claim, reader, 4, beside_its_repair(claim, catalogue))
    yield Paragraph(Subject("Counterexample."), f" {smallest.label}.")
    yield from instance_blocks(smallest, claim, reader)
    yield Code(f"{catalogue.setup_source(section)}\n\n{smallest.source(claim)}")


def errata() -> Iterator[Block]:
    catalogue = built_in()
    claims = catalogue.claims.values()
    yield Heading("Errata", 1)
    yield Markdown(_PREFACE.format(count=sum(claim.grade not in (None, "caution") for claim in claims)))
    yield Bullets(_entry(claim) for grade in _GRADES for claim in claims if claim.grade == grade)
    for grade, (heading, meaning) in _GRADES.items():
        yield from (Heading(heading), Paragraph(meaning))
        for claim in claims:
            if claim.grade == grade:
                yield from _erratum(claim, catalogue)
    yield from (
        Heading("Misprints"),
        Paragraph("These are loosely written, and the intended reading is clear."),
    )
    yield Bullets(
        Paragraph(Subject(f"{_place(section, location)}."), " ", Markdown(" ".join(text.split())))
        for section in catalogue.sections
        for location, text in section.misprints
    )
