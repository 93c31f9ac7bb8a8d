"""To and from a complex field, in plain PyTorch."""

import torch
from torch import Tensor


def phasor(angle: Tensor, size: Tensor | None = None) -> Tensor:
    """Several times quicker than `torch.polar` on a CPU."""
    cos, sin = angle.cos(), angle.sin()
    return torch.complex(cos, sin) if size is None else torch.complex(cos * size, sin * size)


def power(field: Tensor) -> Tensor:
    """Its root is several times quicker than `abs` on a CPU."""
    real, imaginary = torch.view_as_real(field).unbind(-1)
    return torch.addcmul(real * real, imaginary, imaginary)
