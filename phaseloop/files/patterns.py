"""Finds and reads phase patterns. Their grey levels are never touched."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from phaseloop.errors import InputError
from phaseloop.files.pictures import is_deep, read_pixels
from phaseloop.files.reading import frame_files, reading
from phaseloop.rig import COLOURS, Rig

PATTERN_NAME = r"phase(_\d+)?\.png"
VIEW_NAME = r"(all_in_focus|target|focal_stack|plane_map)\.png"  # what `solve` puts beside them
PATTERN_SUFFIXES = {".png", ".bmp"}


def solved_patterns(path: Path) -> list[Path]:
    """The patterns that `solve` wrote there, if any."""
    files = frame_files(path, {".png"}) if path.is_dir() else [path]
    return [file for file in files if re.fullmatch(PATTERN_NAME, file.name)]


def pattern_files(path: Path) -> list[Path]:
    """A file itself; or a folder's patterns, without the pictures that `solve` puts beside them."""
    if not path.is_dir():
        return [path]
    files = frame_files(path, PATTERN_SUFFIXES)
    views = VIEW_NAME if solved_patterns(path) else ""
    return [file for file in files if not re.fullmatch(views, file.name)]


def check_pattern(path: Path, shape: tuple[int, int]) -> None:
    """From its header alone."""
    with reading(path, "a picture"), Image.open(path) as image:
        (columns, rows), deep = image.size, is_deep(image)
    if deep:
        raise InputError(f"{path} is not an 8-bit picture, so it is not a phase pattern.")
    if (rows, columns) != shape:
        raise InputError(
            f"{path} is {columns}x{rows} but the SLM is {shape[1]}x{shape[0]}. "
            "A pattern cannot be resized; pass the --rig that it was made for."
        )


def read_pattern(path: Path, rig: Rig) -> np.ndarray:
    """(1 or 3, rows, columns) uint8. A one-laser rig takes its own channel of a colour pattern."""
    check_pattern(path, rig.shape)
    channels = read_pixels(path).transpose(2, 0, 1)
    own = [COLOURS.index(colour) for colour in rig.colours] if len(channels) > 2 else [0]
    return np.stack([channels[index] for index in own])
