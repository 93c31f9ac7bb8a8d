"""Files and webcams as sources for the loop."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import torch

from phaseloop.errors import InputError
from phaseloop.files.clips import Clip
from phaseloop.files.patterns import pattern_files, read_pattern
from phaseloop.files.threads import read_ahead
from phaseloop.optics.scene import DepthUnit, Scene, read_scenes
from phaseloop.rig import Rig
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


def clip_source(path: Path, depth: Path | None, unit: DepthUnit | None, scale: float) -> Source:
    clip = Clip(path, depth)
    read_scenes(clip, unit, scale)  # refuses bad settings before any device is opened
    return Source(lambda: read_scenes(clip, unit, scale), clip.fps, files=clip.files)


def webcam_source(name: str) -> Source:
    from phaseloop.drivers.webcam import Webcam

    webcam = Webcam(int(name.partition(":")[2] or 0))
    return Source(lambda: map(Scene.of, webcam), webcam.fps, live=True)


def pattern_source(path: Path, rig: Rig) -> Source:
    files = pattern_files(path)
    if not files:
        raise InputError(f"{path} has no PNG or BMP patterns.")
    read = partial(read_pattern, rig=rig)
    return Source(lambda: map(torch.from_numpy, read_ahead(read, files)), files=files)
