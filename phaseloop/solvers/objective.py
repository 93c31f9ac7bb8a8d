"""The error of one colour's amplitude: for `gs`, `sgd`, `admm` and the network's training."""

from collections.abc import Sequence

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.solvers.forward import Forward
from phaseloop.solvers.settings import Loss

_TYPICAL_ERROR = 0.01  # it gives L1 the size of L2's gradient, for the rim's price


class Objective:
    """With `fitted`, one scale for all planes is fitted at every step, outside the gradient."""

    def __init__(self, optics: Forward, loss: Loss, fitted: bool) -> None:
        self.optics, self._loss, self._fitted = optics, loss, fitted
        self.wanted = torch.empty(0)

    def aim(self, wanted: Tensor, plane: Tensor) -> None:
        """`wanted` has each pixel in focus, or is a stack of every plane."""
        if self.wanted.shape != wanted.shape:
            self.wanted = torch.empty_like(wanted)  # a CUDA graph needs it to stay in one place
        self.wanted.copy_(wanted)
        self.optics.aim(plane)

    def __call__(self, lights: Sequence[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """From each subframe's light: the loss, as a sum over pixels, and their in-focus fields."""
        if self.wanted.ndim == 3:
            intensities, fields = [self.optics.stack(light) for light in lights], []
        else:
            seen = [self.optics.in_focus(light) for light in lights]
            intensities, fields = [one for one, _ in seen], [field for _, field in seen]
        mean = intensities[0] if len(lights) == 1 else torch.stack(intensities).mean(0)
        shown = (mean + 1e-12).sqrt()
        scale: Tensor | float = 1.0
        if self._fitted:
            with torch.no_grad():
                scale = ((shown * self.wanted).sum() / mean.sum()).clamp(min=1e-2)
        # The error is taken in the light's own units, so that its gradient needs no scale.
        if self._loss == "l2":
            return (shown - self.wanted / scale).square().sum() / 2, fields
        if self._loss == "l1":
            return (shown - self.wanted / scale).abs().sum() * _TYPICAL_ERROR, fields
        assert callable(self._loss)
        loss = self._loss(shown * scale, self.wanted)
        if not (isinstance(loss, Tensor) and loss.ndim == 0 and loss.requires_grad):
            raise InputError("A loss must return one number, as a tensor that depends on `shown`.")
        return loss * shown.numel(), fields
