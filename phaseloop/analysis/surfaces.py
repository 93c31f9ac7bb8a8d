"""Sums over the surface that each pixel lies on: what is near it in the picture and in depth."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.follow import sampled
from phaseloop.models.filters import blurred

_LAYERS, _THICKNESS = 32, 1.5  # of the depth range; and how many of them a surface spans


class Surfaces:
    """A bilateral grid (Chen, Paris and Durand 2007) whose cells are `sigma` pixels wide."""

    def __init__(self, depth: Tensor, sigma: float) -> None:
        """`depth` is (rows, columns), from 0 to 1."""
        rows, columns = depth.shape
        y, x = (torch.arange(n, device=depth.device) / sigma for n in depth.shape)
        places = torch.stack(torch.broadcast_tensors(x, y[:, None], depth * _LAYERS), -1)
        self._size = _LAYERS + 1, math.ceil(rows / sigma) + 1, math.ceil(columns / sigma) + 1
        x, y, z = places.round().long().unbind(-1)
        self._cells = ((z * self._size[1] + y) * self._size[2] + x).flatten()
        self._places = places / (places.new_tensor(self._size[::-1]) - 1) * 2 - 1

    def sums(self, values: Tensor) -> Tensor:
        """(channels, rows, columns), in and out. A pixel's own value has a weight of about 1."""
        grid = values.new_zeros(len(values), math.prod(self._size))
        grid = grid.index_add_(1, self._cells, values.flatten(1)).view(-1, *self._size)
        grid = blurred(blurred(grid, _THICKNESS, 4, (1,)), 1, 2)
        found = sampled(grid, self._places, "bilinear", "zeros")
        return found.mul_((2 * math.pi) ** 1.5 * _THICKNESS)
