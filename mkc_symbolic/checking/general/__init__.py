"""Claims about arbitrary densities: a search for a counterexample, and then for a proof."""

from ...bounded import within
from ...errors import Inconclusive, ProofError
from ...limits import CHECK_PROOF_STEPS, CHECK_STEP_SECONDS, CHECK_TABLES
from ..finding import Finding
from ..question import Question
from .counterexamples import among_formulas, among_tables
from .proof import proved
from .statement import read_statement


def decide(question: Question) -> Finding:
    """Laws with zeros are tried first, since the proof may suppose that there are none."""
    statement, (few, many) = read_statement(question), CHECK_TABLES
    if (finding := among_tables(statement, few)) is not None:
        return finding
    try:
        return within(CHECK_PROOF_STEPS, proved, statement, seconds=CHECK_STEP_SECONDS)
    except (Inconclusive, ProofError) as failure:
        reason = f"no counterexample was found, and no proof: {failure}"
    return among_tables(statement, many) or among_formulas(statement) or Finding("unknown", reason)
