"""The command: check the certificates in some files and folders."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from .confirming import confirm
from .limits import LIMITS, Rejected, require
from .printing import one_line

USAGE = "usage: recheck PATH ...\nChecks each certificate that is named, and every *.json in each folder."
PLAIN = {"≥": ">=", "≤": "<=", "≠": "!=", "→": "->", "∫": r"\int", "Σ": r"\sum", "∂": r"\partial", "∈": r"\in"}
PLAIN |= {"∞": r"\infty", "ℝ": r"\R", "π": r"\pi", "√": r"\sqrt ", "Γ": r"\Gamma", "δ": r"\delta"}


def _say(text: str, stream: TextIO) -> None:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    text = text.translate({ord(sign): word for sign, word in PLAIN.items() if not sign.encode(encoding, "ignore")})
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:  # nobody reads on, but the exit status is still wanted
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def main(argv: Sequence[str]) -> int:
    """0 if all the certificates hold, 1 if one does not, and 2 for a wrong call."""
    found = {a: sorted(Path(a).glob("*.json")) if os.path.isdir(a) else [Path(a)] * os.path.exists(a) for a in argv}
    missing = [f"recheck: there is no certificate at {one_line(a)}" for a in argv if not found[a]]
    if missing or not argv:
        _say("\n".join([*missing, USAGE]), sys.stderr)
        return 2
    files, rejected, steps, trusted = [file for name in argv for file in found[name]], 0, 0, 0
    for file in files:
        try:
            require(file.is_file(), "not a regular file")  # a pipe might be waited for without end
            with file.open("rb") as stream:
                confirmation = confirm(stream.read(LIMITS["bytes"] + 1))
            steps, trusted = steps + confirmation.steps, trusted + len(confirmation.trusted)
            _say(f"CONFIRMED {one_line(str(file))}\n{confirmation}\n", sys.stdout)
        except (Rejected, OSError) as error:
            rejected += 1
            _say(f"REJECTED {one_line(str(file))}\n  {error}\n", sys.stdout)
    summary = f"Confirmed: {len(files) - rejected} of {len(files)}. Rejected: {rejected}. Steps: {steps:,}."
    _say(f"{summary} Taken on trust: {trusted}.", sys.stdout)
    return int(rejected > 0)
