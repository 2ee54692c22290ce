"""Lists each claim of ``proofs/`` as a pytest item of its own, as the package's plugin does for a user's files."""

from dataclasses import replace

import pytest

from mkc_symbolic import proofs
from mkc_symbolic.bounded import in_place
from mkc_symbolic.report.parallel import cores
from mkc_symbolic.report.pytest_plugin import ClaimItem, ProofFile
from mkc_symbolic.report.selection import outline


class OurClaim(ClaimItem):
    def record(self):
        with in_place():
            record = super().record()
        if not self.path.name.startswith("extension") and (record["rechecked"] or {}).get("on_trust"):
            pytest.fail("no step of the paper or the lecture may be taken on trust", pytrace=False)
        return record


class SectionFile(ProofFile):
    item = OurClaim

    def outline(self):
        from mkc_symbolic.claims.catalogue import built_in

        found, files = outline(), built_in().files
        return replace(found, entries=[one for one in found.entries if files[one.id].name == self.path.name])


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return cores()


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.samefile(proofs.__path__[0]):
        return SectionFile.from_parent(parent, path=module_path)
    return None
