"""The filters that Madali et al. compare for cleaning a depth map."""

import torch
from torch import Tensor

from phaseloop.kernels.votes import vote
from phaseloop.kernels.window import over_window
from phaseloop.models.filters import filter_along

REFINEMENTS = "voting", "median", "mean", "gaussian", "none"


def refined(plane: Tensor, count: int, name: str, window: int) -> Tensor:
    """int16 planes below `count` -> float32 planes; the mean and the Gaussian give fractions."""
    if name in ("voting", "median"):
        return vote(plane, count, window, median=name == "median").float()
    if name == "mean":
        return over_window(plane.float()[None], window)[0]
    return blurred(plane.float(), window / 6, window // 2) if name == "gaussian" else plane.float()


def blurred(values: Tensor, sigma: float, reach: int, axes: tuple[int, ...] = (-2, -1)) -> Tensor:
    lags = torch.arange(-reach, reach + 1, device=values.device)
    taps = (-((lags / sigma) ** 2) / 2).softmax(0)
    for axis in axes:
        values = filter_along(values, taps, axis)
    return values
