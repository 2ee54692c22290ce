"""How a rule refuses."""

from ..errors import ProofError


def require(holds: bool | None, otherwise: str) -> None:
    if not holds:
        raise ProofError(otherwise)
