"""A picture, a video or a folder of frames, paired with its depth."""

import re
from collections.abc import Iterable, Iterator
from itertools import repeat
from pathlib import Path

import numpy as np

from phaseloop.errors import InputError
from phaseloop.files.depth import DEPTH_ONLY_SUFFIXES, DEPTH_SUFFIXES, read_depth
from phaseloop.files.pictures import PICTURE_SUFFIXES, read_picture

PATTERN_NAME = r"phase(_\d+)?\.png"
VIEW_NAME = r"(all_in_focus|target|focal_stack|plane_map)\.png"  # what `solve` puts beside them
PATTERN_SUFFIXES = {".png", ".bmp"}
_DEPTH_NAME = re.compile(r"(?<![a-z])(depth|disp)", re.IGNORECASE)


class Clip:
    """Yields (picture, whether it is linear, depth or None). Mismatches are refused on opening."""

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
            self.count, self.fps = len(video), video.fps
        self.depth_path = depth
        self._depths = self._open_depth(depth) if depth else repeat(None)

    @property
    def files(self) -> list[Path]:
        """Everything that is read."""
        depths = self._depths if isinstance(self._depths, list) else [self.depth_path]
        return [*self._pictures, *filter(None, depths)]

    def __iter__(self) -> Iterator[tuple[np.ndarray, bool, np.ndarray | None]]:
        pictures = (
            map(read_picture, self._pictures)
            if self._video is None
            else ((frame, False) for frame in self._video)
        )
        for (picture, linear), depth in zip(pictures, self._depths, strict=False):
            yield picture, linear, read_depth(depth) if isinstance(depth, Path) else depth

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
            count = len(video)
        if count != self.count:
            raise InputError(f"{depth} has {count} depth frames for {self.count} pictures.")
        return found


def frame_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order: frame 2 comes before frame 10."""

    def order(file: Path) -> list[str]:
        return [
            part.zfill(24) if part.isdigit() else part
            for part in re.split(r"(\d+)", file.name.lower())
        ]

    files = (file for file in folder.iterdir() if file.suffix.lower() in suffixes)
    return sorted((file for file in files if not file.name.startswith(".")), key=order)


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
