"""Work that is shared among threads."""

import threading

import pytest

from mkc_symbolic.report.parallel import completed


def test_a_failure_waits_for_the_work_under_way():
    started, finished = threading.Event(), []

    def work(item):
        if item == "fails":
            started.wait()
            raise ValueError(item)
        started.set()
        threading.Event().wait(0.2)
        finished.append(item)

    with pytest.raises(ValueError, match="fails"):
        list(completed(work, [["fails"], ["slow"]], 2))
    assert "slow" in finished
