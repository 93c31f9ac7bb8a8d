"""The hand-over from a source to the solver."""

import threading
from dataclasses import dataclass

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.optics.scene import Scene
from phaseloop.runtime.pacing import Clock

Content = Scene | Tensor  # a scene to solve, or a pattern's (wavelengths, rows, columns) levels


@dataclass(frozen=True)
class Frame:
    id: int  # counts from 0 in the order submitted, dropped frames included
    content: Content
    arrival: float
    ready: torch.cuda.Event | None  # when GPU content has been written


class Feed:
    """Holds the next frame. A renderer calls `submit` from any thread, and `close` at the end.

    A live feed never makes it wait: a frame not yet taken is dropped for the newer one.
    Otherwise `submit` waits, and no frame is lost.
    """

    def __init__(self, live: bool = True, clock: Clock | None = None) -> None:
        self.live, self.dropped = live, 0
        self._clock, self._submitted = clock or Clock(), 0
        self._changed = threading.Condition()
        self._waiting: Frame | None = None
        self._closed = False

    def submit(self, content: Content, device: torch.device | None = None) -> bool:
        """Takes a copy, so the caller may reuse its buffers. False once the loop has ended."""
        if not isinstance(content, Scene | Tensor):
            raise InputError(f"Submit a Scene or a pattern's tensor, not {type(content).__name__}.")
        content, ready = content.to(device=device, copy=True), None
        tensors = [content] if isinstance(content, Tensor) else [content.picture, content.depth]
        if gpus := [tensor.device for tensor in tensors if tensor is not None and tensor.is_cuda]:
            ready = torch.cuda.current_stream(gpus[0]).record_event()
        with self._changed:
            self._changed.wait_for(lambda: self.live or self._closed or not self._waiting)
            if self._closed:
                return False
            self.dropped += self._waiting is not None
            self._waiting = Frame(self._submitted, content, self._clock.now(), ready)
            self._submitted += 1
            self._changed.notify_all()
        return True

    def take(self) -> Frame | None:
        """Waits for a frame. None when the feed is closed and empty."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed)
            frame, self._waiting = self._waiting, None
            self._changed.notify_all()
        return frame

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
