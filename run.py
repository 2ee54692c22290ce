"""Set up a virtual environment in .venv, if need be, and run one of the project's commands in it.

python run.py verify [PREFIX ...]     check the claims
python run.py show ID                 print one claim with its proof
python run.py test [PYTEST OPTIONS]   run the tests, on every core
python run.py notebooks               open the notebooks in JupyterLab
"""

import hashlib
import os
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = Path(os.environ.get("MKC_VENV") or ROOT / ".venv").resolve()
PYTHON = str(VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python"))
COMMANDS = {  # the extra that each needs, and what it runs
    "verify": ("", ["mkc_symbolic", "verify"]),
    "show": ("", ["mkc_symbolic", "show"]),
    "test": ("[test]", ["pytest", "--numprocesses=auto", "--dist=worksteal"]),
    "notebooks": ("[notebooks]", ["jupyterlab", "notebooks/index.ipynb"]),
}


def step(*command: str) -> None:
    if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"Set-up failed at: {' '.join(command)}")


def is_usable() -> bool:
    """Whether the environment's Python starts, and is still of the version that its packages were installed for."""
    test = "import os, sys, sysconfig; sys.exit(not os.path.isdir(sysconfig.get_path('purelib')))"
    try:
        return not subprocess.call([PYTHON, "-c", test], stderr=subprocess.DEVNULL)
    except OSError:
        return False


def create() -> None:
    """In an environment whose Python is gone, only the interpreter and our record of what is installed are replaced."""
    if (VENV / "pyvenv.cfg").exists():
        for stale in [*VENV.glob("installed-*"), *Path(PYTHON).parent.glob("python*")]:
            stale.unlink()
    # Without pip of its own, since Debian's Python can install none unless python3-venv is there.
    has_pip = not subprocess.call([sys.executable, "-c", "import ensurepip"], stderr=subprocess.DEVNULL)
    step(sys.executable, "-m", "venv", *([] if has_pip else ["--without-pip"]), str(VENV))


def set_up(extra: str) -> None:
    """Install once, and again only if pyproject.toml changes, the checkout moves or the Python is gone."""
    state = (ROOT / "pyproject.toml").read_bytes() + os.fsencode(ROOT)
    stamp = VENV / f"installed-{hashlib.sha256(state + extra.encode()).hexdigest()[:12]}"
    usable = is_usable()
    if usable and stamp.exists():
        return
    print(f"Setting up {VENV}. The first time, this takes a minute or two.", file=sys.stderr, flush=True)
    if not usable:
        create()
    own_pip = not subprocess.call([PYTHON, "-c", "import pip"], stderr=subprocess.DEVNULL)
    pip = [PYTHON, "-m", "pip"] if own_pip else [sys.executable, "-m", "pip", "--python", PYTHON]
    step(*pip, "install", "--quiet", "--disable-pip-version-check", "--editable", f".{extra}")
    stamp.touch()


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"mkc-symbolic needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    if not arguments or arguments[0] not in COMMANDS:
        print(__doc__)
        return 0 if arguments in (["-h"], ["--help"]) else 2
    extra, module = COMMANDS[arguments[0]]
    try:
        set_up(extra)
    except KeyboardInterrupt:
        return 130
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the command's to handle
    return subprocess.call([PYTHON, "-m", *module, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
