"""Reads depth maps. The values come back as stored; their unit is the caller's to know."""

import re
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.exr import read_exr_depth
from phaseloop.files.pictures import PICTURE_SUFFIXES, one_channel, read_grey
from phaseloop.files.reading import check_size, reading

DEPTH_ONLY_SUFFIXES = {".npy", ".pfm", ".dpt"}
DEPTH_SUFFIXES = PICTURE_SUFFIXES | DEPTH_ONLY_SUFFIXES


def read_depth(path: Path) -> np.ndarray:
    """(rows, columns) float32."""
    readers = {".npy": _read_npy, ".dpt": _read_dpt, ".exr": read_exr_depth, ".pfm": _read_pfm}
    with reading(path, "a depth map"):
        return np.array(readers.get(path.suffix.lower(), read_grey)(path), np.float32)


def _read_npy(path: Path) -> np.ndarray:
    values = np.load(path, mmap_mode="r")
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim < 2 or values.shape[2:] not in ((), (3,)) or values.dtype.kind not in "fiu":
        raise InputError(f"{path} holds {values.dtype} {values.shape}, not real (rows, columns).")
    check_size(path, *values.shape[:2])
    return one_channel(path, np.atleast_3d(values))


def _read_dpt(path: Path) -> np.ndarray:
    with path.open("rb") as file:
        tag, (columns, rows) = file.read(4), np.fromfile(file, "<i4", 2).tolist()
        if tag != b"PIEH":
            raise InputError(f"{path} does not start as a Sintel .dpt file does.")
        check_size(path, rows, columns)
        return np.fromfile(file, "<f4").reshape(rows, columns)


def _read_pfm(path: Path) -> np.ndarray:
    """Only the sign of its scale counts, as the byte order. Rows run from the bottom up."""
    with path.open("rb") as file:
        header = re.match(rb"P([fF])\s+(\d+)\s+(\d+)\s+(-?)[\d.eE+-]+(\r\n|\s)", file.read(256))
        if not header:
            raise InputError(f"{path} does not start as a PFM file does.")
        check_size(path, rows := int(header[3]), columns := int(header[2]))
        file.seek(header.end())
        values = np.fromfile(file, "<f4" if header[4] else ">f4")
    return one_channel(path, values.reshape(rows, columns, 3 if header[1] == b"F" else 1)[::-1])
