"""A claim's proofs, written as a certificate and put to the second checker."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..certificates import Stated, certificate
from ..recheck import Rejected, confirm
from ..tactics.lemma import Lemma
from ..terms import unfold


@dataclass(frozen=True)
class SecondOpinion:
    """``trusted`` has the rule of each step of concrete analysis that the checker took from the kernel."""

    certificate: str = field(repr=False)
    steps: int = 0
    trusted: tuple[str, ...] = ()
    rejection: str = ""

    def __str__(self) -> str:
        if self.rejection:
            return f"the second checker rejects the proof, at {self.rejection}"
        on_trust = f", {len(self.trusted)} of them on trust ({', '.join(sorted(set(self.trusted)))})"
        return f"the second checker confirms {self.steps:,} steps{on_trust * bool(self.trusted)}"


def _stated(lemma: Lemma) -> list[Stated]:
    proof, order = lemma.prove(), [*map(unfold, lemma.granted)]
    met = (Stated(f"A hypothesis of {name}", one, order) for name, one in proof.applicable if one.rule != "assume")
    return [*met, Stated(lemma.title, proof.theorem, order)]


def second_opinion(title: str, lemmas: Iterable[Lemma]) -> SecondOpinion:
    """The checker reads the text, as it would a file."""
    text = certificate(title, (one for lemma in lemmas for one in _stated(lemma)))
    try:
        confirmed = confirm(text)
    except Rejected as error:
        return SecondOpinion(text, rejection=str(error))
    return SecondOpinion(text, confirmed.steps, tuple(step.rule for step in confirmed.trusted))
