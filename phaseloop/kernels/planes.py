"""Diopters to plane indices, with holes filled."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton

# A key is distance * STEP + plane, so the least key is the nearest known pixel's. Holes start far.
STEP = 32
HOLE = 2**29


def assign_planes(diopters: Tensor, planes: Tensor, fallback: int) -> Tensor:
    """float32 (rows, columns), NaN at holes -> uint8 index of the nearest of `planes`.

    A hole takes the plane of the closest known pixel (in city blocks), or `fallback` if none is.
    """
    if runs_triton(diopters.device):
        from phaseloop.kernels.triton.planes import nearest_planes

        return nearest_planes(diopters.contiguous(), planes, fallback, STEP, HOLE)
    ordered, order = planes.sort()
    index = order.int()[torch.bucketize(diopters.contiguous(), (ordered[1:] + ordered[:-1]) / 2)]
    holes = diopters.isnan()
    if holes.any():
        keys = _spread(_spread(index.masked_fill(holes, HOLE + fallback)).T.contiguous()).T
        index = keys % STEP
    return index.to(torch.uint8).contiguous()


def _spread(keys: Tensor) -> Tensor:
    """Along each row: the least of key[j] + STEP * |i - j|."""
    ramp = STEP * torch.arange(keys.shape[1], dtype=torch.int32, device=keys.device)
    from_left = (keys - ramp).cummin(1).values + ramp
    from_right = (keys + ramp).flip(1).cummin(1).values.flip(1) - ramp
    return torch.minimum(from_left, from_right)
