"""Smooth learnable functions: of position, of frequency, of the grey level and of the plane."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn


def cosines(length: int, terms: int) -> Tensor:
    """(terms, length): the slowest waves that fit."""
    return _waves(math.pi * (torch.arange(length) + 0.5) / length, terms)


def polynomials(x: Tensor, terms: int) -> Tensor:
    """(terms, len(x)): Chebyshev's, which are level outside -1 to 1."""
    return _waves(x.float().clamp(-1, 1).acos(), terms)


def _waves(angle: Tensor, terms: int) -> Tensor:
    return (torch.arange(terms)[:, None] * angle).cos()


class SmoothMap(nn.Module):
    """(channels, rows, columns), a sum of products of two bases; it starts at 0. Adam moves every
    weight alike, so each term is scaled: by `sizes` for its channel, and down by its order."""

    def __init__(self, down: Tensor, across: Tensor, sizes: Sequence[float], decay: float) -> None:
        super().__init__()
        order = torch.hypot(torch.arange(len(down))[:, None] * 1.0, torch.arange(len(across)) * 1.0)
        scale = torch.tensor(sizes)[:, None, None] * order.clamp(min=1) ** -decay
        # The bases are not stored, so that the weights outlive a change of the FFT's grid.
        self.down, self.across = (nn.Buffer(basis, persistent=False) for basis in (down.T, across))
        self.scale = nn.Buffer(scale)
        self.weights = nn.Parameter(torch.zeros_like(scale))

    def forward(self) -> Tensor:
        return self.down @ (self.weights * self.scale) @ self.across


class PerPlane(nn.Module):
    """A number for each plane. Those not trained lie on the line that best fits the others."""

    def __init__(self, distances: Sequence[float], trained: Sequence[int], size: float) -> None:
        super().__init__()
        z = torch.tensor(distances, dtype=torch.float64)
        z = z - z[list(trained)].mean()
        line = torch.stack([torch.ones_like(z), z], 1)
        spread = (line @ torch.linalg.pinv(line[list(trained)])).float()
        spread[list(trained)] = torch.eye(len(trained))
        self.spread = nn.Buffer(spread * size)
        self.values = nn.Parameter(torch.zeros(len(trained)))

    def forward(self) -> Tensor:
        return self.spread @ self.values
