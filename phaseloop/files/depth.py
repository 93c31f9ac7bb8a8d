"""Reads depth maps. The values come back as stored; their unit is the caller's to know."""

from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.pictures import PICTURE_SUFFIXES, read_exr, read_grey
from phaseloop.files.reading import check_size, reading

DEPTH_ONLY_SUFFIXES = {".npy", ".pfm", ".dpt"}
DEPTH_SUFFIXES = PICTURE_SUFFIXES | DEPTH_ONLY_SUFFIXES


def read_depth(path: Path) -> np.ndarray:
    """(rows, columns) float32."""
    readers = {".npy": _read_npy, ".dpt": _read_dpt, ".exr": _read_exr}
    with reading(path, "a depth map"):
        return np.array(readers.get(path.suffix.lower(), read_grey)(path), np.float32)


def _read_npy(path: Path) -> np.ndarray:
    values = np.load(path, mmap_mode="r")
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim != 2 or values.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {values.dtype} {values.shape}, not real (rows, columns).")
    check_size(path, *values.shape)
    return np.asarray(values)


def _read_dpt(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        tag, (columns, rows) = file.read(4), np.fromfile(file, "<i4", 2).tolist()
        if tag != b"PIEH":
            raise InputError(f"{path} does not start as a Sintel .dpt file does.")
        check_size(path, rows, columns)
        return np.fromfile(file, "<f4").reshape(rows, columns)


def _read_exr(path: Path) -> np.ndarray:
    channels = read_exr(path)
    if "Z" in channels:
        return channels["Z"]
    first, *others = (values for name, values in channels.items() if name != "A")
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise InputError(f"{path} has no Z channel, and its {', '.join(channels)} channels differ.")
    return first
