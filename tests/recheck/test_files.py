"""Where a certificate may be written."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mkc_symbolic import InputError
from mkc_symbolic.files import write_certificate
from tests.recheck.builder import algebra, text

TEXT = text(algebra("1 == 1"))


def test_only_a_certificate_is_replaced(tmp_path):
    (path := tmp_path / "proof.json").write_text(json.dumps(json.loads(TEXT), indent=4))
    assert write_certificate(TEXT, path).read_text().strip() == TEXT
    path.write_text(mine := '{"accepts": ["mkc-certificate"], "notes": "mine"}')
    with pytest.raises(InputError, match="not ours"):
        write_certificate(TEXT, path)
    assert path.read_text() == mine


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
@pytest.mark.parametrize("overwrite", [True, False])
def test_a_pipe_is_neither_read_nor_replaced(tmp_path, overwrite):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        write_certificate(TEXT, pipe, overwrite)
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", ["folder/", "a\0b", "x" * 300], ids=["slash", "null", "long"])
def test_an_unfit_path_is_an_input_error(tmp_path, name):
    with pytest.raises(InputError):
        write_certificate(TEXT, f"{tmp_path}/{name}")
    assert not any(tmp_path.iterdir())


def test_threads_may_write_one_file(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        (path,) = set(pool.map(lambda _: write_certificate(TEXT, tmp_path / "new" / "proof.json"), range(40)))
    assert list(path.parent.iterdir()) == [path] and path.read_text().strip() == TEXT
