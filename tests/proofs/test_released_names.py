"""Notebooks that users have saved start with ``from mkc_symbolic.proofs.NAME import *``, so no such name may go."""

from pathlib import Path

import pytest

LINES = Path(__file__).with_name("released_names.txt").read_text(encoding="utf-8").splitlines()
RELEASED = dict(line.split(": ") for line in LINES)


@pytest.mark.parametrize("module", RELEASED)
def test_a_star_import_still_gives_every_released_name(module):
    namespace = {}
    exec(f"from mkc_symbolic.proofs.{module} import *", namespace)
    assert set(RELEASED[module].split()) - set(namespace) == set()
