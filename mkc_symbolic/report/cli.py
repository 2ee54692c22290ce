"""The ``mkc`` command."""

import argparse
import io
import json
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from shutil import get_terminal_size

from ..errors import InputError, MkcError

OK, FAILED, WRONG_CALL, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141


def _verify(arguments: argparse.Namespace) -> int:
    from . import catalogue, terminal, verification

    start, folder = time.perf_counter(), arguments.certificates
    if folder and folder.exists() and not folder.is_dir():
        raise InputError(f"--certificates takes a folder, and {folder} is a file")
    entries = catalogue.selected(verification.outline(1 if arguments.prefixes else arguments.jobs), arguments.prefixes)
    checking = verification.records(entries, min(arguments.jobs, len({entry.section for entry in entries})), folder)
    found = {
        one["id"]: one for one in terminal.with_progress(checking, len(entries), "Checking", lambda one: one["id"])
    }
    records = [found[entry.id] for entry in entries]
    if arguments.json:
        print(json.dumps(records, indent=2))
    else:
        terminal.print_table(records, time.perf_counter() - start)
    return OK if all(record["ok"] for record in records) else FAILED


def _recheck(arguments: argparse.Namespace) -> int:
    from ..recheck import main as recheck

    return recheck(arguments.paths)


def _show(arguments: argparse.Namespace) -> int:
    from ..bounded import run
    from ..limits import CLAIM_TIMEOUT
    from .pages import shown

    page, ok = run(shown, arguments.id, min(get_terminal_size((120, 0)).columns, 120), timeout=CLAIM_TIMEOUT)
    print(page)
    return OK if ok else FAILED


def _notebooks(arguments: argparse.Namespace) -> int:
    from .notebooks import check, rebuild

    if not arguments.check:
        print(rebuild(arguments.out, arguments.names, arguments.force, arguments.jobs))
        return OK
    stale = check(arguments.out, arguments.names, arguments.jobs)
    print("\n".join([*stale, "Rebuild them with `mkc notebooks`."]) if stale else "The notebooks are up to date.")
    return FAILED if stale else OK


def _count(typed: str) -> int:
    if not typed.isdecimal() or int(typed) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not {typed!r}")
    return int(typed)


def _parser() -> argparse.ArgumentParser:
    from .parallel import cores

    parser = argparse.ArgumentParser(prog="mkc", description="Minimum KL contraction (Lyu, NIPS 2011), checked.")
    commands = parser.add_subparsers(required=True, metavar="{verify,recheck,show,notebooks}")

    verify = commands.add_parser("verify", help="check the claims afresh")
    verify.add_argument("prefixes", nargs="*", metavar="PREFIX", help="only the claims whose id starts so")
    verify.add_argument("--json", action="store_true", help="print one array, with an object for each claim")
    verify.add_argument("--certificates", type=Path, metavar="DIR", help="also write each proof to DIR/ID.json")
    verify.set_defaults(command=_verify)

    recheck = commands.add_parser("recheck", help="confirm certificates with the second checker, and print them")
    recheck.add_argument("paths", nargs="+", metavar="PATH", help="a certificate, or a folder of them")
    recheck.set_defaults(command=_recheck)

    show = commands.add_parser("show", help="print one claim's statement, hypotheses, steps and evidence")
    show.add_argument("id", metavar="ID", help="such as lemma1.identity")
    show.set_defaults(command=_show)

    notebooks = commands.add_parser("notebooks", help="write and run the notebooks")
    notebooks.add_argument("names", nargs="*", metavar="NAME", help="only these notebooks, such as lemma1")
    notebooks.add_argument("--out", type=Path, default=Path("notebooks"), metavar="DIR", help="default: notebooks")
    mode = notebooks.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true", help="write nothing, and fail if those on disk are stale")
    mode.add_argument("--force", action="store_true", help="also replace files that were edited, or are not ours")
    notebooks.set_defaults(command=_notebooks)

    for command in (verify, notebooks):
        about = "processes at a time (default: one for each core, up to 16)"
        command.add_argument("-j", "--jobs", type=_count, default=min(cores(), 16), metavar="N", help=about)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace", encoding=None if stream.isatty() else "utf-8")
    try:
        arguments = _parser().parse_args(argv)
        status = arguments.command(arguments)
        sys.stdout.flush()
    except MkcError as error:
        print(f"mkc: {error}", file=sys.stderr)
        return WRONG_CALL if isinstance(error, InputError) else FAILED
    except KeyboardInterrupt:
        print("mkc: interrupted", file=sys.stderr)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit would fail too
        return PIPE_CLOSED
    return status
