"""A claim, the section that holds it, and how its verdict is reached."""

import sys
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, get_args

from ..errors import InputError, ProofError
from ..tactics.lemma import Lemma
from ..tactics.statements import as_statement, flattened
from ..terms import Proposition, unfold
from ..verdict import Status
from .evidence import Counterexample, Evidence, Result, Statements, Witness, listed
from .guards import objections
from .origin import top_level
from .route import Route
from .second_opinion import SecondOpinion, second_opinion

Source = Literal["paper", "lecture", "extension"]
Grade = Literal["error", "omitted hypothesis", "caution"]
AS_PRINTED = ".as_printed"
SECTIONS = "_claimed_sections"  # the name under which a module holds those to which it has added claims


@dataclass(frozen=True)
class ClaimOutcome:
    """What one run found. ``hypotheses`` are those of the lemmas; ``assumptions`` name the textbook theorems used."""

    id: str
    status: Status
    expected: Status
    reason: str
    hypotheses: tuple[Proposition, ...]
    assumptions: tuple[str, ...]
    evidence: tuple[Result, ...]
    seconds: float
    objections: tuple[str, ...] = ()  # of the guards: why the lemmas may not show the claim
    rechecked: SecondOpinion | None = None
    lemmas: tuple[Lemma, ...] = field(default=(), compare=False)

    @property
    def ok(self) -> bool:
        is_doubted = self.objections or (self.rechecked and self.rechecked.rejection)
        return self.status == self.expected and all(result.passed for result in self.evidence) and not is_doubted


@dataclass(frozen=True, eq=False)
class Claim:
    """``says`` is the claim in words. A refuted one has what is ``printed``, and what that is ``supposing``."""

    id: str
    title: str
    says: str
    location: str
    expected: Status
    lemmas: tuple[Lemma, ...] = ()
    evidence: tuple[Evidence, ...] = ()
    printed: Proposition | None = None
    supposing: tuple[Proposition, ...] = ()
    grade: Grade | None = None
    open_because: str = ""  # what keeps the lemmas from being the whole claim
    only_checked: str = ""  # a part that the claim mentions, and that no lemma proves
    further: tuple[Lemma, ...] = ()  # those of ``lemmas`` that an instance is about only if it names them
    as_printed: str = ""  # the source's formula, as LaTeX in its own notation
    repaired: Lemma | None = None  # the lemma to set beside it, if not the first of the repair
    featured: tuple[Lemma, ...] = ()  # if any, a page shows these of ``lemmas``, in this order, and folds the others

    @property
    def repair(self) -> str | None:
        """The id of the true claim that stands beside a refuted one."""
        return self.id.removesuffix(AS_PRINTED) if self.printed is not None else None

    @property
    def main_lemmas(self) -> tuple[Lemma, ...]:
        """Those that an instance is about if it names none."""
        return tuple(lemma for lemma in self.lemmas if lemma not in self.further)

    def check(self, evidence: Evidence) -> Result:
        return evidence.check(self)

    def verify(self, kinds: Collection[str] = ("general", "exact", "numeric")) -> ClaimOutcome:
        start = time.perf_counter()
        general = [_proved(lemma) for lemma in self.lemmas if "general" in kinds]
        checked = {evidence: evidence.check(self) for evidence in self.evidence if evidence.kind in kinds}
        results = (*general, *checked.values())
        is_derived = bool(general) and all(result.passed for result in general)
        rechecked = second_opinion(f"{self.id}: {self.title}", self.lemmas) if is_derived else None
        failures = [f"{result.label}: {result.detail}" for result in results if not result.passed]
        failures += [str(rechecked)] * bool(rechecked and rechecked.rejection)
        is_sound = is_derived and not failures
        assumptions = tuple(dict.fromkeys(name for lemma in self.lemmas if is_sound for name in _borrowed(lemma)))
        status: Status
        status, reason = ("unknown", failures[0]) if failures else self._verdict(is_derived, assumptions, list(checked))
        if doubts := tuple(objections(self) if is_sound else ()):
            status, reason = "conditional" if status == "proved" else status, f"{reason}, but {doubts[0]}"
        hypotheses = tuple(dict.fromkeys(one for lemma in self.lemmas for one in lemma.hypotheses))
        found = reason, hypotheses, assumptions, results, time.perf_counter() - start, doubts, rechecked
        return ClaimOutcome(self.id, status, self.expected, *found, lemmas=self.lemmas)

    def _verdict(self, is_derived: bool, assumptions: tuple[str, ...], shown: list[Evidence]) -> tuple[Status, str]:
        if any(isinstance(evidence, Counterexample) for evidence in shown):
            return "refuted", "an exact counterexample meets every printed hypothesis"
        fallback: Status = "numeric" if any(evidence.kind == "numeric" for evidence in shown) else "unknown"
        if self.open_because:
            return fallback, self.open_because
        if assumptions:
            return "conditional", f"derived by the kernel, assuming {'; '.join(assumptions)}"
        if is_derived:
            return "proved", "derived by the kernel"
        if not self.lemmas and self.printed is None and any(isinstance(evidence, Witness) for evidence in shown):
            return "proved", "an exact witness was checked"
        if self.printed is not None:
            return fallback, "only a Counterexample refutes"
        return (
            fallback,
            "instances alone prove nothing" if self.evidence or self.lemmas else "it has no lemma and no evidence",
        )


