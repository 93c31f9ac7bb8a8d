"""A data set of patterns and their photographs. The layout is in docs/capture.md."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.output import write_json, writing
from phaseloop.files.patterns import PATTERN_SUFFIXES, pattern_files
from phaseloop.files.png import write_png
from phaseloop.files.reading import frame_files
from phaseloop.rig import COLOURS

FORMAT = 1
MANIFEST = "dataset.json"
SPLITS = ("train", "val", "test")
NESTED_FILES = [
    f"{colour}{split}/{kind}/*.png"
    for colour in ("", *(f"{name}/" for name in COLOURS))
    for split in SPLITS
    for kind in ("phase", "captured")
]


@dataclass(frozen=True)
class Pattern:
    file: Path
    colour: str
    split: str


def find_patterns(source: Path, colours: list[str], val: float, test: float) -> list[Pattern]:
    """From a file, a folder, or a data set's layout, whose colours and splits are kept."""
    if not source.exists():
        raise InputError(f"There is no file or folder {source}.")
    if not (val >= 0 and test >= 0 and val + test < 1):
        raise InputError("--val and --test are shares, from 0, and must add up to less than 1.")
    by_colour = any((source / colour).is_dir() for colour in COLOURS)
    patterns = []
    for colour in colours:
        root = source / colour if by_colour else source
        if laid_out := [split for split in SPLITS if (root / split / "phase").is_dir()]:
            found = [
                (file, split)
                for split in laid_out
                for file in frame_files(root / split / "phase", PATTERN_SUFFIXES)
            ]
        else:
            files = pattern_files(root) if root.exists() else []
            found = list(zip(files, _splits(len(files), val, test), strict=True))
        if not found:
            raise InputError(f"{root} has no PNG or BMP patterns; --colour picks one laser.")
        if len({(file.stem, split) for file, split in found}) < len(found):
            raise InputError(f"Two patterns in {root} have one name; rename one of them.")
        patterns += [Pattern(file, colour, split) for file, split in found]
    return patterns


def _splits(count: int, val: float, test: float) -> list[str]:
    """Evenly through the list. Train gets at least one, and then so does each other."""
    splits = ["train"] * count
    for name, share in ("val", val), ("test", test):
        free = [index for index, split in enumerate(splits) if split == "train"]
        wanted = min(max(round(share * count), share > 0), max(len(free) - 1, 0))
        for k in range(wanted):
            splits[free[(k + 1) * len(free) // wanted - 1]] = name
    return splits


class DataSet:
    """Every file is written whole or not at all, so one that exists is finished."""

    def __init__(
        self, folder: Path, by_colour: bool, setup: dict[str, Any], patterns: list[Pattern]
    ) -> None:
        """`setup` is all that must stay the same if a run is to be resumed."""
        self.folder, self._by_colour = folder, by_colour
        files = {
            file: hashlib.sha256(file.read_bytes()).hexdigest()
            for file in {p.file for p in patterns}
        }
        self._manifest = {"format": FORMAT, **setup}
        for colour in {pattern.colour for pattern in patterns}:
            listing = [
                (p.file.stem, p.split, files[p.file]) for p in patterns if p.colour == colour
            ]
            digest = hashlib.sha256(json.dumps(sorted(listing)).encode())
            self._manifest[f"{colour}_patterns"] = digest.hexdigest()

    def differences(self) -> list[str] | None:
        """How the folder's data set differs from this one; None if it holds none. It may have
        other colours, or lack ours."""
        if (stored := _stored(self.folder)) is None:
            return None
        stored = {f"{c}_registration": None for c in COLOURS if f"{c}_patterns" in stored} | stored
        return [key for key, value in self._manifest.items() if stored.get(key, value) != value]

    def begin(self) -> None:
        write_json(self.folder / MANIFEST, (_stored(self.folder) or {}) | self._manifest)

    def capture_path(self, pattern: Pattern, plane: int) -> Path:
        return self._home(pattern) / "captured" / f"{pattern.file.stem}_{plane}.png"

    def add(self, pattern: Pattern, levels: np.ndarray, plane: int, photo: np.ndarray) -> None:
        phase = self._home(pattern) / "phase" / f"{pattern.file.stem}.png"
        for path in phase, self.capture_path(pattern, plane):
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
        if not phase.exists():
            write_png(phase, levels)
        write_png(self.capture_path(pattern, plane), photo[None])

    def _home(self, pattern: Pattern) -> Path:
        return Path(self.folder, pattern.colour if self._by_colour else "", pattern.split)


def forget(folder: Path, colour: str) -> None:
    """Removes a colour's files from a data set that has a folder for each."""
    for files in NESTED_FILES:
        for file in folder.glob(files) if files.startswith(colour) else ():
            file.unlink()
    if stored := _stored(folder):
        kept = {key: value for key, value in stored.items() if not key.startswith(f"{colour}_")}
        write_json(folder / MANIFEST, kept)


def _stored(folder: Path) -> dict[str, Any] | None:
    try:
        stored = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return stored if isinstance(stored, dict) and "format" in stored else None
