"""The solver's step, momentum and boost. They live on the device, so a GPU never waits for them."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton

LOSS_SLOTS = 64  # blocks add their share of the loss to different slots, so that they do not queue
SHRINK = 0.7
MOST_MOMENTUM = 0.95
MOST_EXTRA = 0.03  # of a gradient, from the boost; with no limit, text loses 2 dB at first


class Schedule:
    """Nesterov's momentum k / (k + 3). When the loss rises, the step shrinks, k returns to 0, and
    the boost ends."""

    def __init__(self, first_step: float, boost: float, device: torch.device) -> None:
        self._first = torch.tensor([first_step, 0, boost, 0, math.inf], device=device)
        self.state, self._ever_boosts = self._first.clone(), boost > 0
        self.step, self.momentum, self._boost, self._count, self.last_loss = self.state
        self.loss = torch.zeros(LOSS_SLOTS, dtype=torch.float64, device=device)

    def reset(self) -> None:
        self.state.copy_(self._first)
        self.loss.zero_()

    def hurry(self, count: Tensor) -> None:
        """As if that many steps had already built up the momentum."""
        self._count.copy_(count)

    def expect_jolt(self) -> None:
        """The phase was moved from outside. So the loss may double, momentum is held back, and
        there is no boost, which would magnify the jolt."""
        self._boost.zero_()
        self.last_loss.mul_(2)
        self._count.clamp_(max=3)

    def advance(self) -> None:
        """Takes the loss gathered since the last call, and sets the next step and momentum."""
        if runs_triton(self.state.device):
            from phaseloop.kernels.triton.schedule import advance

            advance[(1,)](self.state, self.loss, SHRINK, MOST_MOMENTUM, SLOTS=LOSS_SLOTS)
        else:
            _advance(self.state, self.loss)

    def gradient(self, back: Tensor, slope: Tensor) -> Tensor:
        """From the light's gradient to the phase's. A pixel's light changes as `slope` turns.

        Where neighbours nearly cancel, to amplitude a, the phase that they share moves the picture
        only by a, so plain descent corrects it 1 / a^2 times too slowly. That part of the gradient
        is scaled by (1 + boost) / (1 + boost a^2), which makes a damped Gauss-Newton step.
        """
        if not self._ever_boosts:
            return _cross(slope.real, slope.imag, back.real, back.imag)
        slope = torch.view_as_real(slope).permute(2, 0, 1).contiguous()
        mirrored = torch.nn.functional.pad(slope, (1, 1), "reflect")
        shared = (mirrored[..., :-2] + mirrored[..., 2:]).add_(slope, alpha=2).mul_(0.25)
        whole, left = (torch.addcmul(real * real, other, other) for real, other in (slope, shared))
        gain = (whole - left).mul_(self._boost).div_(whole.addcmul_(left, self._boost))
        x, y = back.real.contiguous(), back.imag.contiguous()
        own, extra = (_cross(real, other, x, y) for real, other in (slope, shared))
        return own.add_(extra.mul_(gain).clamp_(-MOST_EXTRA, MOST_EXTRA))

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


def _cross(real: Tensor, imaginary: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """The part of the light's gradient, x + iy, that turns that light."""
    return (y * real).addcmul_(x, imaginary, value=-1)


def _advance(state: Tensor, slots: Tensor) -> None:
    step, _, boost, count, last = state
    loss = slots.sum().float()
    rose = loss > last
    step, count = torch.where(rose, step * SHRINK, step), torch.where(rose, 0, count + 1)
    momentum = (count / (count + 3)).clamp(max=MOST_MOMENTUM)
    state.copy_(torch.stack([step, momentum, torch.where(rose, 0, boost), count, loss]))
    slots.zero_()
