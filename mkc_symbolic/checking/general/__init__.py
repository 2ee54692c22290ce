"""Claims about arbitrary densities: a search for a counterexample, and then for a proof."""

from ...errors import Inconclusive, ProofError
from ..finding import Finding
from ..question import Question
from .counterexamples import Counterexamples
from .proof import proved
from .statement import read_statement


def decide(question: Question) -> Finding:
    statement = read_statement(question)
    counterexamples = Counterexamples(statement)
    if (finding := counterexamples.before_a_proof()) is not None:
        return finding
    try:
        return proved(statement)
    except (Inconclusive, ProofError) as failure:
        reason = f"no counterexample was found, and no proof: {failure}"
    return counterexamples.after_a_proof_failed() or Finding("unknown", reason)
