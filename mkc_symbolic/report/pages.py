"""One claim as a document: what ``mkc show`` prints, and what a notebook holds."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ..claims import Claim
from ..claims.catalogue import Catalogue, of_files
from ..claims.display import instance_blocks, recheck_blocks, result_blocks
from ..documents import Block, Folded, Formula, Heading, Markdown, Paragraph, Part, Reader, Subject, as_text
from ..errors import ProofError
from ..tactics.lemma import Lemma
from .selection import Files
from .verification import verified

ADDED = "(added) "


def link(id: str, catalogue: Catalogue, *words: Part) -> list[Part]:
    """To a claim in its notebook, under these words or else its id."""
    place = f"{quote(catalogue.homes[id].notebook)}.ipynb#{quote(id)}"
    return [Markdown("["), *(words or [Markdown(f"`{id}`")]), Markdown(f"]({place})")]


def repair_of(claim: Claim, catalogue: Catalogue) -> Claim | None:
    repair = catalogue.claims.get(claim.repair or "")
    return None if repair is claim else repair


def _formula_first(lemma: Lemma) -> Iterator[Block]:
    reader = Reader()
    reader.shown.learn(lemma.hypotheses)
    yield Formula(reader.shown(lemma.statement))
    if lemma.premises:
        yield from (Paragraph("if"), Formula(*map(reader.shown, lemma.premises)))
    yield from reader.hypotheses(lemma.hypotheses, "Its hypotheses.")
    yield from reader.notation([lemma.statement, *lemma.premises, *lemma.hypotheses], "Here")
    if lemma.assumptions:
        yield Paragraph(Subject("Assumed, not proved here:"), f" {'; '.join(dict(lemma.assumptions))}.")


def beside_its_repair(claim: Claim, catalogue: Catalogue) -> Iterator[Block]:
    """A refuted formula as the source prints it, and right under it the one that is proved."""
    if claim.as_printed:
        yield Paragraph(Subject("As printed"), f" in {claim.location}:")
        yield Markdown(f"$$\n{claim.as_printed}\n$$")
    if repair := repair_of(claim, catalogue):
        lead = "What does hold" if claim.grade == "caution" else "Repaired"
        yield Paragraph(Subject(lead), ", in ", *link(repair.id, catalogue), f": {repair.title.removeprefix(ADDED)}.")
        if lemma := claim.repaired or next(iter(repair.featured or repair.lemmas), None):
            yield from _formula_first(lemma)
        else:
            yield Markdown(repair.says)


def refutation(claim: Claim, reader: Reader) -> Iterator[Block]:
    """What the counterexample must meet, and what it breaks."""
    if claim.printed is not None:
        yield from reader.hypotheses(claim.supposing, "To test the printed statement, suppose:")
        yield from reader.notation([claim.printed, *claim.supposing])
        is_caution = claim.grade == "caution"
        yield Paragraph(
            Subject("It does not follow that:" if is_caution else "The statement would imply this, which fails:")
        )
        yield Formula(reader.shown(claim.printed))


def _worked(lemma: Lemma, reader: Reader) -> Iterator[Block]:
    yield from reader.statement(lemma)
    try:
        yield from reader.proof(lemma.prove().chains, lemma.statement)
    except ProofError as error:
        yield Paragraph(Subject("The proof fails:"), f" {error}")


def mathematics(claim: Claim, reader: Reader, level: int, repair: Iterable[Block] = ()) -> Iterator[Block]:
    """The claim in words, then each of its lemmas with its proof, or else the statement that is refuted."""
    yield Markdown(claim.says)
    if claim.open_because:
        yield Paragraph(Subject("Open."), f" {claim.open_because}")
    if claim.only_checked:
        yield Paragraph(Subject("Only checked on small cases:"), f" {claim.only_checked}.")
    yield from (*repair, *refutation(claim, reader))
    in_view = claim.featured or claim.lemmas
    for lemma in in_view:
        if len(claim.lemmas) > 1 and (lemma.title != claim.title or lemma is not in_view[0]):
            yield Heading(lemma.title, level)
        yield from _worked(lemma, reader)
    if others := [lemma for lemma in claim.lemmas if lemma not in in_view]:
        inner = Reader()  # what a shut fold defines is not known outside it
        blocks = (block for one in others for block in (Paragraph(Subject(one.title)), *_worked(one, inner)))
        yield Folded(f"Supporting lemmas ({len(others)}), also checked by the kernel", blocks)


def shown(id: str, files: Files, columns: int) -> tuple[str, bool]:
    """The text for a terminal, and whether the claim has its expected verdict."""
    catalogue, reader = of_files(files), Reader()
    claim = catalogue.claims[id]
    outcome = verified(claim, files)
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
    if repair_of(claim, catalogue):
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
