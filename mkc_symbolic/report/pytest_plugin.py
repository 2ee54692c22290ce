"""Lists each claim of a file proof_*.py as a pytest item, under its id. pytest loads this wherever it is installed."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from ..files import PROOF_FILES
from .selection import Entry, Files, Outline, outline

if TYPE_CHECKING:
    from .verification import Record

_NOTES = pytest.StashKey[list[str]]()
_OF_OURS = rb"mkc_symbolic|\.claim\(|\.refute\("
_TESTS = rb"(?m)^((async )?def test|class Test)"


class ClaimItem(pytest.Item):
    def __init__(self, *, entry: Entry, files: Files, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.entry, self.files = entry, files

    def record(self) -> "Record":
        from .verification import record

        return record(self.entry, self.files)

    def runtest(self) -> None:
        if not (record := self.record())["ok"]:
            summary = f"expected {record['expected']}, got {record['status']}: {record['reason']}"
            failures = [f"{one['label']}: {one['detail']}" for one in record["evidence"] if not one["passed"]]
            pytest.fail("\n".join([summary, *failures[1:]]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.name}: {self.entry.title}"


class ProofFile(pytest.File):
    item = ClaimItem

    def outline(self) -> Outline:
        from ..bounded import run
        from ..limits import CLAIM_TIMEOUT

        return run(outline, (self.path.resolve(),), timeout=CLAIM_TIMEOUT)

    def collect(self) -> Iterator[ClaimItem]:
        found = self.outline()
        if found.faults:
            raise self.CollectError("\n".join(found.faults))
        self.config.stash.setdefault(_NOTES, []).extend(found.notes)
        for entry in found.entries:
            if (files := found.files[entry.id]) in (None, (self.path.resolve(),)):  # else another file lists it
                yield self.item.from_parent(self, name=entry.id, entry=entry, files=files)


def _holds(path: Path, pattern: bytes) -> bool:
    try:
        return bool(re.search(pattern, path.read_bytes()))
    except OSError:
        return False


def _is_proof_file(path: Path) -> bool:
    """In a folder that has nothing to do with us, a script such as proof_of_concept.py must not be run."""
    return path.match(PROOF_FILES) and any(_holds(one, _OF_OURS) for one in (path, *path.parent.glob(PROOF_FILES)))


@pytest.hookimpl(hookwrapper=True)  # the older form, which every pytest that a user may have knows
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Iterator[None]:
    outcome: Any = yield
    if _is_proof_file(file_path):
        # pytest's own collector takes any file that is named to it, and would report a fault in the file a second time.
        others = [one for one in outcome.get_result() if type(one) is not pytest.Module]
        tests = [pytest.Module.from_parent(parent, path=file_path)] if _holds(file_path, _TESTS) else []
        outcome.force_result([ProofFile.from_parent(parent, path=file_path), *tests, *others])


def pytest_report_collectionfinish(config: pytest.Config) -> list[str]:
    return list(dict.fromkeys(config.stash.get(_NOTES, [])))
