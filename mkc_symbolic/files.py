"""Writing a file for a user: whole or not at all, and never over work of theirs."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from uuid import uuid4

from .errors import InputError

CERTIFICATE_FORMAT = "mkc-certificate"
PROOF_FILES = "proof_*.py"  # how a user's are named


def write_file(
    text: str, path: str | os.PathLike[str], example: str, is_ours: Callable[[Path], bool], overwrite: bool | None
) -> Path:
    """``example`` is a fit name for such a file. Without ``overwrite``, only a file that ``is_ours`` is replaced.

    ``overwrite`` is None where the caller has no such option to offer.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"the path must be a string or a Path, such as {example!r}, not {type(path).__name__}")
    try:
        target = Path(path).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:  # an unknown ~user, a loop of links, a null character
        raise InputError(f"cannot write {os.fspath(path)!r}: {error}") from None
    try:
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            raise InputError(f"{path} is a directory: name a file, such as {Path(path) / example}")
        if target.exists() and not target.is_file():  # a pipe would be waited for, and a device replaced
            raise InputError(f"{path} is not a regular file: choose another path")
        if target.exists() and not (overwrite or is_ours(target)):
            option = "" if overwrite is None else ", or pass overwrite=True"
            raise InputError(f"{path} holds work that is not ours to replace: choose another path{option}")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{uuid4().hex}.tmp")  # threads may write at once, and the name may be long already
        try:
            draft.write_text(text + "\n", encoding="utf-8", newline="\n")
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return target


def _is_certificate_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(64)
    return not start or bool(re.match(rf'\s*{{\s*"format"\s*:\s*"{CERTIFICATE_FORMAT}"'.encode(), start))


def write_certificate(text: str, path: str | os.PathLike[str], overwrite: bool | None = None) -> Path:
    return write_file(text, path, "certificate.json", _is_certificate_or_empty, overwrite)
