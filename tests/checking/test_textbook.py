"""The claims of a first course get their verdicts, and the second checker confirms each proof."""

import pytest

import mkc_symbolic as mkc
from benchmarks.textbook_rows import ROWS
from mkc_symbolic.recheck import main as recheck


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_its_verdict(row, tmp_path):
    verdict = mkc.check(*row.arguments(), timeout=300)
    assert verdict.status == row.status
    if row.status != "refuted":
        assert verdict.unchecked == ()
        assert recheck([str(verdict.certificate(tmp_path / "claim.json"))]) == 0
