"""``check`` on each claim of ``textbook_rows``: python -m benchmarks.textbook"""

import subprocess
import sys

from .measure import report, sympy_import_seconds
from .textbook_rows import ROWS

# The time includes importing the code of `check`, and starting the worker if stating the claim has not.
FIRST_CALL = """
import time
import mkc_symbolic as mkc
from benchmarks.textbook_rows import ROWS
arguments, start = ROWS[{number}].arguments(), time.perf_counter()
print(mkc.check(*arguments).status, time.perf_counter() - start)
"""


def main() -> None:
    unit, times = sympy_import_seconds(), {}
    for number, row in enumerate(ROWS):
        status, spent = subprocess.check_output([sys.executable, "-c", FIRST_CALL.format(number=number)]).split()
        if status.decode() != row.status:
            sys.exit(f"{row.name} is {status.decode()}, and must be {row.status}")
        times[row.name] = float(spent)
        report(row.name, times[row.name], unit, 10)
    report("Refuting Pinsker with 2.01, against proving it with 2", times["Pinsker with 2.01"], times["Pinsker"], 1)


if __name__ == "__main__":
    main()
