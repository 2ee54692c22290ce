"""The package of proofs: ``proofs/`` in a checkout, and ``_proofs/`` once installed."""

from pathlib import Path

_here = Path(__file__).resolve().parent
__path__ = [str(_here / "_proofs" if (_here / "_proofs").is_dir() else _here.parent / "proofs")]
