"""What a scene looks like in natural light, focused at each plane."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.fft_sizes import fast_length
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.window import replicated


def focal_stack(amplitude: Tensor, plane: Tensor, path: LightPath) -> Tensor:
    """(rows, columns) -> (planes, rows, columns) amplitudes.

    Each layer's intensity is blurred by the disc that the iris makes at that defocus. Layers are
    laid over one another from the SLM to the eye, and the sum is scaled to make up for the
    hidden parts, which a depth map lacks.
    """
    slope = math.tan(math.asin(min(0.9, path.wavelength * min(path.cutoff, 0.5))))
    reach = (
        math.ceil(min(slope * (max(path.distances) - min(path.distances)), max(plane.shape))) + 1
    )
    grid = [fast_length(length + 2 * reach) for length in plane.shape]
    y, x = (torch.fft.fftfreq(length, 1 / length, device=plane.device) for length in grid)
    inside = ..., slice(reach, reach + len(plane)), slice(reach, reach + plane.shape[1])
    radii, behind = torch.hypot(y[:, None], x), torch.zeros_like(amplitude)
    stack = amplitude.new_zeros(len(path.distances), 2, *plane.shape)  # light, and its cover
    for index in sorted(plane.unique().tolist(), key=lambda index: path.distances[index]):
        mask = (plane == index).float()
        parts = torch.stack([mask * amplitude.square(), mask, behind.add_(mask)])
        spectra = torch.fft.rfft2(replicated(parts, reach), grid)
        for picture, focus in zip(stack, path.distances, strict=True):
            radius = min(slope * abs(focus - path.distances[index]), reach - 1)
            disc = (radius + 1 - radii).clamp(0, 1)
            blurred = torch.fft.irfft2(spectra * torch.fft.rfft2(disc / disc.sum()), grid)
            layer = blurred[inside][:2] / blurred[inside][2].clamp(min=1e-3)
            picture.mul_((1 - layer[1]).clamp(0, 1)).add_(layer)
    return (stack[:, 0] / stack[:, 1].clamp(min=1e-3)).clamp_(min=0).sqrt_()
