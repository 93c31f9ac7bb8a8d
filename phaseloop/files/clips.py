"""A picture, a video or a folder of frames, paired with its depth."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.depth import DEPTH_ONLY_SUFFIXES, DEPTH_SUFFIXES, read_depth
from phaseloop.files.pictures import PICTURE_SUFFIXES, read_picture
from phaseloop.files.reading import frame_files
from phaseloop.files.threads import read_ahead

_DEPTH_NAME = re.compile(r"(?<![a-z])(depth|disp)", re.IGNORECASE)


class ClipFrame(NamedTuple):
    file: Path
    picture: np.ndarray
    linear: bool
    depth: np.ndarray | None


class Clip:
    """Frames are decoded ahead, on other threads. Mismatches are refused on opening."""

    def __init__(self, source: Path, depth: Path | None = None) -> None:
        for path in filter(None, (source, depth)):
            if not path.exists():
                raise InputError(f"There is no file or folder {path}.")
        self.source = source
        self.is_still = source.is_file() and source.suffix.lower() in PICTURE_SUFFIXES
        self.fps: float | None = None
        self._video: Iterable[np.ndarray] | None = None
        self._pictures = [source]
        if source.is_dir():
            self._pictures, beside = _split_folder(source)
            depth = depth or beside
        self.count = len(self._pictures)
        if source.is_file() and not self.is_still:
            from phaseloop.files.video import Video

            self._video = video = Video(source)
            self.count, self.fps = video.count, video.fps
        self.depth_path = depth
        self._depths = self._open_depth(depth) if depth else repeat(None)

    @property
    def files(self) -> list[Path]:
        """Everything that is read."""
        depths = self._depths if isinstance(self._depths, list) else [self.depth_path]
        return [*self._pictures, *filter(None, depths)]

    def __iter__(self) -> Iterator[ClipFrame]:
        pictures: Iterable[Path | np.ndarray] = self._video or self._pictures
        return read_ahead(lambda pair: self._read(*pair), zip(pictures, self._depths, strict=False))

    def _read(self, picture: Path | np.ndarray, depth: Path | np.ndarray | None) -> ClipFrame:
        values = read_depth(depth) if isinstance(depth, Path) else depth
        if isinstance(picture, Path):
            return ClipFrame(picture, *read_picture(picture), values)
        return ClipFrame(self.source, picture, False, values)

    def _open_depth(self, depth: Path) -> Iterable[Path | np.ndarray | None]:
        found: Iterable[Path | np.ndarray]
        if depth.is_dir():
            files = frame_files(depth, DEPTH_SUFFIXES)
            files = [file for file in files if _is_depth(file)] or files
            if self._video is None:
                return _pair(self._pictures, files, depth)
            found, count = files, len(files)
        elif depth.suffix.lower() in DEPTH_SUFFIXES:
            return repeat(read_depth(depth))
        else:
            from phaseloop.files.video import Video

            found = video = Video(depth, depth=True)
            count = video.count
        if count != self.count:
            raise InputError(f"{depth} has {count} depth frames for {self.count} pictures.")
        return found


def _is_depth(file: Path) -> bool:
    name = re.sub(r"disp(?!arity)[a-z]+", "", file.stem, flags=re.IGNORECASE)  # not "display"
    return file.suffix.lower() in DEPTH_ONLY_SUFFIXES or bool(_DEPTH_NAME.search(name))


def _split_folder(folder: Path) -> tuple[list[Path], Path | None]:
    """The pictures, and the folder that holds depth beside them, if there is any."""
    inner = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    home = next((inner[name] for name in ("rgb", "color", "colour") if name in inner), folder)
    files = frame_files(home, DEPTH_SUFFIXES)
    pictures = [file for file in files if not _is_depth(file)]
    if not pictures:
        raise InputError(
            f"{folder} has no pictures (files named depth or disparity count as depth)."
        )
    return pictures, inner.get("depth", home if len(pictures) < len(files) else None)


def _pair(pictures: list[Path], depths: list[Path], folder: Path) -> list[Path]:
    """By name; or, if the names differ, by the numbers in them; never by position."""

    def name(file: Path) -> object:
        return re.sub(r"depth|disparity|disp|colou?r|rgb|image|[\W_]", "", file.stem.lower())

    def numbers(file: Path) -> object:
        return tuple(map(int, re.findall(r"\d+", file.stem)))

    for key in (lambda file: file.stem), name, numbers:
        by_key = {key(file): file for file in depths}
        unpaired = [file for file in pictures if key(file) not in by_key]
        distinct = len(by_key) == len(depths) and len(set(map(key, pictures))) == len(pictures)
        if distinct and not unpaired:
            return [by_key[key(file)] for file in pictures]
    if unpaired:
        raise InputError(f"{unpaired[0]} has no depth map of the same name or number in {folder}.")
    raise InputError(f"Frames cannot be paired with {folder}: give each pair one name or number.")
