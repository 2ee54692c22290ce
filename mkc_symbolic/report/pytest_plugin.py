"""Lists each claim of a file proof_*.py as a pytest item, under its id. pytest loads this wherever it is installed."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from .selection import Entry, Files, Outline, is_proof_file, outline

if TYPE_CHECKING:
    from .verification import Record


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
        for entry in found.entries:
            yield self.item.from_parent(self, name=entry.id, entry=entry, files=found.files[entry.id])


@pytest.hookimpl(hookwrapper=True)  # the older form, which every pytest that a user may have knows
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Iterator[None]:
    outcome: Any = yield  # type: ignore[func-returns-value]
    if is_proof_file(file_path):  # in place of pytest's own collector, which takes any file that is named to it
        outcome.force_result([ProofFile.from_parent(parent, path=file_path)])
