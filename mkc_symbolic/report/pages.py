"""One claim as a document: what ``mkc show`` prints, and what a notebook holds."""

from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ..claims import Claim, Section
from ..claims.catalogue import Catalogue, of_files
from ..claims.display import instance_blocks, recheck_blocks, result_blocks
from ..claims.route import estimate_after
from ..documents import (
    Block,
    Bullets,
    Folded,
    Formula,
    Heading,
    Markdown,
    Paragraph,
    Part,
    Reader,
    Subject,
    as_text,
    grouped,
)
from ..documents.hypotheses import kind_of
from ..errors import ProofError
from ..tactics.argmin import SameArgmin
from ..tactics.lemma import Lemma
from ..terms import In, Proposition, Splits, unfold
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


def _added(lemma: Lemma, claim: Claim) -> list[Proposition]:
    """The hypotheses of a repair that the printed statement is not given, but for ranges."""
    supposed = set(map(unfold, claim.supposing))
    return [one for one in lemma.hypotheses if unfold(one) not in supposed and kind_of(one) not in (In, Splits)]


def _repaired(lemma: Lemma, claim: Claim, section: Section, *lead: Part) -> Iterator[Block]:
    """In the form of the printed formula, and then what is new in it. The rest is folded."""
    reader, terms = Reader(), [lemma.statement, *lemma.granted]
    reader.shown.learn(lemma.hypotheses)
    reader.shown.learn_indices(terms)
    if claim.grade == "error" and (estimate := estimate_after(lemma, section)) is not None:
        yield from (Paragraph(*lead), Formula(reader.shown(estimate)))
        rest = [Folded("The identity behind that estimate", reader.statement(lemma))]
    else:
        conclusion = lemma.argmin_form if isinstance(lemma, SameArgmin) else lemma.statement
        yield from reader.implication(lemma.premises, conclusion, *lead)
        if claim.grade != "error":
            yield from reader.aside().hypotheses(_added(lemma, claim), "Added hypotheses.")
        every = [Bullets(grouped(map(reader.shown, lemma.hypotheses))), *reader.notation(terms)]
        rest = [Folded("All its hypotheses, and its notation", every)] * bool(lemma.hypotheses or every[1:])
    yield from rest
    if lemma.assumptions:
        yield Paragraph(Subject("Assumed, not proved here:"), f" {'; '.join(dict(lemma.assumptions))}.")


def _as_printed(claim: Claim) -> Iterator[Block]:
    if claim.as_printed:
        has_words = r"\text{" in claim.as_printed
        yield Paragraph(Subject("As printed"), f" in {claim.location}", ", with its words put briefly" * has_words, ":")
        yield Markdown(f"$$\n{claim.as_printed}\n$$")


def beside_its_repair(claim: Claim, catalogue: Catalogue) -> Iterator[Block]:
    """A refuted formula as the source prints it, and right under it the one that is proved."""
    yield from _as_printed(claim)
    if repair := repair_of(claim, catalogue):
        words = Subject("What does hold." if claim.grade == "caution" else "Repaired.")
        lead = words, " ", *link(repair.id, catalogue, repair.title.removeprefix(ADDED)), "."
        if lemma := claim.repaired or next(iter(repair.featured or repair.lemmas), None):
            yield from _repaired(lemma, claim, catalogue.homes[repair.id], *lead)
        else:
            yield from (Paragraph(*lead), Markdown(repair.says))


def refutation(claim: Claim, reader: Reader) -> Iterator[Block]:
    """What the counterexample must meet, and what it breaks."""
    if claim.printed is not None:
        terms, is_caution = [claim.printed, *claim.supposing], claim.grade == "caution"
        reader.shown.learn_indices(terms)
        lead = "Without that assumption, suppose:" if is_caution else "To test the printed statement, suppose:"
        yield from reader.hypotheses(claim.supposing, lead)
        yield Paragraph(
            Subject("It does not follow that:" if is_caution else "The statement would imply this, which fails:")
        )
        yield from (Formula(reader.shown(claim.printed)), reader.folded_notation(terms))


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
        assumed = "; ".join(dict(pair for one in others for pair in one.assumptions))
        standing = f"derived by the kernel, assuming {assumed}" if assumed else "also checked by the kernel"
        yield Folded(f"Supporting lemmas ({len(others)}), {standing}", blocks)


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
        *mathematics(claim, reader, 2, _as_printed(claim)),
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
        blocks += [lead, *instance_blocks(evidence, claim, reader), *values]
    return as_text(blocks, columns), outcome.ok
