"""Checking claims on all cores, with what is found kept as plain data."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..bounded import run, shares_work
from ..errors import Inconclusive, MkcError, ProofError
from ..files import write_certificate
from ..limits import CLAIM_TIMEOUT
from . import selection
from .parallel import completed
from .selection import Entry, Files, Outline

if TYPE_CHECKING:
    from ..claims import Claim, ClaimOutcome

Record = dict[str, Any]


def outline(files: Files, processes: int = 1) -> Outline:
    """The catalogue, from workers that load it side by side and then stay to do the checking."""
    loads = completed(lambda _: run(selection.outline, files, timeout=CLAIM_TIMEOUT), [range(processes)], processes)
    return dict(loads)[0]


def verified(claim: "Claim", files: Files) -> "ClaimOutcome":
    """A fault in a user's proof is given with its line."""
    from ..claims.own_files import described, place_of

    try:
        outcome = claim.verify()
        for lemma in claim.lemmas if files and not outcome.ok else ():
            try:
                lemma.prove()
            except ProofError as error:
                return replace(outcome, reason=place_of(error) + str(error))
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # such as SystemExit, or pytest's skip
        raise MkcError(described(error)) from None
    return outcome


def _findings(id: str, files: Files) -> Record:
    from ..claims.catalogue import of_files
    from ..documents import ConditionalNotation, as_line, grouped
    from ..tactics.statements import narrows
    from ..terms.printing import text

    claim = of_files(files).claims[id]
    shares_work.set()
    outcome = verified(claim, files)
    stated = (*outcome.hypotheses, *claim.supposing)
    shown = ConditionalNotation(stated)
    assumed = [(name, one) for lemma in claim.lemmas for name, one in lemma.assumptions if name in outcome.assumptions]
    supposed = [one for lemma in claim.lemmas for one in (*lemma.premises, *filter(narrows, lemma.hypotheses))]
    opinion = outcome.rechecked
    return {
        "status": outcome.status,
        "ok": outcome.ok,
        "reason": outcome.reason,
        "hypotheses": [
            *map(as_line, grouped(map(shown, stated))),
            *(f"assumed ({name}): {text(shown(one))}" for name, one in dict.fromkeys(assumed)),
        ],
        "premises": [text(shown(one)) for one in dict.fromkeys(supposed)],
        "assumptions": list(outcome.assumptions),
        "evidence": [
            {
                **{key: getattr(result, key) for key in ("kind", "method", "label", "passed", "detail")},
                "statements": [text(shown(fact)) for fact in result.facts],
                "exact": {name: str(value) for name, value in result.exact.items()},
                "decimal": dict(result.decimal),
            }
            for result in outcome.evidence
        ],
        "rechecked": {"steps": opinion.steps, "on_trust": len(opinion.trusted)} if opinion and opinion.steps else None,
        "certificate": opinion.certificate if opinion else None,
        "seconds": round(outcome.seconds, 3),
    }


def record(entry: Entry, files: Files, certificates: Path | None = None) -> Record:
    start = time.perf_counter()
    try:
        found = run(_findings, entry.id, files, timeout=CLAIM_TIMEOUT)
    except Exception as error:  # one broken proof must not hide the verdicts of the others
        reason = str(error) if isinstance(error, MkcError) else f"{type(error).__name__}: {error}"
        reason = reason.split(";")[0] if isinstance(error, Inconclusive) else reason
        found = {"status": "unknown", "ok": False, "reason": reason, "hypotheses": [], "premises": []}
        found |= {
            "assumptions": [],
            "evidence": [],
            "rechecked": None,
            "seconds": round(time.perf_counter() - start, 3),
        }
    if (text := found.pop("certificate", None)) and certificates:
        write_certificate(text, certificates / f"{entry.id}.json")
    return vars(entry) | found


def records(
    entries: list[Entry], files: dict[str, Files], processes: int, certificates: Path | None
) -> Iterator[Record]:
    """One for each claim, as it is ready. Each general proof is also written to the folder ``certificates``."""
    # The claims of one notebook share lemmas and integrals. The longest go first, so that few need be split.
    chapters = sorted((list(group) for _, group in groupby(entries, lambda entry: entry.notebook)), key=len)[::-1]
    return (found for _, found in completed(lambda one: record(one, files[one.id], certificates), chapters, processes))
