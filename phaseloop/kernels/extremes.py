"""Each pixel's highest and lowest score over a stack of planes that passes in slabs."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import Size


class Extremes:
    """Of equal scores, the first plane's counts."""

    def __init__(self, size: Size, device: torch.device) -> None:
        start = torch.tensor([-math.inf, math.inf, 0], device=device)
        self._values = start[:, None, None].repeat(1, *size)  # highest, lowest, total
        self._planes = torch.zeros(2, *size, dtype=torch.int16, device=device)
        self._count = 0

    def add(self, scores: Tensor) -> None:
        """The next float32 (planes, rows, columns)."""
        if runs_triton(scores.device):
            from phaseloop.kernels.triton.extremes import update

            update(scores.contiguous(), self._values, self._planes, self._count)
        else:
            (highest, lowest, total), (at_highest, at_lowest) = self._values, self._planes
            for plane, score in enumerate(scores, self._count):
                # Planes only grow, so a maximum does the work of a slower `where`.
                torch.maximum(at_highest, (score > highest).short().mul_(plane), out=at_highest)
                torch.maximum(at_lowest, (score < lowest).short().mul_(plane), out=at_lowest)
                torch.maximum(highest, score, out=highest)
                torch.minimum(lowest, score, out=lowest)
                total += score
        self._count += len(scores)

    def highest(self) -> Tensor:
        """int16 planes."""
        return self._planes[0]

    def farthest_from_mean(self) -> Tensor:
        """Madali et al., Eq. 3."""
        highest, lowest, total = self._values
        at_highest, at_lowest = self._planes
        return at_highest.where(highest + lowest >= total * (2 / self._count), at_lowest)
