"""Short filters. A convolution layer is ten times slower on a single channel."""

from typing import Any

import torch
from torch import Tensor, nn


class Blur(nn.Module):
    """Separable, and it keeps the mean. It starts as a Gaussian of that sigma, in pixels."""

    def __init__(self, sigma: float, reach: int = 2) -> None:
        super().__init__()
        self.gaussian = nn.Buffer(_gaussian(sigma, reach))
        self.changes = nn.Parameter(torch.zeros(2, len(self.gaussian)))

    def kernels(self) -> Tensor:
        """(2, taps): down, then across."""
        return self.gaussian + 0.1 * (self.changes - self.changes.mean(1, keepdim=True))

    def forward(self, picture: Tensor) -> Tensor:
        down, across = self.kernels()
        return filter_along(filter_along(picture, down, -2), across, -1)


def blurred(values: Tensor, sigma: float, reach: int, axes: tuple[int, ...] = (-2, -1)) -> Tensor:
    """A Gaussian, cut off at `reach`."""
    taps = _gaussian(sigma, reach, values.device)
    for axis in axes:
        values = filter_along(values, taps, axis)
    return values


def _gaussian(sigma: float, reach: int, device: torch.device | None = None) -> Tensor:
    lags = torch.arange(-reach, reach + 1.0, device=device)
    return (-((lags / sigma) ** 2) / 2).softmax(0)


def filter_along(picture: Tensor, taps: Tensor, axis: int) -> Tensor:
    """Correlates one axis with an odd number of taps. The edge's value carries on outside."""
    return _Filter.apply(picture, taps, axis)


class _Filter(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, picture: Tensor, taps: Tensor, axis: int) -> Tensor:
        length, reach = picture.shape[axis], len(taps) // 2
        first, last = picture.narrow(axis, 0, 1), picture.narrow(axis, -1, 1)
        padded = torch.cat([*[first] * reach, picture, *[last] * reach], axis)
        ctx.save_for_backward(padded, taps)
        ctx.axis, result = axis, padded.narrow(axis, 0, length) * taps[0]
        for lag in range(1, len(taps)):
            result.addcmul_(padded.narrow(axis, lag, length), taps[lag])
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor | None, None]:
        (padded, taps), gradient, axis = ctx.saved_tensors, gradients[0].contiguous(), ctx.axis
        length, reach, back = gradient.shape[axis], len(taps) // 2, torch.zeros_like(padded)
        for lag, tap in enumerate(taps):
            back.narrow(axis, lag, length).addcmul_(gradient, tap)
        inner = back.narrow(axis, reach, length)
        for edge, beyond in (0, 0), (-1, -reach):
            inner.narrow(axis, edge, 1).add_(back.narrow(axis, beyond, reach).sum(axis, True))
        if not ctx.needs_input_grad[1]:
            return inner, None, None
        overlaps = [(padded.narrow(axis, lag, length) * gradient).sum() for lag in range(len(taps))]
        return inner, torch.stack(overlaps), None
