import math
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import mpmath
import psutil
import pytest
import sympy as sp

from mkc_symbolic.bounded import attempt, calls, in_place, process, run, seconds_left
from mkc_symbolic.errors import Inconclusive, InputError, MkcError, TimeLimit
from mkc_symbolic.terms import Between, ForAll, Int, Positive

x = sp.Symbol("x", real=True)
posix = pytest.mark.skipif(os.name != "posix", reason="uses POSIX signals or fork")


def echo(value):
    return value


def spin():
    while True:
        try:
            sum(range(100))
        except Exception:
            continue


def has_ended(pid):
    try:
        worker = psutil.Process(pid)
        for _ in range(600):
            if worker.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        return True
    return False


def script(tmp_path, source):
    path = tmp_path / "script.py"
    listen = "signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job starts deaf to it
    path.write_text(f"import os, signal, time\nfrom mkc_symbolic.bounded import run\n{listen}\n{source}")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    return subprocess.Popen([sys.executable, "-u", path], stdout=subprocess.PIPE, text=True, env=environment)


def test_the_worker_is_another_process_and_is_reused():
    assert run(os.getpid) == run(os.getpid) == run(lambda: run(os.getpid)) != os.getpid()
    with in_place():
        assert run(os.getpid) == os.getpid()


@pytest.mark.parametrize(
    "expr",
    [
        sp.Add(x, -x, evaluate=False),
        sp.Mul(0, sp.log(0, evaluate=False), evaluate=False),
        sp.Eq(sp.Integral(1 / x, (x, 0, 1)), sp.Integral(1 / x, (x, 0, 1)), evaluate=False),
        sp.Pow(10, 10**10, evaluate=False),
        sp.Piecewise((x, (x > 0) & (x < 1) | sp.Eq(x, 3)), (sp.Max(x, 2), True)),
        sp.Function("f", positive=True)(sp.Dummy("d", integer=True)).diff(x) + sp.Function("g")(x).diff(x),
        sp.Sum(sp.IndexedBase("a", real=True)[sp.Symbol("i")], (sp.Symbol("i"), 1, 3)),
        sp.Function("f", positive=True, supports=((x, sp.Reals),))(sp.Dummy("d", integer=True)),
        ForAll(x, Between(0, 1), Positive(Int(x, x, Between(0, x)))),
        sp.FiniteSet(1, x),
    ],
    ids=lambda expr: type(expr).__name__,
)
def test_expressions_travel_unchanged(expr):
    copy = run(echo, expr)
    assert copy == expr
    assert hash(copy) == hash(expr)
    assert copy.args == expr.args
    assert copy.is_commutative == expr.is_commutative


def test_a_number_keeps_its_digits_whatever_the_precision_on_either_side():
    with mpmath.workdps(60):
        real, complex = mpmath.sqrt(2), mpmath.mpc(1, 2) / 3
    assert run(echo, (real, complex)) == (real, complex) != (+real, +complex)


def test_a_users_classes_travel_and_are_left_untouched():
    class Double(sp.Function):
        def fdiff(self, argindex=1):
            return sp.Integer(2)

    method = Double.fdiff
    assert run(lambda f: (f.diff(x), f), Double(x)) == (2, Double(x))
    assert Double.fdiff is method


def test_prints_warnings_and_errors_come_back(capsys):
    def noisy():
        print("hello")
        os.write(1, b"raw bytes")
        warnings.warn("careful", RuntimeWarning, stacklevel=1)
        raise KeyError("missing")

    with pytest.warns(RuntimeWarning, match="careful"), pytest.raises(KeyError, match="missing"):
        run(noisy)
    assert capsys.readouterr().out == "hello\n"


def test_what_cannot_be_copied_is_reported():
    class Odd(Exception):
        def __init__(self, first, second):
            super().__init__(first + second)

    def fail():
        raise Odd("a", "b")

    with pytest.raises(InputError, match="cannot be copied"):
        run(echo, threading.Lock())
    with pytest.raises(MkcError, match="cannot leave"):
        run(lambda: threading.Lock())
    with pytest.raises(MkcError, match="Odd: ab"):
        run(fail)


def test_a_timeout_ends_the_worker_and_start_up_is_not_counted():
    pid = run(os.getpid)
    with pytest.raises(TimeLimit, match="timeout="):
        run(pow, 10, 10**10, timeout=0.1)
    assert has_ended(pid)
    assert 0 < run(seconds_left, timeout=0.3) <= 0.3


@pytest.mark.parametrize("timeout", [0, -1, math.nan, "5", True, [1], x, 1j])
def test_a_bad_timeout_is_refused(timeout):
    with pytest.raises(InputError, match="timeout"):
        run(echo, 1, timeout=timeout)


def test_recursion_memory_and_crashes_are_inconclusive(monkeypatch):
    def recurse():
        return recurse()

    with pytest.raises(Inconclusive, match="too deeply"):
        run(recurse)
    with pytest.raises(Inconclusive, match="exit status 3"):
        run(os._exit, 3)
    assert run(echo, 1, timeout=math.inf) == 1
    monkeypatch.setattr(process, "MAX_MEMORY", 200 * 2**20)
    with pytest.raises(Inconclusive, match="memory"):
        run(lambda: (b"x" * (300 * 2**20), time.sleep(20))[1])


def test_a_worker_that_stays_large_is_replaced(monkeypatch):
    pid = run(os.getpid)
    monkeypatch.setattr(calls, "MAX_IDLE_MEMORY", 1)
    assert run(os.getpid) == pid != run(os.getpid)
    assert has_ended(pid)


@posix
def test_a_working_folder_that_is_gone_does_no_harm(tmp_path):
    (folder := tmp_path / "gone").mkdir()
    source = f"import sys\nsys.path.append('')\nos.chdir({str(folder)!r})\nos.rmdir(os.getcwd())\nprint(run(abs, -2))"
    with script(tmp_path, source) as parent:
        assert parent.stdout.read() == "2\n"


def test_threads_get_their_own_answers():
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda n: run(pow, n, 2), range(20))) == [n * n for n in range(20)]


@posix
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_worker_ends_with_a_script_that_has_no_main_guard(tmp_path, name):
    with script(tmp_path, "print(run(os.getpid))\nrun(time.sleep, 100, timeout=200)") as parent:
        pid = int(parent.stdout.readline())
        time.sleep(0.2)
        parent.send_signal(getattr(signal, name))
    assert has_ended(pid)


@posix
def test_a_forked_child_gets_its_own_worker(tmp_path):
    source = "print(run(os.getpid))\nif os.fork():\n    os.wait()\nprint(run(os.getpid))"
    with script(tmp_path, source) as parent:
        before, child, after = parent.stdout.read().split()
    assert before == after != child


def test_an_attempt_gives_up_and_attempts_nest():
    def fall_back():
        try:
            return attempt(spin, seconds=0.02)
        except TimeLimit:
            return "next idea"

    assert attempt(fall_back, seconds=20) == "next idea"
    with pytest.raises(TimeLimit, match=r"0\.02 s"):
        attempt(lambda: attempt(spin, seconds=20), seconds=0.02)


def test_an_attempt_ends_though_its_first_interruptions_are_swallowed():
    """Python drops an exception that arrives in a finaliser or a callback of the garbage collector."""
    swallowed = []

    def stubborn():
        while len(swallowed) < 3:
            try:
                spin()
            except BaseException as interruption:
                swallowed.append(interruption)
        spin()

    with pytest.raises(TimeLimit):
        attempt(stubborn, seconds=0.02)
    assert swallowed
