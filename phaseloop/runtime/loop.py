"""The frame loop. The calling thread owns the display; reading and solving run beside it."""

import math
import queue
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Protocol

from torch import Tensor

from phaseloop.drivers.display import Display, Headless
from phaseloop.errors import InputError
from phaseloop.kernels.cpu import on_one_core
from phaseloop.kernels.streams import finish, side_stream
from phaseloop.rig import Rig
from phaseloop.runtime.engine import Engine, Rendered
from phaseloop.runtime.feed import Content, Feed
from phaseloop.runtime.pacing import Clock, Pacer
from phaseloop.runtime.telemetry import Telemetry
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.settings import Settings

_BUFFERS = 3  # one on the screen, one waiting, one being solved
_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Playback:
    fps: float | None = None  # by default, and at most, the display's refresh rate
    frames: int | None = None  # stop after showing this many
    live: bool = False  # the source runs by itself: show its newest frame and drop the rest
    keep_time: bool = False  # release a recording's frames on time, as if it were live

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"--fps must be positive, not {self.fps}.")
        if self.frames is not None and self.frames < 1:
            raise InputError(f"--frames must be at least 1, not {self.frames}.")


class Watcher(Protocol):
    def __call__(self, loop: "FrameLoop") -> bool:
        """Called on the display's thread, after each frame and while waiting. False stops."""


class FrameLoop:
    """One run. Afterwards, also after an error, `telemetry` and `shown` say what happened."""

    def __init__(
        self, pipeline: Pipeline, display: Display, playback: Playback, clock: Clock | None = None,
        mark: Callable[[int, Tensor], None] | None = None,
    ) -> None:  # fmt: skip
        """`mark` may write on each frame, given its id, just before it is presented."""
        self._mark = mark
        self.pipeline, self.display, self._playback = pipeline, display, playback
        self._clock = clock or Clock()
        refresh = display.vsync_period or 1 / pipeline.rig.slm.refresh_hz
        self._source_period = 1 / playback.fps if playback.fps else refresh
        self.period = max(self._source_period, refresh)
        self.engine = Engine(pipeline, self.period, self._clock)
        self.telemetry = Telemetry()
        self.shown: Rendered | None = None
        self.ending = "error"  # or "finished", "stopped" (by a key) or "interrupted" (by Ctrl-C)
        self._free: queue.SimpleQueue[Tensor | None] = queue.SimpleQueue()
        self._ready: queue.SimpleQueue[Rendered | None] = queue.SimpleQueue()
        self._prepared, self._stopping = threading.Event(), threading.Event()
        self._errors: list[Exception] = []

    def run(
        self,
        source: Iterable[Content] | Feed,
        watchers: Sequence[Watcher] = (),
        at_end: Callable[[], None] = lambda: None,
    ) -> None:
        """`at_end` is called as soon as the frames stop, before any thread is waited for."""
        live = self._playback.live or self._playback.keep_time
        feed = source if isinstance(source, Feed) else Feed(live, self._clock)
        for _ in range(_BUFFERS):
            self._free.put(self.pipeline.encoder.empty_frame())
        finish(self.pipeline.device)
        solver = self._thread(lambda: self._solve(feed), lambda: self._ready.put(None))
        reader = (
            None
            if isinstance(source, Feed)
            else self._thread(lambda: self._read(source, feed), feed.close)
        )
        try:
            with on_one_core():
                self.ending = "finished" if self._present(feed, watchers) else "stopped"
        except KeyboardInterrupt:
            self.ending = "interrupted"
        finally:
            self._stopping.set()
            at_end()
            self._prepared.set()
            feed.close()
            self._free.put(None)
            solver.join()
            if reader:
                reader.join(timeout=2)  # it may be stuck in the user's own source
        # A fault in a frame that was read ahead, but never owed, is no fault of the run.
        if (
            self._errors
            and self.ending == "finished"
            and self.telemetry.frames != self._playback.frames
        ):
            self.ending = "error"
            raise self._errors[0]

    def _thread(self, work: Callable[[], None], at_end: Callable[[], None]) -> threading.Thread:
        def guarded() -> None:
            try:
                with side_stream(self.pipeline.device):
                    work()
            except Exception as error:
                self._errors.append(error)
            finally:
                at_end()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    @on_one_core()
    def _read(self, source: Iterable[Content], feed: Feed) -> None:
        began = 0.0
        for index, content in enumerate(source):
            if self._playback.keep_time and index:
                self._wait_until(
                    began + index * self._source_period, lambda: not self._stopping.is_set()
                )
            if not feed.submit(content, self.pipeline.device):
                return
            if not index:  # no frame is dropped while the kernels compile
                self._prepared.wait()
                began = self._clock.now()

    def _solve(self, feed: Feed) -> None:
        for index in range(self._playback.frames) if self._playback.frames else count():
            pixels = self._free.get()  # first, so that the frame taken next is the freshest
            frame = None if pixels is None or self._stopping.is_set() else feed.take()
            if pixels is None or frame is None:
                return
            if not index:
                self.engine.prepare(frame, pixels)
                frame = replace(frame, arrival=self._clock.now())
                self._prepared.set()
            self._ready.put(self.engine.render(frame, pixels, self._stopping.is_set))

    def _present(self, feed: Feed, watchers: Sequence[Watcher]) -> bool:
        """True if the frames ran out, False if the user stopped it."""
        pacer, now = Pacer(self.period, self.display.vsync_period), self._clock.now

        def going() -> bool:
            self.telemetry.dropped = feed.dropped
            return self.display.poll() and all(watch(self) for watch in watchers)

        while going():
            try:
                frame = self._ready.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if frame is None:  # the last frame stays for its period, like the others
                return self._wait_until(pacer.due(now()), going)
            due = pacer.due(now(), frame.arrival if feed.live else None)
            if not self._wait_until(pacer.submit_time(due), going):
                break
            if self._mark:
                self._mark(frame.id, frame.pixels)
            self.display.present(frame.pixels)
            flip = now()
            late = pacer.shown(due, flip)
            self.telemetry.record(
                frame.id, flip, frame.seconds, flip - frame.arrival, frame.iterations, late
            )
            previous, self.shown = self.shown, frame
            if previous:
                self._free.put(previous.pixels)
        return False

    def _wait_until(self, deadline: float, going: Callable[[], bool]) -> bool:
        while deadline - self._clock.now() > 2 * _POLL_SECONDS:
            self._clock.sleep(_POLL_SECONDS)
            if not going():
                return False
        self._clock.sleep(max(0, deadline - self._clock.now()))
        return True


def play(
    source: Iterable[Content] | Feed,
    rig: Rig,
    display: Display | None = None,
    settings: Settings | None = None,
    playback: Playback | None = None,
) -> Telemetry:
    """Solves and shows frames until they run out, Escape is pressed, or Ctrl-C."""
    loop = FrameLoop(Pipeline(rig, settings), display or Headless(), playback or Playback())
    loop.run(source)
    return loop.telemetry
