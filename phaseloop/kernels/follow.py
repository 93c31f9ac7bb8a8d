"""Sampling between a picture's pixels, in plain PyTorch."""

import torch
from torch import Tensor
from torch.nn import functional


def followed(second: Tensor, flow: Tensor, mode: str, outside: str = "border") -> Tensor:
    """(channels, rows, columns) of the second frame, at the pixels that the flow leaves from."""
    rows, columns = flow.shape[:2]
    y, x = (torch.linspace(-1, 1, n, device=flow.device) for n in (rows, columns))
    x, y = x + flow[..., 0] * (2 / (columns - 1)), y[:, None] + flow[..., 1] * (2 / (rows - 1))
    return sampled(second, torch.stack([x, y], -1), mode, outside)


def sampled(values: Tensor, places: Tensor, mode: str, outside: str) -> Tensor:
    """The channels of a picture or a volume, at (rows, columns, 2 or 3) places: x first, and from
    -1 to 1 between the outermost pixels. A CPU shares out only a batch, so this makes one."""
    (rows, columns, axes), parts = places.shape, 1 if places.is_cuda else torch.get_num_threads()
    if spare := -rows % parts:
        places = functional.pad(places, (0, 0, 0, 0, 0, spare))
    places = places.reshape(parts, *[1] * (axes - 2), -1, columns, axes)
    found = functional.grid_sample(values.expand(parts, *values.shape), places, mode, outside, True)
    return found.movedim(0, 1).reshape(len(values), -1, columns)[:, :rows]
