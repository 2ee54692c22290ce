"""The only maker of verdicts. It compares what the kernel derived with what the user typed. Trusted."""

from collections.abc import Callable

from .. import kernel
from ..analysis.context import Context
from ..certificates import sequent_of
from ..errors import Inconclusive, ProofError
from ..kernel import Theorem
from ..terms import Int, Proposition
from ..verdict import Status, Verdict
from .declarations import declarations, is_finiteness, is_granted, premises
from .finding import Finding
from .question import Question
from .routine import in_words, renamed
from .translation import Unstated, claim_of, readings

Derive = Callable[[Proposition], Theorem | None]
_BY_DIGITS = "the sides were only compared at some points, or by their digits"


def verdict_on(question: Question, finding: Finding, derive: Derive) -> Verdict:
    """``derive`` looks for the theorems that a witness needs. Like every search, it is not believed."""
    if finding.status == "proved":
        return _proved(question, finding)
    if finding.status == "refuted":
        return _refuted(question, finding, derive)
    if finding.status == "numeric":
        return Verdict("numeric", finding.reason, question.assumptions, unchecked=(_BY_DIGITS,))
    return Verdict("unknown", finding.reason, witness=finding.witness)


def _proved(question: Question, finding: Finding) -> Verdict:
    theorem, steps = finding.theorem, finding.unchecked
    assumed = tuple(one for one in question.assumptions if one in finding.assumed)
    finite = {one for one in theorem.hypotheses if is_finiteness(one)} if theorem else set()
    try:
        claim, facts = claim_of(question), Context.of(fact for one in assumed for fact in premises(question, one))
    except Unstated as step:
        steps = str(step), *steps
    if not steps and not (
        isinstance(theorem, Theorem)
        and theorem.conclusion == claim
        and all(is_granted(question, one, facts) for one in theorem.hypotheses - finite)
    ):
        return Verdict("unknown", f"a proof was rejected, since its theorem is not the claim: {theorem}")
    how = "it was shown with steps outside the kernel" if steps else "the kernel derived it"
    reason = ", ".join(filter(None, [how, finding.reason])) + " whose integrals here are finite" * bool(finite)
    reason += f", for whole {', '.join(map(str, question.counts))}" * bool(question.counts)
    listed = sorted({renamed(one, question) for one in finite}, key=lambda one: (one.count(Int), str(one)))
    hypotheses = (*assumed, *declarations(question), *listed)
    sequent = sequent_of(theorem, "A part of the claim" if steps else "The claim") if theorem else None
    laws = [one for one, unknown in question.unknowns.items() if unknown.signature]
    stated = (theorem.conclusion, *(theorem.hypotheses - finite)) if theorem and finite else ()
    typed = {integral for one in stated for integral in renamed(one, question).atoms(Int)}
    words = in_words(hypotheses[len(assumed) :], laws, typed)
    status: Status = "conditional" if assumed else "proved"
    return Verdict(status, reason, hypotheses, theorem=sequent, unchecked=steps, _in_words=words)


def _refuted(question: Question, finding: Finding, derive: Derive) -> Verdict:
    """The theorem is the negation of the claim at the witness. Each assumption there needs a theorem too."""
    point = {twin: value for typed, value in (finding.witness or {}).items() if (twin := question.twins.get(typed))}

    def at_witness(proposition: Proposition) -> Theorem | None:
        try:
            # The kernel adds whatever cancels at these values, and what the declarations of the symbols ask of them.
            instance = kernel.instantiate(kernel.assume(proposition), point)
        except ProofError:
            return None
        theorem = kernel.discharge(instance, *filter(None, map(derive, instance.hypotheses)))
        return None if theorem.hypotheses else theorem

    theorem, steps = None, finding.unchecked
    try:
        negation = claim_of(question, negated=True)
        cases = {one: readings(one, question.twins) for one in question.assumptions if not steps}
    except Inconclusive as step:
        steps = str(step), *steps
    if not steps:
        theorem = at_witness(negation)
        unmet = [one for one, parts in cases.items() if not any(all(map(at_witness, part)) for part in parts)]
        untested = ["the claim"] * (theorem is None) + [f"the assumption {one}" for one in unmet]
        steps = tuple(f"{one} was tested at the witness by exact arithmetic outside the kernel" for one in untested)
    sequent = sequent_of(theorem, "The negation of the claim, at the witness") if theorem else None
    return Verdict("refuted", finding.reason, witness=finding.witness, theorem=sequent, unchecked=steps)
