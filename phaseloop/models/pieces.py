"""A CPU works on a large panel in pieces. Whole, each intermediate result is fetched from the
system and given back, and those page faults take longer than the arithmetic."""

from collections.abc import Callable

import torch
from torch import Tensor

PIECE_PIXELS = 2**17


def by_plane(work: Callable[[Tensor], Tensor], planes: Tensor) -> Tensor:
    if planes.is_cuda or planes[0].numel() <= PIECE_PIXELS:
        return work(planes)
    return torch.cat([work(plane) for plane in planes.split(1)])


def by_strip(work: Callable[[Tensor], Tensor], picture: Tensor, reach: int) -> Tensor:
    """For work whose result depends on no row further away than `reach`."""
    if picture.is_cuda or picture.numel() <= 2 * PIECE_PIXELS:
        return work(picture)
    height, strips = max(PIECE_PIXELS // picture.shape[1], 4 * reach), []
    for top in range(0, len(picture), height):
        above = min(top, reach)
        strips.append(work(picture[top - above : top + height + reach])[above : above + height])
    return torch.cat(strips)
