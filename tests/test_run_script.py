"""``run.py`` sets up its environment once, and again if the environment's Python is gone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import run


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """A real environment, in which each call of pip is only recorded."""
    calls, step = [], run.step
    monkeypatch.setattr(run, "VENV", tmp_path)
    monkeypatch.setattr(run, "PYTHON", str(tmp_path / Path(run.PYTHON).relative_to(Path(run.PYTHON).parents[1])))
    monkeypatch.setattr(run, "step", lambda *c: calls.append(c) if "install" in c else step(*c, "--without-pip"))
    return calls


def dangling(python):
    python.symlink_to(python.with_name("uninstalled"))


def broken(python):
    python.write_text("#!/bin/sh\nexit 103\n")
    python.chmod(0o755)


def upgraded(python):
    python.symlink_to(sys.executable)
    (folder,) = python.parents[1].glob("lib/python*")
    folder.rename(folder.with_name("python3.0"))


@pytest.mark.skipif(os.name != "posix", reason="breaks the environment as POSIX lays it out")
@pytest.mark.parametrize("damage", [dangling, broken, upgraded, lambda python: None])
def test_it_recovers_when_the_python_is_gone(installs, damage):
    for extra in "", "[test]", "", "[test]":
        run.set_up(extra)
    assert len(installs) == 2
    (notes := run.VENV / "notes.txt").write_text("mine")
    Path(run.PYTHON).unlink()
    damage(Path(run.PYTHON))
    for extra in "", "[test]", "", "[test]":
        run.set_up(extra)
    assert len(installs) == 4
    assert subprocess.check_output([run.PYTHON, "-c", "import sys; print(sys.prefix)"], text=True) == f"{run.VENV}\n"
    assert notes.read_text() == "mine"
