"""Certificates are a stored format. The files in ``stored`` were written by a release, and are never rewritten."""

import json
from pathlib import Path

from mkc_symbolic.certificates.writer import VERSION
from mkc_symbolic.recheck import confirm

STORED = Path(__file__).parent / "stored"


def test_each_version_has_a_sample():
    assert {json.loads(path.read_bytes())["version"] for path in STORED.iterdir()} == set(range(1, VERSION + 1))


def test_version_1_with_a_general_proof():
    confirmed = confirm((STORED / "version1_chain_rule.json").read_bytes())
    assert confirmed.trusted == ()
    assert all(part in str(confirmed) for part in ("∫_Y T(y, x) dy = 1", "∫_X p(x) log(p(x)/q(x)) dx"))


def test_version_1_with_a_step_on_trust():
    confirmed = confirm((STORED / "version1_on_trust.json").read_bytes())
    assert [step.rule for step in confirmed.trusted] == ["defining"]
    assert "taken on trust" in str(confirmed) and "= 2/a^3" in str(confirmed)
