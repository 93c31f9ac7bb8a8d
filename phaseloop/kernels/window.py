"""Statistics of the square window round each pixel. Borders are replicated."""

from typing import Literal

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton

Statistic = Literal["mean", "variance", "normalised variance"]
DARKEST = 1e-12  # guards a mean of zero


def over_window(values: Tensor, window: int, statistic: Statistic = "mean") -> Tensor:
    """float32 (planes, rows, columns), none negative, in and out. `window` is odd."""
    if runs_triton(values.device):
        from phaseloop.kernels.triton.window import running_sums

        return running_sums(values.contiguous(), window, statistic, DARKEST)
    count, padded = window**2, replicated(values, window // 2)
    mean = window_sums(padded, window).mul_(1 / count)
    if statistic == "mean":
        return mean
    variance = window_sums(padded.square_(), window).addcmul_(mean, mean, value=-count)
    variance.mul_(1 / (count - 1)).clamp_(min=0)
    return variance if statistic == "variance" else variance.div_(mean.clamp_(min=DARKEST))


def replicated(values: Tensor, reach: int) -> Tensor:
    """With that many more pixels on every side of the last two axes."""
    padded = torch.nn.functional.pad(values.flatten(0, -3), (reach,) * 4, "replicate")
    return padded.view(*values.shape[:-2], *padded.shape[-2:])


def window_sums(padded: Tensor, window: int) -> Tensor:
    """Of every whole window. Sums of 1, 2, 4... pixels add up to it, with none of the rounding
    that differences of running totals have."""
    for axis in -2, -1:
        length = padded.shape[axis] - window + 1
        total, done, span = padded.narrow(axis, 0, length), 1, 1
        while 2 * span <= window:
            kept = padded.shape[axis] - span
            padded = padded.narrow(axis, 0, kept) + padded.narrow(axis, span, kept)
            span *= 2
            if window & span:
                total, done = total + padded.narrow(axis, done, length), done + span
        padded = total
    return padded
