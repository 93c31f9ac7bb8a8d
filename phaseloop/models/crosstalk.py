"""A panel's fringing fields blur its phase within each pixel, before it becomes light."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn

from phaseloop.models.filters import filter_along

_PARTS = -1 / 3, 0, 1 / 3  # of a pixel, each way
_DELAY_REACH = 3
REACH = 2 + _DELAY_REACH  # pixels, of the blur and the delay together


class Crosstalk(nn.Module):
    """The blur is a Gaussian on each axis, and a free change to it for other shapes."""

    def __init__(self, cutoff: float, sigma: float) -> None:
        super().__init__()
        self.widths = nn.Parameter(torch.full((2,), math.log(sigma)))
        self.changes = nn.Parameter(torch.zeros(2, 3, 5))  # axis, part, neighbour
        edges = torch.tensor([-9, -1.5, -0.5, 0.5, 1.5, 9])
        self.edges = nn.Buffer(edges - torch.tensor(_PARTS)[:, None])
        self.delay = nn.Buffer(_delay(_PARTS[0], min(cutoff, 0.42)))

    def kernels(self) -> Tensor:
        """The share of each neighbour's phase: (axis, part, neighbour)."""
        gaussian = torch.special.ndtr(self.edges / self.widths.exp()[:, None, None]).diff()
        return gaussian + 0.01 * (self.changes - self.changes.mean(-1, keepdim=True))

    def mean_phase(self, phase: Tensor) -> Tensor:
        """Over each pixel's parts."""
        down, across = self.kernels().mean(1)
        return filter_along(filter_along(phase, down, -2), across, -1)

    def forward(self, phase: Tensor, reflect: Callable[[Tensor], Tensor]) -> Tensor:
        """`reflect` makes light of each part's phase. The result has one value a pixel again."""
        for axis, parts in zip((-2, -1), self.kernels(), strict=True):
            phase = torch.stack([filter_along(phase, taps, axis) for taps in parts])
        light, delays = reflect(phase), (self.delay, self.delay.flip(0))
        for axis in -1, -2:
            first, middle, last = light.unbind(1)
            light = (
                middle + filter_along(first, delays[0], axis) + filter_along(last, delays[1], axis)
            )
        return torch.complex(*(light / 9))


def _delay(pixels: float, cutoff: float) -> Tensor:
    """The taps that best move a picture by that much, for frequencies below the cutoff."""
    lags = torch.arange(-_DELAY_REACH, _DELAY_REACH + 1, dtype=torch.float64)
    overlaps = torch.sinc(2 * cutoff * (lags[:, None] - lags)) + 1e-6 * torch.eye(len(lags))
    return torch.linalg.solve(overlaps, torch.sinc(2 * cutoff * (lags + pixels))).float()
