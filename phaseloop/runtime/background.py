"""Work that runs beside the display."""

import threading
from collections.abc import Callable


class Background:
    """One thread, started at most once, whose error is raised on the thread that calls `check`."""

    def __init__(self) -> None:
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None
        self._error: Exception | None = None

    def _start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:
                self._error = error

        if not self._thread:
            self._thread = threading.Thread(target=guarded, daemon=True)
            self._thread.start()

    def check(self) -> None:
        if self._error:
            raise self._error

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()
