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
        self._planes = torch.zeros(2, *size, device=device)
        self._count = 0

    def add(self, scores: Tensor) -> None:
        """The next float32 (planes, rows, columns)."""
        if runs_triton(scores.device):
            from phaseloop.kernels.triton.extremes import update

            update(scores.contiguous(), self._values, self._planes, self._count)
        else:
            (highest, lowest, total), (at_highest, at_lowest) = self._values, self._planes
            beats = torch.empty_like(total)  # on a CPU, booleans and `where` are much slower
            for plane, score in enumerate(scores, self._count):
                at_highest.clamp_(min=torch.gt(score, highest, out=beats).mul_(plane))
                at_lowest.clamp_(min=torch.lt(score, lowest, out=beats).mul_(plane))
                torch.maximum(highest, score, out=highest)
                torch.minimum(lowest, score, out=lowest)
                total += score
        self._count += len(scores)

    def highest(self) -> Tensor:
        """int16 planes."""
        return self._planes[0].short()

    def farthest_from_mean(self) -> Tensor:
        """Madali et al., Eq. 3."""
        highest, lowest, total = self._values
        at_highest, at_lowest = self._planes.short()
        return at_highest.where(highest + lowest >= total * (2 / self._count), at_lowest)
