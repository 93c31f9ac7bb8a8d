"""Decodes colour and depth video with PyAV."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.reading import check_size, reading


class Video:
    """The frames of a file, upright: RGB, or for depth one channel at its stored bit depth."""

    def __init__(self, path: Path, depth: bool = False) -> None:
        self.path, self._depth = path, depth
        with (
            reading(path, "a picture or video"),
            path.open("rb") as file,
            av.open(file, "r") as container,
        ):
            if not container.streams.video:
                raise InputError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            check_size(path, stream.height, stream.width)
            rate = stream.average_rate or stream.guessed_rate
            self.fps = float(rate) if rate else None
            self.count = sum(1 for p in container.demux(stream) if p.size and not p.is_discard)
        if not self.count:
            raise InputError(f"{path} has no frames.")

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[np.ndarray]:
        with (
            reading(self.path, "video"),
            self.path.open("rb") as file,
            av.open(file, "r") as container,
        ):
            stream = container.streams.video[0]
            stream.thread_type = "AUTO"
            for frame in container.decode(stream):
                yield np.rot90(self._pixels(frame), round(frame.rotation / 90))

    def _pixels(self, frame: av.VideoFrame) -> np.ndarray:
        if not self._depth:
            return frame.to_ndarray(format="rgb24")
        bits = frame.format.components[0].bits
        if bits <= 8:
            return frame.to_ndarray(format="gray")
        return frame.to_ndarray(format="gray16le") // 2 ** max(0, 16 - bits)
