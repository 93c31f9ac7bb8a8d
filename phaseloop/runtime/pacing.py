"""When each frame is due, and how many iterations fit before then. No clock is read here."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

_WORKING_SHARE = 0.85  # of a period; the rest is for encoding, presenting and jitter


@dataclass(frozen=True)
class Clock:
    now: Callable[[], float] = time.perf_counter
    sleep: Callable[[float], None] = time.sleep


class Pacer:
    """Frames are due one period apart. After a late one the schedule starts afresh from it, so a
    stall is never followed by a rush."""

    def __init__(self, period: float, vsync_period: float | None) -> None:
        self.period, self._refresh = period, vsync_period
        self._next: float | None = None
        # At a whole number of refreshes the display's clock leads, so the two cannot drift apart.
        refreshes = period / vsync_period if vsync_period else 0.5
        self._locked = abs(refreshes - round(refreshes)) < 0.02 * refreshes
        self._tolerance = 0.75 * vsync_period if vsync_period else 0.5 * period

    def due(self, now: float, live_arrival: float | None = None) -> float:
        """A frame from a live source is owed no sooner than one period after it came."""
        if self._next is None:
            return now
        return self._next if live_arrival is None else max(self._next, live_arrival + self.period)

    def submit_time(self, due: float) -> float:
        """With vsync, half a refresh early: the swap itself waits for the flip."""
        return due - (self._refresh or 0) / 2

    def shown(self, due: float, flip: float) -> bool:
        """Records a flip, and says whether it was late."""
        first = self._next is None
        late = not first and flip > due + self._tolerance
        self._next = (flip if first or late or self._locked else due) + self.period
        return late


class Budget:
    """Fits iterations to a frame's period, from what they have lately cost."""

    def __init__(self, period: float, most: int) -> None:
        self._seconds, self._most = _WORKING_SHARE * period, most
        self._costs: deque[float] = deque(maxlen=12)

    def iterations(self, spent: float) -> int:
        """For a frame that has already taken `spent` seconds. Never fewer than one."""
        if not self._costs:
            return 1
        cost = sorted(self._costs)[len(self._costs) * 3 // 4]  # wary, yet deaf to one hiccup
        return max(1, min(self._most, int((self._seconds - spent) / max(cost, 1e-9))))

    def record(self, iterations: int, seconds: float) -> None:
        if iterations:
            self._costs.append(seconds / iterations)

    def forget(self) -> None:
        self._costs.clear()
