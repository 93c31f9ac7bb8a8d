"""Writes PNG. OpenCV does it twice as fast as Pillow."""

from pathlib import Path

import cv2
import numpy as np

from phaseloop.files.output import write_atomically


def png_bytes(channels: np.ndarray) -> bytes:
    """From (1 or 3, rows, columns) uint8 or uint16."""
    return cv2.imencode(".png", cv2.merge(list(channels[::-1])))[1].tobytes()


def write_png(path: Path, channels: np.ndarray) -> None:
    write_atomically(path, png_bytes(channels))
