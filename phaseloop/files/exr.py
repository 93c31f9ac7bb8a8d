"""Reads the data window of an OpenEXR file. Renderers put their channels in named layers."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.reading import check_size, reading

_DEPTH_CHANNEL = re.compile(r"(.*\.)?depth(\.[ZV])?", re.IGNORECASE)
_ONE_AT_A_TIME = threading.Lock()


def read_exr_colour(path: Path) -> np.ndarray:
    """(rows, columns, 1 or 3) float32. Any alpha is already multiplied in."""
    channels = _channels(path)
    layers = [name[:-1] for name in channels if re.fullmatch(r"(.*\.)?R", name)]
    layers = [layer for layer in layers if {f"{layer}G", f"{layer}B"} <= set(channels)]
    layers = [layer for layer in layers if re.fullmatch(r"|(.*\.)?Combined\.", layer)] or layers
    if len(layers) == 1 or "" in layers:
        return np.stack([channels[min(layers, key=len) + name] for name in "RGB"], -1)
    if "Y" in channels and "RY" not in channels:
        return channels["Y"][..., None]
    raise InputError(f"{path} has the channels {', '.join(channels)}; save it with one R, G and B.")


def read_exr_depth(path: Path) -> np.ndarray:
    """(rows, columns) float32: the channel that is named for depth, or else the one that it has."""
    channels = _channels(path)
    named = ["Z"] if "Z" in channels else list(filter(_DEPTH_CHANNEL.fullmatch, channels))
    first, *others = (channels[name] for name in named or set(channels) - {"A"})
    if not all(np.array_equal(first, other, equal_nan=True) for other in others):
        raise InputError(f"{path} has no Z channel, and its {', '.join(channels)} channels differ.")
    return first


def _channels(path: Path) -> dict[str, np.ndarray]:
    import OpenEXR

    with reading(path, "OpenEXR"), _hushed():
        low, high = OpenEXR.File(str(path), header_only=True).header()["dataWindow"]
        check_size(path, high[1] - low[1] + 1, high[0] - low[0] + 1)
        file = OpenEXR.File(str(path), separate_channels=True)
        assert file.parts, "its pixels cannot be decoded"
        channels = file.channels()
        return {name: channel.pixels.astype(np.float32) for name, channel in channels.items()}


@contextmanager
def _hushed() -> Iterator[None]:
    """The library prints a line for each block that a damaged file lacks."""
    with _ONE_AT_A_TIME, Path(os.devnull).open("wb") as nowhere, os.fdopen(os.dup(2), "wb") as kept:
        os.dup2(nowhere.fileno(), 2)
        try:
            with redirect_stdout(None):
                yield
        finally:
            os.dup2(kept.fileno(), 2)
