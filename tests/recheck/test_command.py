"""The command, and that the checker stands alone."""

import ast
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mkc_symbolic import recheck
from tests.recheck.builder import algebra, text
from tests.recheck.examples import RIGHT, TRUSTED

SOURCES = sorted(Path(recheck.__file__).parent.glob("*.py"))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "certificates").mkdir()
    for place, last in enumerate([*RIGHT, *TRUSTED]):
        (folder / f"{place}.json").write_text(text(last, "Théorème"), encoding="utf-8")
    return folder


@pytest.fixture
def alone(tmp_path, folder):
    shutil.copytree(SOURCES[0].parent, tmp_path / "recheck", ignore=shutil.ignore_patterns("__pycache__"))
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    command = [sys.executable, "-S", "-O", "-m", "recheck", str(folder)]
    options = {"cwd": tmp_path, "env": environment | {"PYTHONIOENCODING": "ascii"}, "stderr": subprocess.PIPE}
    return lambda stdout: subprocess.run(command, stdout=stdout, timeout=300, **options)


def test_all_hold(folder, capsys):
    assert recheck.main([str(folder)]) == 0
    last, count = capsys.readouterr().out.splitlines()[-1], len(RIGHT + TRUSTED)
    assert last.startswith(f"Confirmed: {count} of {count}. Rejected: 0.") and last.endswith(f"trust: {len(TRUSTED)}.")


def test_it_goes_on_after_a_rejected_file(tmp_path, capsys):
    (tmp_path / "a.json").write_text(text(algebra("0 == 1")))
    (tmp_path / "b.json").write_bytes(b"\xff{")
    (tmp_path / "c.json").mkdir()
    (tmp_path / "d.json").write_text(text(algebra("1 == 1")))
    assert recheck.main([str(tmp_path)]) == 1
    out = capsys.readouterr().out
    assert "step 0 (algebra): " in out and "then 1 = 1" in out and "Confirmed: 1 of 4. Rejected: 3." in out
    assert recheck.main([str(tmp_path / "d.json")]) == 0


def test_a_wrong_call(tmp_path, folder, capsys):
    for arguments in [], [tmp_path], [folder, tmp_path / "absent.json"], [""], ["a\0b"], ["--help"]:
        assert recheck.main(list(map(str, arguments))) == 2
        out, err = capsys.readouterr()
        assert not out and "usage: recheck PATH" in err


def test_a_copy_runs_by_itself_on_an_ascii_terminal(alone):
    done = alone(subprocess.PIPE)
    assert (done.returncode, done.stderr) == (0, b"") and r"\int_X f(x) dx" in done.stdout.decode("ascii")


def test_a_closed_pipe_leaves_the_status(alone, folder):
    for status in 0, 1:
        reading, writing = os.pipe()
        os.close(reading)
        done = alone(writing)
        os.close(writing)
        assert (done.returncode, done.stderr) == (status, b"")
        (folder / "z.json").write_text("{}")


def test_it_is_small_and_uses_only_the_standard_library():
    sources = [path.read_text(encoding="utf-8") for path in SOURCES]
    assert sum(source.count("\n") for source in sources) <= 2000
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        assert not isinstance(node, ast.Assert) and getattr(node, "id", "") not in ("eval", "exec", "__import__")
        if isinstance(node, ast.Import):
            assert {alias.name for alias in node.names} <= sys.stdlib_module_names
        if isinstance(node, ast.ImportFrom):
            assert node.level == 1 or (node.level == 0 and node.module.split(".")[0] in sys.stdlib_module_names)
