"""A picture with its depth, as a camera, a file or a renderer gives it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.clips import Clip
from phaseloop.kernels.resize import decode_srgb

DepthUnit = Literal["m", "mm", "diopter", "relative"]


@dataclass(frozen=True)
class Scene:
    """Make one with `Scene.of` or `Scene.read`."""

    picture: Tensor  # (rows, columns, 1 or 3): uint8, or float32 from 0 to 1
    depth: Tensor | None  # (rows, columns) float32; the same view at any resolution
    depth_unit: DepthUnit | None
    depth_scale: float
    linear: bool  # the picture holds intensity, not sRGB

    @staticmethod
    def of(
        picture: Tensor | np.ndarray,
        depth: Tensor | np.ndarray | None = None,
        depth_unit: DepthUnit | None = None,
        *,
        depth_scale: float = 1.0,
        linear: bool = False,
    ) -> "Scene":
        """From a (rows, columns[, channels]) picture: grey or RGB, then any alpha, which is laid
        over black. Its type is uint8, uint16, or floating point with white at 1."""
        _check_depth_settings(depth is not None, depth_unit, depth_scale)
        pixels = _tensor(picture)
        pixels = pixels[..., None] if pixels.ndim == 2 else pixels
        if pixels.ndim != 3 or pixels.shape[2] > 4 or not pixels.numel():
            raise InputError(
                f"A picture is (rows, columns[, channels]), not {tuple(pixels.shape)}."
            )
        if pixels.dtype == torch.uint16:
            pixels = pixels.float() / 65535
        elif pixels.is_floating_point():
            pixels = pixels.float()
            # Only host data is checked: reading a GPU's would stall the renderer.
            if not linear and not pixels.is_cuda and pixels.nan_to_num(0, 0).max() > 2:
                raise InputError("A floating-point picture has white at 1; divide this one by 255.")
        elif pixels.dtype != torch.uint8:
            raise InputError(f"A picture is uint8, uint16 or floating point, not {pixels.dtype}.")
        if pixels.shape[2] in (2, 4):
            pixels, linear = _over_black(pixels, linear)
        values = None if depth is None else _tensor(depth).float()
        if values is not None:
            _check_same_view(pixels, values)
        return Scene(pixels, values, depth_unit, depth_scale, linear)

    @staticmethod
    def read(
        picture: str | Path,
        depth: str | Path | None = None,
        depth_unit: DepthUnit | None = None,
        *,
        depth_scale: float = 1.0,
    ) -> "Scene":
        """From files."""
        clip = Clip(Path(picture), Path(depth) if depth else None)
        return next(read_scenes(clip, depth_unit, depth_scale))

    def to(self, device: torch.device | None, copy: bool = False) -> "Scene":
        depth = None if self.depth is None else self.depth.to(device=device, copy=copy)
        return replace(self, picture=self.picture.to(device=device, copy=copy), depth=depth)


def read_scenes(clip: Clip, unit: DepthUnit | None, scale: float) -> Iterator[Scene]:
    """The one way from files to scenes. The settings are checked at once."""
    _check_depth_settings(clip.depth_path is not None, unit, scale)

    def scenes() -> Iterator[Scene]:
        for file, picture, linear, depth in clip:
            try:
                yield Scene.of(picture, depth, unit, depth_scale=scale, linear=linear)
            except InputError as error:
                raise InputError(f"{file}: {error}") from error

    return scenes()


def _check_depth_settings(has_depth: bool, unit: str | None, scale: float) -> None:
    if has_depth and unit not in get_args(DepthUnit):
        raise InputError("Depth needs its unit: pass --depth-unit m, mm, diopter or relative.")
    if not has_depth and (unit or scale != 1):
        raise InputError("A depth unit or scale was given, but no depth; pass --depth too.")
    if not (math.isfinite(scale) and scale > 0):
        raise InputError(f"--depth-scale must be positive, not {scale}.")


def _tensor(values: Tensor | np.ndarray) -> Tensor:
    if isinstance(values, Tensor):
        return values.detach()
    return torch.from_numpy(np.require(values, requirements=["C", "W"]))


def _over_black(pixels: Tensor, linear: bool) -> tuple[Tensor, bool]:
    white = 255 if pixels.dtype == torch.uint8 else 1
    if not pixels.is_cuda and (pixels[..., -1] == white).all():
        return pixels[..., :-1], linear
    colour, alpha = pixels[..., :-1] / white, pixels[..., -1:] / white
    return (colour if linear else decode_srgb(colour)) * alpha, True


def _check_same_view(picture: Tensor, depth: Tensor) -> None:
    if depth.ndim != 2 or not depth.numel():
        raise InputError(f"A depth map is (rows, columns), not {tuple(depth.shape)}.")
    (rows, columns), (depth_rows, depth_columns) = picture.shape[:2], depth.shape
    if abs(depth_rows * columns / rows - depth_columns) > 1 + 0.03 * depth_columns:
        raise InputError(
            f"The picture is {columns}x{rows} and its depth {depth_columns}x{depth_rows}. They "
            "must show the same view, so crop one to the other's shape."
        )
