"""An ordinary webcam, through OpenCV."""

from collections.abc import Iterator

import cv2
import numpy as np

from phaseloop.errors import DeviceError


class Webcam:
    """Yields (rows, columns, 3) uint8 RGB for ever."""

    def __init__(self, index: int) -> None:
        self._index, self._capture = index, cv2.VideoCapture(index)
        if not self._capture.isOpened():
            raise DeviceError(
                f"Webcam {index} cannot be opened; plug it in, or try webcam:{index + 1}."
            )
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps = rate if rate > 0 else 30.0

    def __iter__(self) -> Iterator[np.ndarray]:
        try:
            while True:
                read, pixels = self._capture.read()
                if not read:
                    raise DeviceError(
                        f"Webcam {self._index} stopped sending pictures; check its cable."
                    )
                yield cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
        finally:
            self._capture.release()
