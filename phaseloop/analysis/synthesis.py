"""Makes the complex hologram of a picture with depth, layer by layer, with occlusion."""

import math
from typing import Literal

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from phaseloop.analysis.volume import plane_distances
from phaseloop.analysis.wavefront import Wavefront
from phaseloop.errors import InputError
from phaseloop.kernels.fields import phasor
from phaseloop.kernels.periodic import periodic_transfers


def synthesise(
    picture: Tensor | np.ndarray,
    depth: Tensor | np.ndarray,
    pitch: float,
    wavelengths: ArrayLike,
    z_range: tuple[float, float],
    planes: int,
    *,
    phase: Literal["random", "smooth"] = "random",
    seed: int = 0,
) -> Wavefront:
    """`picture` is (rows, columns[, wavelengths]) amplitudes, and `depth` is in metres.

    Each pixel goes to the closest of `planes` even layers, from the front, `z_range[0]`, to the
    back. Light is carried forward from the back, and each layer replaces what lies behind it.
    """
    amplitude, depth = torch.as_tensor(picture).float(), torch.as_tensor(depth)
    if depth.shape != amplitude.shape[:2] or not depth.isfinite().all():
        raise InputError("The depth must be finite, and have the picture's rows and columns.")
    if phase not in ("random", "smooth"):
        raise InputError(f"There is no phase {phase!r}; choose random or smooth.")
    turns = torch.rand(amplitude.shape, generator=torch.Generator().manual_seed(seed))
    angle = turns.to(amplitude.device) * (2 * math.pi * (phase == "random"))
    source = Wavefront.of(phasor(angle, amplitude), pitch, wavelengths)
    front, second = plane_distances(z_range, planes)[:2].tolist()
    step = second - front
    layer = ((depth.to(amplitude.device) - front) / step).round().clamp(0, planes - 1)

    field, nearest = torch.zeros_like(source.field), int(layer.min())
    hops = source.hops([-step, -front - nearest * step])
    colours = (periodic_transfers(hop, hop.distances, amplitude.device) for hop in hops)
    forward, to_hologram = map(torch.stack, zip(*colours, strict=True))
    for index in range(int(layer.max()), nearest - 1, -1):
        field = torch.where(layer == index, source.field, _filtered(field, forward))
    field = _filtered(field, to_hologram)
    return Wavefront(field, source.pitch, source.wavelengths, source.region)


def _filtered(field: Tensor, transfer: Tensor) -> Tensor:
    return torch.fft.ifft2(torch.fft.fft2(field).mul_(transfer))
