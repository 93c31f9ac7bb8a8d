"""Sampling a picture along a flow, in plain PyTorch."""

import torch
from torch import Tensor


def followed(second: Tensor, flow: Tensor, mode: str, outside: str = "border") -> Tensor:
    """(channels, rows, columns) of the second frame, at the pixels that the flow leaves from."""
    rows, columns = flow.shape[:2]
    y, x = (torch.linspace(-1, 1, n, device=flow.device) for n in (rows, columns))
    x, y = x + flow[..., 0] * (2 / (columns - 1)), y[:, None] + flow[..., 1] * (2 / (rows - 1))
    places = torch.stack([x, y], -1)[None]
    return torch.nn.functional.grid_sample(second[None], places, mode, outside, True)[0]
