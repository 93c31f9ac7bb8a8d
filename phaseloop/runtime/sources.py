"""Files and webcams as sources for the loop."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.clips import Clip, pattern_files
from phaseloop.files.pictures import read_pattern
from phaseloop.optics.scene import DepthUnit, Scene, check_depth_settings
from phaseloop.rig import COLOURS, Rig
from phaseloop.runtime.feed import Content

WEBCAM_NAME = re.compile(r"webcam(:\d{1,3})?")


@dataclass(frozen=True)
class Source:
    frames: Callable[[], Iterator[Content]]  # from the beginning, at each call
    fps: float | None = None
    live: bool = False
    files: list[Path] = field(default_factory=list)

    def repeated(self) -> Iterator[Content]:
        while True:
            yield from self.frames()


def scenes(clip: Clip, unit: DepthUnit | None, scale: float) -> Callable[[], Iterator[Scene]]:
    check_depth_settings(clip.depth_path is not None, unit, scale)
    return lambda: (
        Scene.of(picture, depth, unit, depth_scale=scale, linear=linear)
        for picture, linear, depth in clip
    )


def clip_source(path: Path, depth: Path | None, unit: DepthUnit | None, scale: float) -> Source:
    clip = Clip(path, depth)
    return Source(scenes(clip, unit, scale), clip.fps, files=clip.files)


def webcam_source(name: str) -> Source:
    from phaseloop.drivers.webcam import Webcam

    webcam = Webcam(int(name.partition(":")[2] or 0))
    return Source(lambda: map(Scene.of, webcam), webcam.fps, live=True)


def pattern_source(path: Path, rig: Rig) -> Source:
    files = pattern_files(path)
    if not files:
        raise InputError(f"{path} has no PNG or BMP patterns.")
    return Source(lambda: (load_pattern(file, rig) for file in files), files=files)


def load_pattern(path: Path, rig: Rig) -> Tensor:
    """Levels. A one-wavelength rig takes its own channel of a colour pattern."""
    levels = torch.from_numpy(read_pattern(path, rig.shape))
    if len(levels) == 3 and len(rig.colours) == 1:
        return levels[COLOURS.index(rig.colours[0])][None]
    return levels
