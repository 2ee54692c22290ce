"""Lists each claim of ``proofs/`` as a pytest item of its own, under its id."""

from importlib import import_module

import pytest

from mkc_symbolic import proofs
from mkc_symbolic.bounded import in_place
from mkc_symbolic.report.parallel import cores


class ClaimItem(pytest.Item):
    def __init__(self, *, claim, source, **keywords):
        super().__init__(**keywords)
        self.claim, self.source = claim, source

    def runtest(self):
        with in_place():
            outcome = self.claim.verify()
        if not outcome.ok:
            failures = [f"{one.kind}, {one.label}: {one.detail}" for one in outcome.evidence if not one.passed]
            failures += outcome.objections
            summary = f"expected {outcome.expected}, got {outcome.status}"
            pytest.fail("\n".join([summary, *(failures or [outcome.reason])]), pytrace=False)
        if self.source != "extension" and outcome.rechecked and outcome.rechecked.trusted:
            pytest.fail(f"no step of the {self.source} may be taken on trust, but {outcome.rechecked}", pytrace=False)

    def reportinfo(self):
        return self.path, None, f"{self.name}: {self.claim.title}"


class SectionFile(pytest.File):
    def collect(self):
        section = getattr(import_module(f"{proofs.__name__}.{self.path.stem}"), "section", None)
        for id, claim in section.claims.items() if section else ():
            yield ClaimItem.from_parent(self, name=id, claim=claim, source=section.source)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return cores()


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.samefile(proofs.__path__[0]):
        return SectionFile.from_parent(parent, path=module_path)
    return None
