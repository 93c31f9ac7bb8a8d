"""Reads a complex field: from one file, or from two that hold its parts."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.arrays import ARRAY_SUFFIXES, read_array
from phaseloop.files.reading import frame_files

# A word in the name of a pair's first file -> the words that stand for it in the second's.
_PHASES = dict.fromkeys(("amplitude", "ampli", "amp"), ("phase", "phs"))
_IMAGINARIES = {"real": ("imag", "imaginary"), "re": ("im",)}


@dataclass(frozen=True)
class Storage:
    """What a file does not say about its own numbers."""

    phase: Path | None = None  # the second file, if its name does not give it away
    imaginary: Path | None = None
    variable: str | None = None  # in a .mat file, such as CGH.Hol
    full_turn: float | None = None  # the stored phase that means 2 pi; for integers, their largest
    offset: float | None = None  # the stored phase, or real or imaginary part, that means 0

    def second_file(self, path: Path) -> tuple[Path | None, bool]:
        """If there is one; and whether it is the phase."""
        if self.phase and self.imaginary:
            raise InputError("Give --phase or --imaginary, not both.")
        if self.phase or self.imaginary:
            return self.phase or self.imaginary, bool(self.phase)
        phase = _partner(path, _PHASES)
        return phase or _partner(path, _IMAGINARIES), bool(phase)


def read_field(path: Path, storage: Storage) -> np.ndarray:
    """(rows, columns, channels) complex."""
    first, (other, is_phase) = read_array(path, storage.variable), storage.second_file(path)
    if np.iscomplexobj(first):
        if storage != Storage(variable=storage.variable):
            raise InputError(
                f"{path} is complex already, so it takes no second file, --full-turn or --offset."
            )
        return first
    if not other:
        raise InputError(
            f"{path} holds real numbers only. Pass --phase or --imaginary with its other half, "
            "--off-axis if a camera took it, or --rig if it is a phase pattern."
        )
    second = read_array(other, storage.variable)
    if first.shape != second.shape or np.iscomplexobj(second):
        raise InputError(
            f"{other} is {second.dtype} {second.shape}; it must be real, and {first.shape} to "
            f"match {path}."
        )
    offset = np.float32(storage.offset or 0)
    if not is_phase:
        if storage.full_turn is not None:
            raise InputError(f"{other} is an imaginary part, not a phase; drop --full-turn.")
        if storage.offset is None and "u" in first.dtype.kind + second.dtype.kind:
            raise InputError(f"{path} holds no negative values; give the one for 0 with --offset.")
        return ((first - offset) + 1j * (second - offset)) / _largest(first)
    if (first < 0).any():
        raise InputError(f"{path} has negative amplitudes; for a real part, pass --imaginary.")
    if storage.full_turn is None and second.dtype.kind != "u":
        raise InputError(
            f"{other} runs from {second.min():g} to {second.max():g}. Give the value for 2 pi with "
            "--full-turn: 6.2832 for radians, 1 for turns."
        )
    full_turn = float(_largest(second)) if storage.full_turn is None else storage.full_turn
    if not 0 < abs(full_turn) < math.inf:
        raise InputError(f"--full-turn cannot be {full_turn}.")
    return first / _largest(first) * np.exp(2j * math.pi / full_turn * (second - offset))


def field_files(folder: Path) -> list[Path]:
    """A folder's holograms, in natural order, without the second files of pairs."""
    files = frame_files(folder, ARRAY_SUFFIXES)
    seconds = {Storage().second_file(file)[0] for file in files}
    return [file for file in files if file not in seconds]


def _largest(values: np.ndarray) -> np.float32:
    return np.float32(np.iinfo(values.dtype).max if values.dtype.kind == "u" else 1)


def _partner(path: Path, words: Mapping[str, tuple[str, ...]]) -> Path | None:
    for word, others in words.items():
        for match in re.finditer(f"(?<![a-z]){word}(?![a-z])", path.stem, re.IGNORECASE):
            for other in others:
                for spelling in other, other.title(), other.upper():
                    name = path.name[: match.start()] + spelling + path.name[match.end() :]
                    if path.with_name(name).is_file():
                        return path.with_name(name)
    return None
