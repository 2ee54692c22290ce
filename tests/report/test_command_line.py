"""``mkc``, as a user calls it."""

import json
import subprocess
import sys

import pytest


def mkc(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "mkc_symbolic", *arguments],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
        timeout=600,
        check=False,
    )


def test_a_table_that_is_piped_is_plain():
    done = mkc("verify", "lemma1.strict", "type3")
    assert done.returncode == 0
    assert "\x1b" not in done.stdout + done.stderr
    verdicts = dict(line.split()[:2] for line in done.stdout.splitlines() if line.startswith("  "))
    assert verdicts == {"lemma1.strict.as_printed": "refuted", "lemma1.strict": "proved", "type3.zero_iff": "proved"}


def test_json():
    (record,) = json.loads(mkc("verify", "lemma4.identity", "--json").stdout)
    assert {"id": "lemma4.identity", "status": "proved"}.items() <= record.items()
    assert {one["kind"] for one in record["evidence"]} == {"general", "exact", "numeric"}
    assert record["hypotheses"]
    assert record["seconds"] > 0


def test_show():
    done = mkc("show", "lemma1.nonnegative")
    assert done.returncode == 0
    assert all(part in done.stdout for part in ("Hypotheses", "Statement", "the chain rule", "Evidence"))


@pytest.mark.parametrize("command", ["verify", "show"])
def test_an_unknown_id_gets_the_nearest(command):
    done = mkc(command, "lemma1.identiy")
    assert done.returncode == 2
    assert "lemma1.identity" in done.stderr


def test_a_claim_that_fails_is_shown_and_sets_the_exit_status(monkeypatch, capsys, here):
    from mkc_symbolic.report import cli, verification

    def broken(id, files):
        raise ZeroDivisionError("a fault")

    monkeypatch.setattr(verification, "_findings", broken)
    assert cli.main(["verify", "type3"]) == 1
    assert "FAILED" in capsys.readouterr().out


def test_notebooks_are_checked_and_an_edit_is_never_lost(tmp_path):
    path = tmp_path / "notebooks" / "type3.ipynb"
    assert "is missing" in mkc("notebooks", "type3", "--check", cwd=tmp_path).stdout
    assert mkc("notebooks", "type3", cwd=tmp_path).returncode == 0
    first = path.read_text(encoding="utf-8")
    path.write_text(edited := first.replace("One operator may be blind", "My note"), encoding="utf-8")
    assert mkc("notebooks", "type3", "--check", cwd=tmp_path).returncode == 1
    assert "--force" in mkc("notebooks", "type3", cwd=tmp_path).stderr
    assert path.read_text(encoding="utf-8") == edited
    assert mkc("notebooks", "type3", "--force", cwd=tmp_path).returncode == 0
    assert path.read_text(encoding="utf-8") == first


def test_a_missing_extra_is_named(monkeypatch):
    from mkc_symbolic import MkcError
    from mkc_symbolic.report import execution

    monkeypatch.setattr(execution, "find_spec", lambda name: name != "matplotlib")
    with pytest.raises(MkcError, match=r"'notebooks' extra.*matplotlib"):
        execution.require_extra()


def test_without_torch_only_its_tutorial_is_left_out(monkeypatch, tmp_path, capsys):
    from mkc_symbolic import MkcError
    from mkc_symbolic.report import execution, notebooks

    monkeypatch.setattr(execution, "find_spec", lambda name: name != "torch")
    missing = "\n".join(notebooks.check(tmp_path, [], 1))
    assert "sparse_graph" in missing and "neural_energy" not in missing
    assert "neural_energy needs the 'torch' extra" in capsys.readouterr().err
    with pytest.raises(MkcError, match="'torch' extra"):
        notebooks.rebuild(tmp_path, ["neural_energy"], False, 1)


def test_certificates_are_written_and_rechecked(tmp_path):
    folder = tmp_path / "new" / "proofs"
    done = mkc("verify", "lemma3.identity", "lemma3.strict.as_printed", "--json", "--certificates", str(folder))
    proved, refuted = json.loads(done.stdout)
    assert proved["rechecked"]["steps"] > 50 and proved["rechecked"]["on_trust"] == 0 and refuted["rechecked"] is None
    assert [path.name for path in folder.iterdir()] == ["lemma3.identity.json"]
    done = mkc("recheck", str(folder))
    assert done.returncode == 0 and "if ∫_X p(x) dx = 1" in done.stdout
    (folder / "broken.json").write_text("{")
    assert mkc("recheck", str(folder)).returncode == 1
    assert [mkc("recheck", *paths).returncode for paths in ((), (str(tmp_path / "absent"),))] == [2, 2]


def test_certificates_replace_no_file_of_the_user(tmp_path):
    (mine := tmp_path / "type3.zero_iff.json").write_text("my notes")
    for folder in mine, tmp_path:
        done = mkc("verify", "type3", "--certificates", str(folder))
        assert done.returncode == 2 and "overwrite" not in done.stderr
    assert mine.read_text() == "my notes"


def test_the_table_names_a_caution_and_a_part_that_is_only_checked():
    from mkc_symbolic.report import terminal

    caution, proved = json.loads(mkc("verify", "cd.strict.as_printed", "cd.gradient", "--json").stdout)
    lines = terminal.table([caution, proved | {"only_checked": "the converse"}], 0, 200)
    text = "\n".join("".join(piece for piece, _ in line) for line in lines)
    assert all(part in text for part in ("not an error", "1 proved, 1 caution", "small cases: the converse"))
