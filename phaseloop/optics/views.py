"""Amplitudes as pictures for people: (channels, rows, columns) uint8 sRGB."""

import torch
from torch import Tensor

from phaseloop.kernels.resize import encode_srgb
from phaseloop.rig import Rig

_STEPS = 1024  # of amplitude, which is close to even in sRGB


def to_srgb(amplitude: Tensor) -> Tensor:
    """Amplitude 1 is white."""
    steps = torch.linspace(0, 1, _STEPS, device=amplitude.device)
    table = (255 * encode_srgb(steps**2)).round().to(torch.uint8)
    index = (amplitude * (_STEPS - 1) + 0.5).clamp_(max=_STEPS - 1).int()
    return table.index_select(0, index.flatten()).view(index.shape)


def exposed(amplitude: Tensor, rig: Rig) -> Tensor:
    """(wavelengths, ...) dimmed, if a rig with no iris has made it brighter than white."""
    if rig.apertures[0] is not None:
        return amplitude
    return torch.stack([colour / max(highlight(colour), 1) for colour in amplitude])


def highlight(amplitude: Tensor) -> float:
    """What all but the brightest hundredth lies under; or the brightest, if that would be dark."""
    top = float(amplitude.flatten()[:: 1 + amplitude.numel() // 50_000].quantile(0.99))
    return max(top, 0.02 * float(amplitude.max())) or 1.0
