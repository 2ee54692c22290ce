"""Work shared among threads, each of which waits on a process of its own."""

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

from ..limits import POLL_SECONDS

Item = TypeVar("Item")
Value = TypeVar("Value")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def completed(
    function: Callable[[Item], Value], groups: Iterable[Iterable[Item]], threads: int
) -> Iterator[tuple[Item, Value]]:
    """Each item with its result, as it is ready. A thread keeps to one group, since its items share their work.

    The threads are daemons, unlike those of concurrent.futures, so that Ctrl-C need not wait for them.
    """
    queues = [deque(group) for group in groups]
    total, waiting = sum(map(len, queues)), deque(queues)
    results: queue.SimpleQueue[tuple[Item, Any, BaseException | None]] = queue.SimpleQueue()

    def items() -> Iterator[Item]:
        while any(queues):
            with suppress(IndexError):
                if waiting:
                    mine = waiting.popleft()
                    while True:
                        yield mine.popleft()
                yield max(queues, key=len).pop()

    def work() -> None:
        for item in items():
            try:
                results.put((item, function(item), None))
            except BaseException as error:
                results.put((item, None, error))

    def stop() -> None:
        for group in queues:
            group.clear()

    running = [threading.Thread(target=work, daemon=True) for _ in range(min(threads, total))]
    for thread in running:
        thread.start()
    try:
        while total:
            with suppress(queue.Empty):
                item, value, error = results.get(timeout=POLL_SECONDS)
                if error:
                    stop()
                    for thread in running:  # Jupyter's clean-up at exit would wait for ever on a notebook under way
                        thread.join()
                    raise error
                total -= 1
                yield item, value
    finally:
        stop()
