"""Check that a wheel holds the files of the checkout, and no others: python .ci/contents.py WHEEL."""

import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

expected = {
    f"{place}/{path.relative_to(ROOT / folder).as_posix()}"
    for folder, place in (("mkc_symbolic", "mkc_symbolic"), ("proofs", "mkc_symbolic/_proofs"))
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
}
held = {name for name in zipfile.ZipFile(sys.argv[1]).namelist() if ".dist-info/" not in name}
if held != expected:
    sys.exit(f"The wheel lacks {sorted(expected - held)}, and has the strays {sorted(held - expected)}.")
print(f"The wheel holds the {len(held)} files of the package and the proofs.")
