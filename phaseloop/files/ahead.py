"""Reading on other threads, a little ahead of the use."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Key = TypeVar("Key")
Item = TypeVar("Item")


def read_ahead(read: Callable[[Key], Item], keys: Iterable[Key], threads: int) -> Iterator[Item]:
    """In order. Only about one item for each thread is held at a time."""
    with ThreadPoolExecutor(threads) as readers:
        coming = deque[Future[Item]]()
        for key in keys:
            coming.append(readers.submit(read, key))
            if len(coming) > threads:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
