"""Reads arrays of numbers from NumPy's files, MATLAB's, and pictures, and writes NumPy's."""

import io
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.output import write_atomically
from phaseloop.files.pictures import PICTURE_SUFFIXES, read_pixels
from phaseloop.files.reading import check_size, reading

ARRAY_SUFFIXES = PICTURE_SUFFIXES | {".npy", ".mat"}

_Found = tuple[str, tuple[int, ...], bool, Callable[[], np.ndarray]]  # name, shape, complex, read


def read_array(path: Path, variable: str | None = None) -> np.ndarray:
    """(rows, columns, channels), as stored. A picture loses its alpha."""
    suffix = path.suffix.lower()
    if suffix not in ARRAY_SUFFIXES:
        raise InputError(f"{path} is not a .npy or .mat file, or a picture.")
    if variable and suffix != ".mat":
        raise InputError(f"{path} is not a .mat file, so it has no --variable.")
    if suffix in PICTURE_SUFFIXES:
        pixels = read_pixels(path)
        return pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    with reading(path, "an array"):
        if suffix == ".mat":
            return np.atleast_3d(_read_matlab(path, variable))
        values = np.load(path, mmap_mode="r")
        if values.dtype.kind not in "biufc":
            raise InputError(f"{path} holds {values.dtype}, not numbers.")
        _check_shape(path, values.shape)
        return np.atleast_3d(values.astype(values.dtype.newbyteorder("=")).view(np.ndarray))


def write_array(path: Path, values: np.ndarray) -> None:
    buffer = io.BytesIO()
    np.save(buffer, values)
    write_atomically(path, buffer.getvalue())


def _check_shape(path: Path, shape: tuple[int, ...]) -> None:
    if len(shape) < 2 or shape[2:] not in ((), (1,), (3,)):
        raise InputError(f"{path} is {shape}, not (rows, columns) or (rows, columns, 3).")
    check_size(path, *shape[:2])


def _read_matlab(path: Path, variable: str | None) -> np.ndarray:
    """That variable; or else the only complex matrix; or else the only matrix."""
    import h5py
    import scipy.io

    def chosen(found: list[_Found]) -> np.ndarray:
        found = [one for one in found if math.prod(one[1]) > 3 * max(one[1], default=1)]
        fitting = [one for one in found if one[0] == variable]
        if not variable:
            fitting = [one for one in found if one[2]] or found
        if len(fitting) != 1:
            names = ", ".join(one[0] for one in found) or "none"
            raise InputError(f"Choose one of {path}'s matrices with --variable; it has {names}.")
        _, shape, _, read = fitting[0]
        _check_shape(path, shape)
        return read()

    if h5py.is_hdf5(path):
        with h5py.File(path) as file:
            return chosen(list(_hdf5_arrays(file)))
    return chosen(list(_older_arrays(scipy.io.loadmat(path, simplify_cells=True))))


def _hdf5_arrays(group: Any, prefix: str = "") -> Iterator[_Found]:
    """Version 7.3 keeps arrays transposed, and complex numbers as pairs."""

    def read(stored: Any) -> np.ndarray:
        values = stored[()].T
        return values["real"] + 1j * values["imag"] if values.dtype.names else values

    for name, item in group.items():
        if hasattr(item, "items"):
            if not name.startswith("#"):
                yield from _hdf5_arrays(item, f"{prefix}{name}.")
        elif (pairs := item.dtype.names == ("real", "imag")) or item.dtype.kind in "iuf":
            yield prefix + name, item.shape[::-1], pairs, lambda item=item: read(item)  # type: ignore[misc]


def _older_arrays(variables: dict[str, Any], prefix: str = "") -> Iterator[_Found]:
    for name, item in variables.items():
        if isinstance(item, dict):
            yield from _older_arrays(item, f"{prefix}{name}.")
        elif isinstance(item, np.ndarray) and item.dtype.kind in "biufc":
            yield prefix + name, item.shape, np.iscomplexobj(item), item.view
