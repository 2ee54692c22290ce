"""The time and memory of checking the claims, against ``import sympy``: python -m benchmarks.verify."""

from mkc_symbolic.report import catalogue

from .measure import python_seconds, report, sympy_import_seconds, watched

GENERAL = """
from mkc_symbolic.report import catalogue
for section in catalogue.sections().values():
    for claim in section.claims.values() if section.source in {sources} else ():
        for lemma in claim.lemmas:
            lemma.prove()
"""


def verify(*prefixes: str) -> tuple[float, int]:
    return watched("-m", "mkc_symbolic", "verify", *prefixes)


def main() -> None:
    unit = sympy_import_seconds()
    report("import mkc_symbolic", python_seconds("-c", "import mkc_symbolic", repeats=5), unit, 1.5)
    for what, sources in (("the paper's", ["paper"]), ("all", ["paper", "lecture", "extension"])):
        seconds = python_seconds("-c", GENERAL.format(sources=sources))
        report(f"{what} general proofs, in one process", seconds, unit, 25)
    paper = [id for section in catalogue.sections().values() if section.source == "paper" for id in section.claims]
    report(f"the paper's {len(paper)} claims", verify(*paper)[0], unit, 100)
    seconds, peak = verify()
    report(f"all {len(catalogue.claims())} claims", seconds, unit, 150)
    report("the largest process", peak / 2**20, 500, 1, "MiB")


if __name__ == "__main__":
    main()
