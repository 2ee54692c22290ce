"""One claim as a document: what ``mkc show`` prints, and what a notebook holds."""

from collections.abc import Iterator

from ..claims import Claim
from ..claims.display import instance_blocks, recheck_blocks, result_blocks
from ..documents import Block, Formula, Heading, Markdown, Paragraph, Reader, Subject, as_text
from ..errors import ProofError
from . import catalogue


def link(id: str) -> Markdown:
    home = next(section for section in catalogue.sections().values() if id in section.claims)
    return Markdown(f"[`{id}`]({home.notebook}.ipynb#{id})")


def mathematics(claim: Claim, reader: Reader, level: int) -> Iterator[Block]:
    """The claim in words, then each of its lemmas with its proof, or else the statement that is printed."""
    yield Markdown(claim.says)
    if claim.open_because:
        yield Paragraph(Subject("Open."), f" {claim.open_because}")
    if claim.only_checked:
        yield Paragraph(Subject("Only checked on small cases:"), f" {claim.only_checked}.")
    if claim.printed is not None:
        is_caution = claim.grade == "caution"
        yield from reader.hypotheses(claim.supposing, "Suppose." if is_caution else "The source supposes.")
        yield from reader.notation([claim.printed, *claim.supposing])
        yield Paragraph(Subject("It does not follow that:" if is_caution else "It concludes, wrongly:"))
        yield Formula(reader.shown(claim.printed))
    for lemma in claim.lemmas:
        if len(claim.lemmas) > 1 and (lemma.title != claim.title or lemma is not claim.lemmas[0]):
            yield Heading(lemma.title, level)
        yield from reader.statement(lemma)
        try:
            yield from reader.proof(lemma.prove().chains, lemma.statement)
        except ProofError as error:
            yield Paragraph(Subject("The proof fails:"), f" {error}")


def shown(id: str, columns: int) -> tuple[str, bool]:
    """The text for a terminal, and whether the claim has its expected verdict."""
    claims = catalogue.claims()
    if id not in claims:
        raise catalogue.not_found("no claim has the id", id, claims)
    claim, reader = claims[id], Reader()
    outcome = claim.verify()
    blocks: list[Block] = [
        Heading(f"{id}: {claim.title}", 1),
        Paragraph(f"{claim.location}. Verdict: {outcome.status} ({outcome.reason})."),
        *(
            []
            if outcome.status == claim.expected
            else [Paragraph(f"FAILED: the expected verdict is {claim.expected}.")]
        ),
        *(Paragraph(f"FAILED: {objection}.") for objection in outcome.objections),
        *mathematics(claim, reader, 2),
    ]
    if claim.repair:
        standing = "a caution, and no error of the source" if claim.grade == "caution" else f"an {claim.grade}"
        blocks.append(Paragraph(f"This is {standing}. The repair is {claim.repair}."))
    blocks.append(Heading("Evidence"))
    results = iter(outcome.evidence)
    for _, result in zip(claim.lemmas, results, strict=False):
        blocks += result_blocks(result)
    blocks += recheck_blocks(outcome)
    for evidence, result in zip(claim.evidence, results, strict=True):
        lead, *values = result_blocks(result)
        blocks += [lead, *instance_blocks(evidence, reader), *values]
    return as_text(blocks, columns), outcome.ok
