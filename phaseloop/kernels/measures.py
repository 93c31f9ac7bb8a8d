"""Focus measures (Pertuz et al. 2013): a map of local detail, then a statistic of its window."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.window import Statistic, over_window, replicated

MEASURES: dict[str, Statistic] = {
    "glvn": "normalised variance",
    "glva": "variance",
    "cont": "mean",
    "grat": "mean",
    "teng": "mean",
    "lape": "mean",
}


def focus_measure(amplitudes: Tensor, name: str, window: int) -> Tensor:
    """float32 (planes, rows, columns), in and out."""
    if MEASURES[name] == "mean":
        amplitudes = detail(amplitudes, name)
    return over_window(amplitudes, window, MEASURES[name])


def detail(values: Tensor, name: str) -> Tensor:
    """What the measures that take a mean take it of. (..., planes, rows, columns), in and out."""
    if runs_triton(values.device):
        from phaseloop.kernels.triton.measures import detail_map

        return detail_map(values.contiguous(), name)
    return _DETAILS[name](replicated(values, 1))


def _contrast(padded: Tensor) -> Tensor:
    """Absolute differences to the eight neighbours. Each difference serves both of its ends."""
    across = (padded[..., 1:-1, 1:] - padded[..., 1:-1, :-1]).abs_()
    down = (padded[..., 1:, 1:-1] - padded[..., :-1, 1:-1]).abs_()
    falling = (padded[..., 1:, 1:] - padded[..., :-1, :-1]).abs_()
    rising = (padded[..., :-1, 1:] - padded[..., 1:, :-1]).abs_()
    total = across[..., 1:] + across[..., :-1]
    total.add_(down[..., 1:, :]).add_(down[..., :-1, :])
    total.add_(falling[..., 1:, 1:]).add_(falling[..., :-1, :-1])
    return total.add_(rising[..., :-1, 1:]).add_(rising[..., 1:, :-1])


def _larger_gradient(padded: Tensor) -> Tensor:
    centre = padded[..., 1:-1, 1:-1]
    across, down = padded[..., 1:-1, 2:] - centre, padded[..., 2:, 1:-1] - centre
    return torch.maximum(across.abs_(), down.abs_())


def _sobel_energy(padded: Tensor) -> Tensor:
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    across = (across[..., :-2, :] + across[..., 2:, :]).add_(across[..., 1:-1, :], alpha=2)
    down = (down[..., :-2] + down[..., 2:]).add_(down[..., 1:-1], alpha=2)
    return across.square_().addcmul_(down, down)


def laplacian(padded: Tensor) -> Tensor:
    total = (padded[..., 1:-1, 2:] + padded[..., 1:-1, :-2]).add_(padded[..., 2:, 1:-1])
    return total.add_(padded[..., :-2, 1:-1]).sub_(padded[..., 1:-1, 1:-1], alpha=4)


_DETAILS = {
    "cont": _contrast,
    "grat": _larger_gradient,
    "teng": _sobel_energy,
    "lape": lambda padded: laplacian(padded).square_(),
}
