"""The two halves of double-phase coding, in plain PyTorch."""

import torch
from torch import Tensor

from phaseloop.kernels.hop import Hop

DARK_BIAS = 0.05  # steadies the start's phase where the field is near zero: margins are 4x darker


def mean_and_size(field: Tensor) -> tuple[Tensor, Tensor]:
    """The phase that neighbouring pixels share, and the field's signed size along it."""
    real, imaginary = field.real.contiguous(), field.imag.contiguous()
    mean = torch.atan2(imaginary, real + DARK_BIAS)
    return mean, real * mean.cos() + imaginary * mean.sin()


def checkerboard(hop: Hop, device: torch.device) -> Tensor:
    """1 and -1 over the SLM: which way each pixel swings from the mean."""
    y, x = (torch.arange(length, device=device) for length in hop.shape)
    down, across = (1.0 - 2 * ((at + at // hop.carrier_run) % 2) for at in (y, x))
    return down[:, None] * across
