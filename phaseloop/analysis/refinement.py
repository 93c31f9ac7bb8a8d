"""The filters that Madali et al. compare for cleaning a depth map."""

from torch import Tensor

from phaseloop.kernels.votes import vote
from phaseloop.kernels.window import over_window
from phaseloop.models.filters import blurred

REFINEMENTS = "voting", "median", "mean", "gaussian", "none"


def refined(plane: Tensor, count: int, name: str, window: int) -> Tensor:
    """int16 planes below `count` -> float32 planes; the mean and the Gaussian give fractions."""
    if name in ("voting", "median"):
        return vote(plane, count, window, median=name == "median").float()
    if name == "mean":
        return over_window(plane.float()[None], window)[0]
    return blurred(plane.float(), window / 6, window // 2) if name == "gaussian" else plane.float()