def _proved(lemma: Lemma) -> Result:
    try:
        lemma.prove()
    except ProofError as error:
        return Result("general", "theorem", lemma.title, False, str(error).removeprefix(f"{lemma.title}: "))
    return Result("general", "theorem", lemma.title, True, "derived by the kernel", facts=(lemma.statement,))


def _borrowed(lemma: Lemma) -> list[str]:
    proof = lemma.prove()  # one theorem may serve only to meet the hypotheses of the next
    used = proof.theorem.hypotheses.union(*(met.hypotheses for _, met in proof.applicable))
    return [name for name, statement in lemma.assumptions if unfold(statement) in used]


class Section:
    """One file of ``proofs``. Sections that name the same ``notebook`` share it. ``idea`` is Markdown."""

    def __init__(self, title: str, location: str, idea: str, notebook: str, source: Source = "paper") -> None:
        _require_text("a Section", title=title, location=location, idea=idea, notebook=notebook)
        self.title, self.location, self.idea = title, location, _prose(idea)
        self.notebook, self.source = notebook.removesuffix(".ipynb"), source
        self.claims: dict[str, Claim] = {}
        self.declared_in: dict[str, dict[str, Any]] = {}  # by id, the names of the module that added the claim
        self.misprints: list[tuple[str, str]] = []
        self.routes: list[Route] = []

    def __getitem__(self, id: str) -> Claim:
        return self.claims[id]

    def claim(
        self,
        id: str,
        title: str,
        says: str,
        general: Lemma | Iterable[Lemma] = (),
        evidence: Iterable[Evidence] = (),
        *,
        location: str = "",
        expected: Status = "proved",
        open_because: str = "",
        only_checked: str = "",
        further: Iterable[Lemma] = (),
        featured: Iterable[Lemma] = (),
    ) -> Claim:
        _require_text("a claim", id=id, title=title, says=says, location=location)
        _require_one_of(f"{id}: expected", expected, get_args(Status))
        wanted = f"{id} takes lemmas, which @lemma makes, and then its evidence"
        main, further, featured = (listed(one, Lemma, wanted) for one in (general, further, featured))
        lemmas = (*main, *further)
        if foreign := [lemma for lemma in featured if lemma not in lemmas]:
            raise ProofError(f"{id} features “{foreign[0].title}”, which is none of its lemmas")
        fields = id, title, _prose(says), location or self.location, expected, lemmas, _evidence(id, evidence)
        return self._add(
            Claim(*fields, open_because=open_because, only_checked=only_checked, further=further, featured=featured)
        )

    def refute(
        self,
        id: str,
        title: str,
        says: str,
        printed: Proposition,
        supposing: Statements,
        evidence: Iterable[Evidence],
        *,
        grade: Grade,
        location: str = "",
        as_printed: str = "",
        repaired: Lemma | None = None,
    ) -> Claim:
        """A statement that fails as printed. Its smallest counterexample comes first."""
        _require_text("a claim", id=id, title=title, says=says, location=location)
        _require_one_of(f"{id}: grade", grade, get_args(Grade))
        fields = id, title, _prose(says), location or self.location
        printed = as_statement(printed, "the printed statement")
        claim = Claim(*fields, "refuted", (), _evidence(id, evidence), printed, tuple(flattened([supposing])), grade)
        return self._add(replace(claim, as_printed=_prose(as_printed), repaired=repaired))

    def misprint(self, text: str, location: str = "") -> None:
        """A place that is not well formed, with the reading that we take."""
        self.misprints.append((location or self.location, _prose(text)))

    def route(self, title: str = "From the operator to the objective") -> Route:
        """Start a summary for the top of the notebook. It cites lemmas of claims, so it is declared after them."""
        self.routes.append(Route(self, title))
        return self.routes[-1]

    def _add(self, claim: Claim) -> Claim:
        if self.claims.setdefault(claim.id, claim) is not claim:
            raise ProofError(f"two claims have the id {claim.id}")
        self.declared_in[claim.id] = names = top_level(sys._getframe()).f_globals
        names[SECTIONS] = tuple(dict.fromkeys([*names.get(SECTIONS, ()), self]))
        return claim

    def setup_source(self, module: str) -> str:
        """The imports after which the cells of this section's evidence run. ``module`` is the section's own."""
        used = (name for claim in self.claims.values() for evidence in claim.evidence for name in evidence.modules())
        return "\n".join(f"from {name} import *" for name in [*sorted(set(used) - {module}), module])


def _require_text(owner: str, **arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise InputError(
                f"{owner} takes the texts {', '.join(arguments)}; for {name} it got {type(value).__name__}"
            )


def _require_one_of(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}")


def _evidence(id: str, written: object) -> tuple[Evidence, ...]:
    return listed(written, Evidence, f"{id} takes evidence such as Exact(model)")


def _prose(text: str) -> str:
    """Undo the indentation of a triple-quoted string."""
    return "\n".join(line.strip() for line in text.strip().splitlines())
