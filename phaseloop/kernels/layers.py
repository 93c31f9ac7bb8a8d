"""Soft plane masks for the solver's start. Hard ones ring at every depth edge."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import Size, centred

LAYER_UNIT = 128  # a pixel wholly in one plane
BOX = 8  # the blur is this box twice over: a tent with sigma 3.2, worth 1 dB over sigma 2 at first


def soft_layers(plane: Tensor, count: int, shape: Size) -> Tensor:
    """uint8 plane indices of the region -> (count, *shape) uint8 blurred masks over the whole SLM.

    Outside the region, the indices at its edge carry on.
    """
    top, left = (part.start for part in centred((plane.shape[0], plane.shape[1]), shape))
    layers = plane.new_empty(count, *shape)
    if runs_triton(plane.device):
        from phaseloop.kernels.triton import layers as fast

        fast.blur_masks(plane.contiguous(), layers, top, left, BOX, LAYER_UNIT)
        return layers
    for axis, offset in enumerate((top, left)):
        at = torch.arange(1 - BOX, shape[axis] + BOX - 1, device=plane.device) - offset
        plane = plane.index_select(axis, at.clamp(0, plane.shape[axis] - 1))
    for index, layer in enumerate(layers):
        blurred = _tent(_tent((plane == index).to(torch.uint8), 0).short(), 1)
        divisor = BOX**4 // LAYER_UNIT
        layer.copy_((blurred + divisor // 2) >> (divisor.bit_length() - 1))
    return layers


def _tent(mask: Tensor, axis: int) -> Tensor:
    """Each box sum is three shifted additions."""
    for shift in (1, 2, 4) * 2:
        length = mask.shape[axis] - shift
        mask = mask.narrow(axis, 0, length) + mask.narrow(axis, shift, length)
    return mask
