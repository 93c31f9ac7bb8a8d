"""The solvers' stages in plain PyTorch: the twins of `fused_descent.py`.

`stages.py` says what their methods do.
"""

import math

import torch
from torch import Tensor

from phaseloop.kernels.double_phase import checkerboard, mean_and_size
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.flaws import Flaws
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.layers import LAYER_UNIT
from phaseloop.kernels.plain import PlainPropagation
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.transfer import rim_weight


class PlainFocus:
    """A measured pupil has a soft edge of its own, so then the rim is free."""

    def __init__(
        self, hop: Hop, device: torch.device, dtype: torch.dtype, pupil: Tensor | None = None
    ) -> None:
        self._hop, self.optics = hop, PlainPropagation(hop, device, dtype, pupil=pupil)
        self._rim = (rim_weight(hop, device) * (pupil is None) / math.prod(hop.grid)).to(dtype)
        # For each plane in use: its rows, and its pixels' flat places in them and in the region.
        self._pixels: dict[int, tuple[slice, Tensor, Tensor]] = {}

    def aim(self, plane: Tensor) -> None:
        top, left = (part.start for part in self._hop.window)
        self._pixels = {}
        for index in range(len(self._hop.distances)):
            y, x = (plane == index).nonzero(as_tuple=True)
            if len(y):
                first, last = int(y[0]), int(y[-1])
                places = (y - first) * self._hop.grid[1] + x + left, y * plane.shape[1] + x
                self._pixels[index] = slice(top + first, top + last + 1), *places

    def forward(self, light: Tensor) -> tuple[Tensor, Tensor]:
        optics, shown = self.optics, light.new_empty(self._hop.region)
        spectrum = optics.to_spectrum(light, optics.slm_rows)
        for index, (rows, in_lines, in_region) in self._pixels.items():
            lines = optics.from_spectrum(spectrum * optics.transfer[index], rows)
            shown.view(-1).index_copy_(0, in_region, lines.flatten().index_select(0, in_lines))
        return shown, spectrum

    def backward(self, gradient: Tensor, kept: Tensor, loss: Tensor | None = None) -> Tensor:
        """The rim's price is added to `loss`."""
        total, gradient = kept * self._rim, gradient.flatten()
        if loss is not None:
            loss += torch.vdot(kept.flatten(), total.flatten()).real
        for index, (rows, in_lines, in_region) in self._pixels.items():
            lines = total.new_zeros(rows.stop - rows.start, self._hop.grid[1])
            lines.view(-1).index_copy_(0, in_lines, gradient.index_select(0, in_region))
            self.optics.gather(total, index, lines, rows)
        return self.optics.to_slm(total)


class _Residuals:
    def __init__(self, focus: PlainFocus, phase: Tensor, velocity: Tensor) -> None:
        self._focus, self._phase, self._velocity = focus, phase, velocity

    def aim(self, amplitude: Tensor, plane: Tensor) -> None:
        self._wanted = amplitude.clone()
        self._focus.aim(plane)

    def _gradient(self, light: Tensor, slope: Tensor, schedule: Schedule) -> Tensor:
        shown, kept = self._focus.forward(light)
        amplitude = power(shown).add_(1e-18).sqrt_()
        error = amplitude - self._wanted
        schedule.loss[0] += error.square().sum()
        back = self._focus.backward(shown.mul_(error.div_(amplitude)), kept, schedule.loss[0])
        schedule.advance()
        return schedule.gradient(back, slope)


class PlainDescent(_Residuals):
    def __init__(self, hop: Hop, phase: Tensor, velocity: Tensor) -> None:
        super().__init__(PlainFocus(hop, phase.device, phase.dtype.to_complex()), phase, velocity)

    def start(self, canvas: Tensor, layers: Tensor) -> None:
        optics = self._focus.optics
        total = optics.empty_spectrum()
        for index, layer in enumerate(layers):
            used = layer.amax(1).nonzero()
            if len(used):
                rows = slice(int(used[0]), int(used[-1]) + 1)
                optics.gather(total, index, (canvas[rows] * layer[rows]).to(total.dtype), rows)
        mean, size = mean_and_size(optics.to_slm(total) / LAYER_UNIT)
        swing = size.clamp_(-1, 1).acos_().mul_(checkerboard(optics.hop, size.device))
        self._phase.copy_(math.pi + mean + swing)
        self._velocity.zero_()

    def refresh(self) -> None:
        """Nothing is kept of the phase."""

    def iterate(self, schedule: Schedule) -> None:
        light = phasor(self._phase)
        schedule.descend(self._phase, self._velocity, self._gradient(light, light, schedule))


class PlainFlawedDescent(_Residuals):
    def __init__(self, flaws: Flaws, phase: Tensor, velocity: Tensor) -> None:
        super().__init__(
            PlainFocus(flaws.hop, phase.device, torch.cfloat, flaws.pupil), phase, velocity
        )
        self._flaws = flaws

    def iterate(self, schedule: Schedule) -> None:
        gradient = self._gradient(*self._flaws.light_and_slope(self._phase), schedule)
        schedule.descend_within(self._flaws.limits, self._phase, self._velocity, gradient)
