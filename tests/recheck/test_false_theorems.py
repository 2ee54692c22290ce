"""Five false theorems that the first release's kernel derived, each with the very steps that it took."""

import json
from pathlib import Path

import pytest

from mkc_symbolic.recheck import Rejected, confirm
from tests.recheck.mutations import cut_at

FALSE = sorted((Path(__file__).parent / "false").glob("*.json"))


def test_all_five_are_there():
    assert len(FALSE) == 5


@pytest.mark.parametrize("path", FALSE, ids=lambda path: path.stem)
def test_it_is_rejected_where_sympy_rebuilt_a_term(path):
    with pytest.raises(Rejected, match=r"^step \d+ \(instantiate\)") as rejection:
        confirm(path.read_bytes())
    whole, place = json.loads(path.read_bytes()), int(str(rejection.value).split()[1])
    sound_part = cut_at(whole, whole["steps"][place]["arguments"]["theorem"]["step"])
    assert confirm(json.dumps(sound_part)).steps
