"""Decodes colour and depth video with PyAV."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from phaseloop.errors import InputError
from phaseloop.files.reading import check_size, reading

_HDR_CURVES = 16, 18  # PQ and HLG, as ITU-T H.273 numbers them
_TINT = 12  # of 255: what lossy coding may leave of colour in grey


class Video:
    """The frames of a file, upright and with square pixels: RGB and any alpha, or for depth one
    channel at its stored bit depth."""

    def __init__(self, path: Path, depth: bool = False) -> None:
        self.path, self._depth = path, depth
        with self._opened() as container:
            if not container.streams.video:
                raise InputError(f"{path} has no video in it.")
            stream = container.streams.video[0]
            codec, self._stretch = stream.codec_context, stream.sample_aspect_ratio or 1
            check_size(path, codec.height, round(codec.width * self._stretch))
            if codec.color_trc in _HDR_CURVES and not depth:
                raise InputError(f"{path} is HDR video; export it as SDR (Rec. 709).")
            rate = stream.average_rate or stream.guessed_rate
            self.fps = float(rate) if rate else None
            self.count = self._count_frames(container)

    def __iter__(self) -> Iterator[np.ndarray]:
        converter, matrix = VideoReformatter(), None
        with self._opened() as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type = "AUTO"
            for index, frame in enumerate(container.decode(stream)):
                if not index:
                    matrix = frame.side_data.get("DISPLAYMATRIX")
                if self._depth and not index and _is_tinted(frame):
                    raise InputError(
                        f"{self.path} is in colour; export the values themselves, not a colour map."
                    )
                pixels = self._pixels(frame, converter)
                yield pixels if matrix is None else _upright(pixels, bytes(matrix))

    @contextmanager
    def _opened(self) -> Iterator[InputContainer]:
        kind = "a depth map or video" if self._depth else "a picture or video"
        with reading(self.path, kind), self.path.open("rb") as file, av.open(file, "r") as opened:
            yield opened

    def _count_frames(self, container: InputContainer) -> int:
        """A decoder passes over a file's missing end in silence, so that is sought here."""
        count, end, torn, video = 0, 0.0, False, container.streams.video[0].index
        for packet in container.demux():
            if packet.size:
                count += packet.stream_index == video and not packet.is_discard
                ticks, torn = (packet.pts or 0) + (packet.duration or 0), packet.is_corrupt
                end = max(end, float(ticks * (packet.time_base or 0)))
        if container.format.name == "gif":  # it has no stated length, but a last mark
            torn = not self.path.read_bytes().rstrip(b"\0\r\n").endswith(b"\0;")
        if torn or _stated_seconds(container) - end > 3 / (self.fps or 1):
            raise InputError(
                f"{self.path} is cut short after {count} frames. Copy it again, or keep those "
                "with `ffmpeg -i FILE -c copy whole.mkv`."
            )
        if not count:
            raise InputError(f"{self.path} has no frames.")
        return count

    def _pixels(self, frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
        stored, width = frame.format, round(frame.width * self._stretch)
        if not self._depth:
            layout = "rgba" if any(part.is_alpha for part in stored.components) else "rgb24"
            return converter.reformat(frame, width, format=layout).to_ndarray()
        bits = stored.components[0].bits
        layout = (("gray", "gray16le"), ("rgb24", "rgb48le"))[stored.is_rgb][bits > 8]
        values = converter.reformat(frame, width, format=layout, interpolation="POINT").to_ndarray()
        return np.right_shift(np.atleast_3d(values)[..., 0], 16 - bits if 8 < bits < 16 else 0)


def _stated_seconds(container: InputContainer) -> float:
    """By the file's header; 0 for formats whose length is only estimated."""
    kind, stream = container.format.name, container.streams.video[0]
    if kind == "avi" and stream.frames < 2**30:  # that stands for an unknown number
        return float(stream.frames * (stream.time_base or 0))
    return kind.startswith(("mov", "matroska")) * (container.duration or 0) / av.time_base


def _is_tinted(frame: av.VideoFrame) -> bool:
    return bool(np.ptp(frame.to_ndarray(format="rgb24"), 2).mean() > _TINT)


def _upright(pixels: np.ndarray, matrix: bytes) -> np.ndarray:
    """The display matrix takes (x, y) to (a x + c y, b x + d y)."""
    a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
    if abs(b) > abs(a):
        pixels, a, d = pixels.swapaxes(0, 1), c, b
    return pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
