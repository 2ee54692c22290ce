"""The caller's handle on one worker process."""

import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

from ..errors import Inconclusive, MkcError, TimeLimit
from ..limits import MAX_MEMORY, POLL_SECONDS, WORKER_START_SECONDS
from . import wire
from .progress import tell

_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    f"from {__package__}.worker import serve; serve()"
)
_HOME = os.path.abspath(os.path.join(__file__, "..", "..", ".."))


def _search_path() -> list[str]:
    folders = []
    for entry in sys.path:
        if isinstance(entry, str):
            with suppress(OSError):  # a relative entry leads nowhere once the working folder is gone
                folders.append(os.path.abspath(entry))
    return [*folders, _HOME]


class Worker:
    def __init__(self) -> None:
        try:
            self.process: Any = subprocess.Popen(
                [sys.executable, "-P", "-c", _PROGRAM, *_search_path()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,  # a buffer's lock could be held at a fork
                env={"PYTHONHASHSEED": "0", **os.environ},  # searches take the same course in every run
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except OSError as error:
            raise MkcError(f"cannot start a worker process with {sys.executable}: {error}") from error
        self.replies: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self.greeted = False
        threading.Thread(target=self._listen, name="mkc worker", daemon=True).start()

    def call(self, request: bytes, seconds: float) -> bytes:
        if not self.greeted:
            self._await(WORKER_START_SECONDS)
            self.greeted = True
        path = os.fsencode("\0".join(_search_path()))
        with suppress(OSError):  # a worker that has ended is reported below
            wire.write(self.process.stdin, path)
            wire.write(self.process.stdin, request)
        self._await(WORKER_START_SECONDS)
        return self._await(seconds)

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    @property
    def memory(self) -> int:
        """The bytes that it holds."""
        try:
            process = psutil.Process(self.process.pid)
            # On Windows a virtual environment's python.exe only launches the real one.
            family = [process, *process.children()] if sys.platform == "win32" else [process]
            return sum(member.memory_info().rss for member in family)
        except psutil.Error:
            return 0

    def kill(self) -> None:
        self.process.kill()
        self.process.stdin.close()
        self.process.wait()

    def disown(self) -> None:
        """In a forked child: let go of the pipes, which would otherwise keep the parent's worker alive."""
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.returncode = 0

    def _listen(self) -> None:
        with suppress(EOFError, OSError, ValueError), self.process.stdout as stream:
            while not (line := stream.readline()).endswith(wire.GREETING):  # start-up hooks may print
                if not line:
                    raise EOFError
            self.replies.put(b"")
            while True:
                self.replies.put(wire.read(stream))
        self.replies.put(None)

    def _await(self, seconds: float) -> bytes:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            try:
                reply = self.replies.get(timeout=min(left, POLL_SECONDS))
            except queue.Empty:
                tell(None)
            else:
                if reply is None:
                    raise Inconclusive(f"the worker process ended unexpectedly, with exit status {self.process.wait()}")
                if not reply.startswith(wire.HEADWAY):
                    return reply
                tell(pickle.loads(reply.removeprefix(wire.HEADWAY)))
            if self.memory > MAX_MEMORY:
                raise Inconclusive(f"memory ran out: the limit for one call is {MAX_MEMORY / 2**30:g} GiB")
        raise TimeLimit(f"time ran out after {seconds:g} s; a larger timeout= allows more")
