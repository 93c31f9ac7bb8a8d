"""How speckled a reconstruction is. Speckle differs between colours where texture mostly does not,
so the ratios of colours are smoothest in focus."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.fields import power
from phaseloop.kernels.measures import detail

FLOOR = 0.02  # of the RMS amplitude; it keeps the logarithm of a dark pixel steady


def opponents(amplitudes: Tensor) -> Tensor:
    """(1 or 3, ...) of RMS 1 -> the logarithms of brightness, red / green and blue / green."""
    red, green, blue = (amplitudes + FLOOR).log_().expand(3, *amplitudes.shape[1:])
    return torch.stack([(red + green).add_(blue).mul_(1 / 3), red - green, blue - green])


def roughness(fields: Tensor, grey: float) -> Tensor:
    """(1 or 3, planes, rows, columns) of RMS 1 -> (planes, rows, columns): the contrast of the two
    colour ratios, plus `grey` times that of the brightness."""
    if runs_triton(fields.device):
        from phaseloop.kernels.triton.roughness import roughness_map

        return roughness_map(fields.contiguous(), grey, FLOOR)
    channels = opponents(power(fields).sqrt_())[: len(fields)]
    brightness, *ratios = detail(channels, "cont")
    return sum(ratios, brightness.mul_(grey))
