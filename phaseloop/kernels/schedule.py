"""The solver's step length and momentum. They live on the device, so a GPU never waits for them."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton

LOSS_SLOTS = 64  # blocks add their share of the loss to different slots, so that they do not queue
SHRINK = 0.7
MOST_MOMENTUM = 0.95


class Schedule:
    """Nesterov's momentum k / (k + 3). When the loss rises, the step shrinks and k returns to 0."""

    def __init__(self, first_step: float, device: torch.device) -> None:
        self._first = torch.tensor([first_step, 0, 0, math.inf], device=device)
        self.state = self._first.clone()  # step, momentum, k, the last loss
        self.step, self.momentum, self._count, self.last_loss = self.state
        self.loss = torch.zeros(LOSS_SLOTS, dtype=torch.float64, device=device)

    def reset(self) -> None:
        self.state.copy_(self._first)
        self.loss.zero_()

    def hurry(self, count: Tensor) -> None:
        """As if that many steps had already built up the momentum."""
        self._count.copy_(count)

    def expect_jolt(self) -> None:
        """The phase was moved from outside. So the loss may double, and momentum is held back."""
        self.last_loss.mul_(2)
        self._count.clamp_(max=3)

    def advance(self) -> None:
        """Takes the loss gathered since the last call, and sets the next step and momentum."""
        if runs_triton(self.state.device):
            from phaseloop.kernels.triton.schedule import advance

            advance[(1,)](self.state, self.loss, SHRINK, MOST_MOMENTUM, SLOTS=LOSS_SLOTS)
        else:
            _advance(self.state, self.loss)

    def descend(self, phase: Tensor, velocity: Tensor, gradient: Tensor) -> None:
        """One step, in place. The gradient is used up."""
        velocity.mul_(self.momentum).add_(gradient)
        phase.sub_(gradient.addcmul_(velocity, self.momentum).mul_(self.step))

    def descend_within(
        self, limits: tuple[float, float], phase: Tensor, velocity: Tensor, gradient: Tensor
    ) -> None:
        """A pixel that presses on a limit gathers no momentum."""
        self.descend(phase, velocity, gradient.mul_(phase != torch.where(gradient > 0, *limits)))
        phase.clamp_(*limits)


def _advance(state: Tensor, slots: Tensor) -> None:
    step, _, count, last = state
    loss = slots.sum().float()
    rose = loss > last
    step, count = torch.where(rose, step * SHRINK, step), torch.where(rose, 0, count + 1)
    state.copy_(torch.stack([step, (count / (count + 3)).clamp(max=MOST_MOMENTUM), count, loss]))
    slots.zero_()
