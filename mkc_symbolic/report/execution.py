"""Running a notebook in a real kernel."""

import os
import re
import shutil
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

from nbformat import NotebookNode

from ..errors import MkcError
from ..limits import CLAIM_TIMEOUT
from .scripts import TUTORIALS, scripts

DATA = Path(__file__).with_name("tutorials") / "data"
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NEEDED = ("nbclient", "ipykernel", "matplotlib", "pandas")


def require_extra() -> None:
    if missing := [name for name in _NEEDED if not find_spec(name)]:
        raise MkcError(
            f"running the notebooks needs the 'notebooks' extra, of which this is missing: {', '.join(missing)}. "
            'In a checkout, install it with: pip install ".[notebooks]"'
        )


def lacking_torch() -> dict[str, str]:
    """The tutorials that cannot run without the torch extra, each with a sentence that says so."""
    texts = {} if find_spec("torch") else {name: path.read_text("utf-8") for name, path in scripts(TUTORIALS).items()}
    return {
        name: f"{name} needs the 'torch' extra. In a checkout, install it with: pip install \".[torch]\""
        for name, text in texts.items()
        if "import torch" in text.splitlines()
    }


def executed(notebook: NotebookNode, name: str, home: Path | None = None) -> NotebookNode:
    """With its outputs, from this interpreter, in ``home`` or an empty folder. It raises if a cell or check fails."""
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbclient.exceptions import CellExecutionError

    if not any(cell.cell_type == "code" for cell in notebook.cells):
        return notebook
    language = dict(notebook.metadata.language_info)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        shutil.copytree(DATA, Path(folder, "data"))
        manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
        client = NotebookClient(
            notebook, manager, timeout=int(CLAIM_TIMEOUT), record_timing=False, coalesce_streams=True
        )
        environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
        environment |= {"PYTHONHASHSEED": "0", "IPYTHONDIR": folder}
        try:
            client.execute(cwd=str(home or folder), env=environment, stderr=subprocess.DEVNULL, cleanup_kc=True)
        except (CellExecutionError, RuntimeError, TimeoutError) as error:
            raise MkcError(f"{name} failed to run. {_COLOUR.sub('', str(error))}") from None
    notebook.metadata.language_info = language
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        # A progress bar leaves an empty output, and whether one shows depends on the machine's speed.
        cell.outputs = [output for output in cell.outputs if output.get("data") != {"text/plain": ""}]
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        if (shown := output.get("data", {}).get("text/plain", "")).startswith("✗"):
            raise MkcError(f"a check in {name} failed: {shown}")
    return notebook
