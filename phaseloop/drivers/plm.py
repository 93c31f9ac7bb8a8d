"""The picture that drives TI's 0.67 inch phase light modulator: four electrodes to a mirror."""

from functools import cache

import torch
from torch import Tensor

_CELLS = 3, 2, 1, 7, 0, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12  # the four bits of each state
_BITS = (1, 3), (0, 2)  # which of them each electrode takes


def electrodes(frame: Tensor) -> Tensor:
    """(rows, columns, 4) grey levels -> twice the size, and mirrored, as the device takes it.

    Each is 0 or 255, so all eight bit planes of a channel show the same pattern.
    """
    rows, columns, _ = frame.shape
    bits = _table(frame.device)[frame.int()].permute(0, 3, 1, 4, 2)
    picture = bits.reshape(2 * rows, 2 * columns, 4).flip(1)
    picture[..., 3] = 255
    return picture


@cache
def _table(device: torch.device) -> Tensor:
    cells = torch.tensor(_CELLS).repeat_interleave(256 // len(_CELLS))
    return ((cells[:, None, None] >> torch.tensor(_BITS) & 1) * 255).to(device, torch.uint8)
