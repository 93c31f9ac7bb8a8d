"""Reads a panel's look-up table and flatness map."""

import re
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.depth import read_depth
from phaseloop.files.pictures import read_grey
from phaseloop.files.reading import reading


def read_lut(path: Path) -> np.ndarray:
    """256 grey levels: entry i is the level for i / 256 of a turn."""
    levels = read_levels_column(path)
    if not np.ptp(levels) > 1:
        raise InputError(f"{path} is flat: every phase would get nearly the same level.")
    if not (levels.min() >= 0 and levels.max() <= 255):
        raise InputError(
            f"{path} has values outside 0 to 255. A table of drive values belongs in the SLM's "
            "controller; load it with the vendor's tool and remove lut from the rig file."
        )
    if (np.diff(levels) < 0).any() and (np.diff(levels) > 0).any():
        raise InputError(f"{path} both rises and falls; a look-up table must go one way.")
    return levels


def read_levels_column(path: Path) -> np.ndarray:
    """256 numbers: one a line, or an index and a number, under any lines of heading."""
    with reading(path, "UTF-8 text"):
        lines = [line.partition("#")[0] for line in path.read_text("utf-8-sig").splitlines()]
    rows: list[list[float]] = []
    for number, line in enumerate(lines, 1):
        cells = re.findall(r"""[^\s,;"']+""", line)
        numeric = [
            bool(re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", cell)) for cell in cells
        ]
        if not cells or not (rows or numeric[0]):
            continue
        if not all(numeric) or len(cells) > 2 or (rows and len(cells) != len(rows[0])):
            raise InputError(
                f"{path}, line {number}: {line.strip()!r} does not fit. Each row is a "
                "level, or an index and a level, with no decimal comma."
            )
        rows.append([float(cell) for cell in cells])
    if len(rows) != 256:
        raise InputError(f"{path} has {len(rows)} rows of numbers; it needs 256.")
    table = np.array(rows)
    counts = np.array_equal(table[:, 0], np.arange(256))
    if table.shape[1] == 2 and not counts:
        raise InputError(f"{path}: the first of two columns must count from 0 to 255.")
    if table.shape[1] == 1 and counts and any(re.search(r"255\D*[,;]", line) for line in lines):
        raise InputError(f"{path} has its column of indices, but its column of levels is empty.")
    return table[:, -1]


def read_flatness(path: Path, shape: tuple[int, int]) -> np.ndarray:
    """The correction in turns, from an 8-bit picture (256 is a turn) or a .npy of radians."""
    if path.suffix.lower() == ".npy":
        turns = read_depth(path) / (2 * np.pi)
    elif (levels := read_grey(path)).dtype == np.uint8:
        turns = levels / 256
    else:
        raise InputError(
            f"{path} is not 8-bit grey; give a flatness map as that or as .npy radians."
        )
    if turns.shape != shape or not np.isfinite(turns).all():
        raise InputError(
            f"{path} is {turns.shape[1]}x{turns.shape[0]}; a flatness map needs a finite value for "
            f"each of the SLM's {shape[1]}x{shape[0]} pixels."
        )
    return (turns % 1).astype(np.float32)
