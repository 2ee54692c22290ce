"""What keeps true theorems and passed evidence from earning a verdict that they do not support."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..tactics.textbook import names_in
from .evidence import Exact, Numeric, OnAModel
from .restating import restated

if TYPE_CHECKING:
    from .claim import Claim


def objections(claim: "Claim") -> list[str]:
    """Each is a reason to doubt that the lemmas, which are proved, show anything or are about this claim."""
    return list(dict.fromkeys([*_without_instance(claim), *_restating(claim), *_unrelated(claim)]))


def _without_instance(claim: "Claim") -> Iterator[str]:
    met = {lemma for one in claim.evidence if isinstance(one, Exact) for lemma in one.about(claim)}
    for lemma in claim.lemmas:
        if lemma.granted and lemma not in met:
            yield f"no exact instance shows that the hypotheses of “{lemma.title}” can be met together"


def _restating(claim: "Claim") -> Iterator[str]:
    for lemma in claim.lemmas:
        if granted := restated(lemma):
            yield f"“{lemma.title}” only restates what it is granted: {'; '.join(map(str, granted))}"


def _unrelated(claim: "Claim") -> Iterator[str]:
    known = {name for lemma in claim.lemmas for name in lemma.names}
    for evidence in (one for one in claim.evidence if isinstance(one, OnAModel)):
        label, spoken_of = f"“{evidence.label}”", names_in(evidence.terms(claim))
        if isinstance(evidence, Exact | Numeric):
            for lemma in evidence.about(claim):
                if lemma not in claim.lemmas:
                    yield f"{label} is about “{lemma.title}”, which is no lemma of this claim"
            if foreign := sorted(spoken_of - known):
                yield f"{label} is about {', '.join(foreign)}, of which no lemma of this claim speaks"
        elif spoken_of.isdisjoint(known):
            yield f"{label} is about nothing of which a lemma of this claim speaks"
        added, is_of_the_claim = evidence.model.added, isinstance(evidence, Exact) and not evidence.lemmas
        if is_of_the_claim and added and added.isdisjoint(known):
            yield f"{label} is made for {', '.join(sorted(added))}, of which no lemma of this claim speaks"
