"""Word of progress reaches the caller, and is drawn only for someone who watches."""

import io
import pickle

import pytest

from mkc_symbolic.bounded import Postponed, progress_bar, report, run
from mkc_symbolic.bounded.progress import listening


class Terminal(io.StringIO):
    def isatty(self):
        return True


def halfway():
    report("counting", 0.5)
    return 42


def test_a_worker_reports_before_it_answers():
    heard = []
    with listening(heard.append):
        assert run(halfway) == 42
    assert [one for one in heard if one] == [("counting", 0.5)] and run(halfway) == 42


@pytest.mark.parametrize(
    ("stream", "delay", "is_drawn"), [(Terminal, 0, True), (Terminal, 1e6, False), (io.StringIO, 0, False)]
)
def test_a_bar_shows_late_and_is_erased(monkeypatch, stream, delay, is_drawn):
    monkeypatch.setattr("mkc_symbolic.bounded.progress.PROGRESS_AFTER_SECONDS", delay)
    monkeypatch.setattr("sys.stderr", screen := stream())
    with progress_bar("Working"):
        halfway()
    if not is_drawn:
        assert not screen.getvalue()
        return
    _, line, blank, rest = screen.getvalue().split("\r")
    assert all(word in line for word in ("Working", "50%", "counting")) and (blank, rest) == (" " * len(line), "")


def test_a_notebook_keeps_nothing_of_a_bar():
    nbformat, nbclient = map(pytest.importorskip, ("nbformat", "nbclient"))
    code = """
from mkc_symbolic.bounded import progress
progress.PROGRESS_AFTER_SECONDS = progress.PROGRESS_SECONDS = 0
with progress.progress_bar("Working"):
    for share in (0, 0.5, 1):
        progress.report("counting", share)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.NotebookClient(notebook).execute()
    assert [output.get("data") for output in notebook.cells[0].outputs] == [{"text/plain": ""}]


def test_a_postponed_call_keeps_its_arguments():
    numbers = [1, 2]
    later = Postponed(lambda some: sum(some), numbers)
    numbers.append(3)
    assert later() == pickle.loads(pickle.dumps(later))() == 3
