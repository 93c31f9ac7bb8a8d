"""Reads a data set for training: ours, or one recorded with the paper's code."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.dataset import MANIFEST, SPLITS
from phaseloop.files.patterns import PATTERN_SUFFIXES, check_pattern
from phaseloop.files.reading import frame_files, reading
from phaseloop.rig import COLOURS, Rig


@dataclass(frozen=True)
class Captured:
    pattern: Path
    photos: dict[int, Path]  # by plane


@dataclass(frozen=True)
class Captures:
    """One colour's files. Patterns that have no photograph are left out."""

    splits: dict[str, list[Captured]]  # train and val are never empty
    in_camera_pixels: bool  # as far as its manifest says

    def planes(self) -> list[int]:
        return sorted({plane for one in self.splits["train"] for plane in one.photos})

    def digest(self) -> str:
        """Changes when a file does."""
        files = [
            (split, file.name, file.stat().st_size)
            for split, found in self.splits.items()
            for one in found
            for file in (one.pattern, *one.photos.values())
        ]
        sample = next(iter(self.splits["train"][0].photos.values())).read_bytes()
        return hashlib.sha256(repr(files).encode() + sample).hexdigest()


def colours_in(folder: Path, rig: Rig) -> list[str]:
    """Which of the rig's colours the data set is of."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    if present := [colour for colour in COLOURS if (folder / colour).is_dir()]:
        if ours := [colour for colour in rig.colours if colour in present]:
            return ours
        raise InputError(f"{folder} has {', '.join(present)}, but no {rig.colours[0]}.")
    if len(rig.colours) > 1:
        raise InputError(f"{folder} has no colour folders; say which laser it is with --colour.")
    return rig.colours


def find_captures(folder: Path, rig: Rig) -> Captures:
    """For a rig of one colour."""
    colour = rig.colours[0]
    home = folder / colour if (folder / colour).is_dir() else folder
    in_camera_pixels = _check_manifest(folder, rig)
    splits = {split: _split(home / split, rig) for split in SPLITS}
    if not splits["train"]:
        raise InputError(
            f"{home} is not a data set: it needs train/phase/NAME.png, with "
            "train/captured/NAME_PLANE.png."
        )
    if not splits["val"]:
        if len(train := splits["train"]) < 2:
            raise InputError(f"{home} has one pattern, so none is left to validate on; add more.")
        splits["val"] = train[::10]
        splits["train"] = [one for index, one in enumerate(train) if index % 10]
    return Captures(splits, in_camera_pixels)


def _split(folder: Path, rig: Rig) -> list[Captured]:
    if not ((folder / "phase").is_dir() and (folder / "captured").is_dir()):
        return []
    found = {
        file.stem: Captured(file, {}) for file in frame_files(folder / "phase", PATTERN_SUFFIXES)
    }
    for photo in frame_files(folder / "captured", {".png"}):
        name, _, plane = photo.stem.rpartition("_")
        if name not in found or not plane.isdecimal():
            raise InputError(
                f"{photo} is not NAME_PLANE.png for any pattern in {folder / 'phase'}."
            )
        if int(plane) >= rig.plane_count:
            raise InputError(
                f"{photo} is of plane {plane}, but this rig has 0 to {rig.plane_count - 1}; pass "
                "the --rig that it was captured on."
            )
        found[name].photos[int(plane)] = photo
    captured = [one for one in found.values() if one.photos]
    for one in captured:
        check_pattern(one.pattern, rig.shape)
    return captured


def _check_manifest(folder: Path, rig: Rig) -> bool:
    """Refuses another rig's data set. True if it is known to be in camera pixels."""
    if not (folder / MANIFEST).exists():
        return False
    with reading(folder / MANIFEST, "a data set's manifest"):
        stored = json.loads((folder / MANIFEST).read_bytes())
        colour = rig.colours[0]
        theirs = Rig.model_validate({key: stored[key] for key in ("slm", "optics", "encoding")})
        theirs = theirs.only(colour)
    for name in "shape", "pitch", "wavelengths", "distances":
        if not np.array_equal(getattr(theirs, name), getattr(rig, name)):
            raise InputError(
                f"{folder} was captured on another rig ({name} {getattr(theirs, name)}, not "
                f"{getattr(rig, name)}); pass that --rig."
            )
    return not stored.get(f"{colour}_registration")
