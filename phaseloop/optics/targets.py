"""Scene to target: the amplitude wanted at each pixel of the region, and that pixel's plane."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.hop import Size, centred
from phaseloop.kernels.planes import assign_planes
from phaseloop.kernels.resize import to_amplitude
from phaseloop.optics.scene import Scene
from phaseloop.rig import COLOURS, Rig

Framing = Literal["cover", "contain"]


@dataclass(frozen=True)
class Target:
    amplitude: Tensor  # (wavelengths, rows, columns) float32, white at 1
    plane: Tensor  # (rows, columns) uint8


class TargetMaker:
    """Makes targets on the device, without waiting for it.

    `fit`: "cover" crops the picture to fill the region; "contain" shows all of it, with black bars.
    `plane`: where a picture with no depth goes; by default the middle plane.
    """

    def __init__(
        self, rig: Rig, device: torch.device, fit: Framing = "cover", plane: int | None = None
    ) -> None:
        self._flat = rig.checked_plane(plane)
        if fit not in ("cover", "contain"):
            raise InputError(f"The fit is cover or contain, not {fit!r}.")
        self._rig, self._device, self._fit, self._plane = rig, device, fit, plane
        self._diopters = torch.tensor(rig.optics.planes_diopters, device=device)

    def __call__(self, scene: Scene) -> Target:
        rig, scene = self._rig, scene.to(self._device)
        if scene.depth is not None and self._plane is not None:
            raise InputError("--plane places a picture that has no depth; drop it or the depth.")
        crop, size = self._placement(scene)
        picture = scene.picture[crop]
        if picture.shape[2] == 3 and len(rig.colours) == 1:
            picture = picture.narrow(2, COLOURS.index(rig.colours[0]), 1)
        amplitude = to_amplitude(picture, size, scene.linear)
        if size != rig.region:
            amplitude = self._padded(amplitude, 0)
        if scene.depth is None:
            plane = amplitude.new_full(rig.region, self._flat, dtype=torch.uint8)
        else:
            diopters = self.diopters(scene)
            diopters = diopters if size == rig.region else self._padded(diopters, math.nan)
            plane = assign_planes(diopters, self._diopters, self._flat)
        return Target(amplitude.expand(len(rig.colours), -1, -1), plane)

    def diopters(self, scene: Scene) -> Tensor:
        """The depth under each pixel of the placed picture. Holes are NaN."""
        assert scene.depth is not None
        crop, size = self._placement(scene)
        depth = scene.depth.to(self._device)
        for axis, part in enumerate(crop):
            zoom = depth.shape[axis] / scene.picture.shape[axis]
            if zoom != 1 or not depth.shape[axis] == size[axis] == part.stop - part.start:
                centres = torch.arange(size[axis], device=self._device) + 0.5
                at = (part.start + centres * ((part.stop - part.start) / size[axis])) * zoom
                depth = depth.index_select(axis, at.int().clamp(max=depth.shape[axis] - 1))
        depth = depth.nan_to_num(math.nan, math.nan, math.nan)
        if scene.depth_unit == "diopter":
            return depth * scene.depth_scale
        if scene.depth_unit == "relative":
            low, high = depth.nan_to_num(math.inf).min(), depth.nan_to_num(-math.inf).max()
            far, near = min(self._rig.optics.planes_diopters), max(self._rig.optics.planes_diopters)
            return (depth - low) * ((near - far) / (high - low)) + far  # all NaN if flat
        metres = scene.depth_scale * (1e-3 if scene.depth_unit == "mm" else 1)
        return torch.where(depth > 0, (1 / metres) / depth, math.nan)

    def _placement(self, scene: Scene) -> tuple[tuple[slice, slice], Size]:
        """The part of the picture that is shown, and its size in the region."""
        (rows, columns), (height, width) = scene.picture.shape[:2], self._rig.region
        zooms = height / rows, width / columns
        if self._fit == "contain":
            size = max(1, round(rows * min(zooms))), max(1, round(columns * min(zooms)))
            return (slice(0, rows), slice(0, columns)), size
        part = max(1, round(height / max(zooms))), max(1, round(width / max(zooms)))
        return centred(part, (rows, columns)), (height, width)

    def _padded(self, values: Tensor, fill: float) -> Tensor:
        padded = values.new_full((*values.shape[:-2], *self._rig.region), fill)
        padded[(..., *centred((values.shape[-2], values.shape[-1]), self._rig.region))] = values
        return padded

    def depth_notes(self, scene: Scene) -> list[str]:
        """What is odd about the scene's depth: the usual sign of a wrong unit."""
        planes = sorted(self._rig.optics.planes_diopters)
        if scene.depth is None or len(planes) == 1:
            return []
        diopters = self.diopters(scene)
        known = diopters[~diopters.isnan()]
        if not len(known):
            return ["The depth map is all holes or all one value, so the middle plane is used."]
        low, high = 1.5 * planes[0] - 0.5 * planes[1], 1.5 * planes[-1] - 0.5 * planes[-2]
        outside = float(((known < low) | (known > high)).float().mean())
        span = f"The scene spans {known.min():.3g} to {known.max():.3g} diopters"
        check = "Check --depth-unit and --depth-scale."
        if outside > 0.05:
            return [
                f"{span}: {outside:.0%} of it is outside the planes ({planes[0]:g} to "
                f"{planes[-1]:g}) and goes to the end ones. {check}"
            ]
        if _one_plane(known, self._diopters):
            return [f"{span}, so all of it lands on one plane. {check}"]
        return []


def _one_plane(diopters: Tensor, planes: Tensor) -> bool:
    return bool(
        (planes - diopters.min()).abs().argmin() == (planes - diopters.max()).abs().argmin()
    )
