"""What is timed."""

import os
import platform
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import torch

from phaseloop.files.clips import Clip
from phaseloop.kernels.backend import choose_device
from phaseloop.optics.scene import DepthUnit, Scene, read_scenes
from phaseloop.optics.targets import Target, TargetMaker
from phaseloop.rig import Rig
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.solvers.settings import Settings

_DEMO_FRAMES = 8  # played forward and back


@dataclass(frozen=True)
class Workload:
    """With no source, the demo's scene, as 8-bit frames of the SLM's size in the host's memory."""

    rig: Rig
    settings: Settings
    source: Path | None = None
    depth: Path | None = None
    depth_unit: DepthUnit | None = None
    depth_scale: float = 1.0

    @cached_property
    def device(self) -> torch.device:
        return choose_device(self.settings.device)

    @property
    def machine(self) -> str:
        cores = f"{os.cpu_count()} {platform.machine()} cores"
        name = torch.cuda.get_device_name(self.device) if self.device.type == "cuda" else cores
        return f"{name} with PyTorch {torch.__version__}"

    @cached_property
    def one_laser(self) -> Rig:
        """Green, if the rig has it."""
        return self.rig.only(self.rig.colours[len(self.rig.colours) // 2])

    @cached_property
    def clip(self) -> Clip | None:
        return Clip(self.source, self.depth) if self.source else None

    @cached_property
    def scene(self) -> Scene:
        """The first frame, on the device."""
        return next(self.frames()).to(self.device)

    @cached_property
    def target(self) -> Target:
        """For one laser. Every plane crosses every row, so that none can be skipped."""
        rig, device = self.one_laser, self.device
        stripes = torch.arange(rig.region[1], device=device) * rig.plane_count // rig.region[1]
        target = TargetMaker(rig, device)(self.scene)
        return replace(target, plane=stripes.byte().expand(rig.region).contiguous())

    def frames(self) -> Iterator[Scene]:
        """Without end. A video is decoded as it plays."""
        if not self.clip:
            yield from cycle(self._demo + self._demo[-2:0:-1])
        while self.clip:
            scenes = read_scenes(self.clip, self.depth_unit, self.depth_scale)
            yield from cycle(scenes) if self.clip.is_still else scenes

    @cached_property
    def _demo(self) -> list[Scene]:
        drawn = islice(demo_scenes(self.rig.shape, 60, self.device), _DEMO_FRAMES)
        pictures = (((255 * s.picture.clamp(0, 1).sqrt()).byte(), s.depth) for s in drawn)
        return [Scene.of(*pair, "relative").to(torch.device("cpu")) for pair in pictures]
