"""Work runs at once, but vector clocks find what a real GPU would be free to run out of order."""

import threading
import traceback
from collections import Counter
from pathlib import Path
from typing import ClassVar

races = []
_thread = threading.local()


class Event:
    def __init__(self, after):
        self.after = after

    def wait(self, stream=None):
        (stream or current()).after |= self.after


class Stream:
    cuda_stream = 0
    _finished: ClassVar = Counter()  # each stream's work that the host has waited for

    def __init__(self, device=None, priority=0):
        self.after = Counter()  # each stream's work that this one's next must follow

    def record_event(self):
        return Event(self.after.copy())

    def wait_stream(self, other):
        other.record_event().wait(self)

    def synchronize(self):
        Stream._finished = Stream._finished | self.after

    def follows(self, other, tick):
        return other is self or max(self.after[other], self._finished[other]) >= tick


_default, _used = Stream(), set()


def current(device=None):
    return getattr(_thread, "stream", _default)


def synchronize(device=None):
    for stream in _used.copy():
        stream.synchronize()


class StreamContext:
    def __init__(self, stream):
        self._stream = stream

    def __enter__(self):
        self._before, _thread.stream = current(), self._stream or current()

    def __exit__(self, *_):
        _thread.stream = self._before


class Allocation:
    """Device memory, which lives as long as any view of it."""

    def __init__(self):
        self._owner, self._uses, self.lent_to = current(), {}, set()

    def use(self, start, stop, writes):
        stream, place = current(), _place()
        for (other, first, last, wrote), (tick, there) in self._uses.items():
            clash = (writes or wrote) and start < last and first < stop
            if clash and not stream.follows(other, tick):
                races.append(f"{place} does not wait for {there}, on another stream")
        _used.add(stream)
        stream.after[stream] += 1
        self._uses[stream, start, stop, writes] = stream.after[stream], place

    def __del__(self):
        """PyTorch hands freed memory straight back to the stream that it came from."""
        for (stream, *_), (tick, place) in self._uses.items():
            if stream not in self.lent_to and not self._owner.follows(stream, tick):
                races.append(f"memory is freed while {place} may be using it, on another stream")


def _place():
    for frame, line in traceback.walk_stack(None):
        file = frame.f_code.co_filename
        if "site-packages" not in file and "pretend_gpu" not in file:
            return f"{Path(file).name}:{line}"
