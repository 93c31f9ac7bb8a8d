"""Moves what a solver did to one frame along with the picture, for the warm start."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.follow import followed
from phaseloop.kernels.measures import laplacian
from phaseloop.kernels.window import replicated


def carry(values: Tensor, carriers: Tensor, flow: Tensor, trust: Tensor) -> None:
    """In place. Each pixel takes the bicubic value at the end of its flow, times its trust.

    `values` is contiguous (kinds, colours, rows, columns), `carriers` (colours, rows, columns) of 1
    and -1, and `flow` (rows, columns, 2). A move by an odd number of pixels, or by part of one,
    would upset the carrier. So what rides on it is moved apart from what does not.
    """
    if runs_triton(values.device):
        from phaseloop.kernels.triton.carry import split_and_move

        split_and_move(values, carriers, flow.permute(2, 0, 1).contiguous(), trust.contiguous())
        return
    for colour, carrier in zip(values.unbind(1), carriers, strict=True):
        riding = laplacian(replicated(colour, 1)).mul_(-1 / 8)
        parts = torch.cat([colour - riding, riding.mul_(carrier)])
        slow, riding = followed(parts, flow, "bicubic").chunk(2)
        colour.copy_(slow.addcmul_(riding, carrier).mul_(trust))
