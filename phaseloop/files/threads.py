"""Reading ahead of the use, and writing behind it, on other threads."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")

THREADS = min(8, os.cpu_count() or 1)
_UNWRITTEN = 8  # tasks that may wait for the disk


def read_ahead(
    read: Callable[[Key], Item], keys: Iterable[Key], threads: int = THREADS
) -> Iterator[Item]:
    """In order, errors included. Only about one item for each thread is held at a time."""
    coming, failure = deque[Future[Item]](), Future[Item]()

    def submitted() -> Iterator[Future[Item]]:
        try:
            yield from (readers.submit(read, key) for key in keys)
        except Exception as error:
            failure.set_exception(error)
            yield failure

    with ThreadPoolExecutor(threads) as readers:
        for future in submitted():
            coming.append(future)
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()


@contextmanager
def write_behind(
    then: Callable[[Item], object], threads: int = THREADS
) -> Iterator[Callable[[Callable[[], Item]], None]]:
    """Gives a function that takes tasks. `then` gets their results in order, on the caller's
    thread. However the block ends, the tasks that it gave are finished."""
    pending = deque[Future[Item]]()

    def collect(most_left: int) -> None:
        while pending and (len(pending) > most_left or pending[0].done()):
            then(pending[0].result())  # one that failed stays, so that none after it counts
            pending.popleft()

    def submit(task: Callable[[], Item]) -> None:
        pending.append(writers.submit(task))
        collect(_UNWRITTEN)

    with ThreadPoolExecutor(threads) as writers:
        try:
            yield submit
        finally:
            collect(0)
