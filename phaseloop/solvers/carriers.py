"""A double-phase start that suits a real panel.

Crosstalk flattens a one-pixel checkerboard, so that no swing makes it dark. Coarser patterns
survive better, at the price of sending their light nearer to the iris.
"""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend
from phaseloop.kernels.double_phase import checkerboard, mean_and_size
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.layers import LAYER_UNIT, soft_layers
from phaseloop.kernels.stages import propagation
from phaseloop.models.model import Model
from phaseloop.optics.padding import solver_hop

# Stripes, as quarters of a cycle from pixel to pixel, down and across. The finest come first.
_STRIPES = (2, 1), (1, 2), (2, 0), (0, 2), (1, 1)
_CLEARANCE = 1.08  # of a carrier's frequency, over the iris's
_DARK = 0.1  # of white's amplitude
_SWINGS = 7  # at which a carrier is tried


def carriers(path: LightPath, device: torch.device) -> list[Tensor]:
    """Patterns of 1 and -1 whose light the iris stops. The checkerboard is always the first."""
    found = [checkerboard(solver_hop(path), device)]
    y, x = (torch.arange(length, device=device) for length in path.shape)
    for down, across in _STRIPES:
        if math.hypot(down, across) / 4 > _CLEARANCE * path.cutoff:
            found.append(1.0 - 2 * ((down * y[:, None] + across * x) // 2 % 2))
    return found


@dataclass(frozen=True)
class Coding:
    """A carrier, and the amplitude that is left at each of evenly spaced swings from 0."""

    carrier: Tensor
    widest: float
    amplitudes: Tensor  # falling from 1

    @staticmethod
    def ideal(carrier: Tensor, widest: float = math.pi / 2) -> "Coding":
        amplitudes = torch.linspace(0, math.pi / 2, 64, device=carrier.device).cos()
        return Coding(carrier, widest, amplitudes)

    def swing(self, amplitude: Tensor) -> Tensor:
        """Interpolated in the arc cosine, where an ideal panel's curve is straight."""
        known, wanted = (values.clamp(-1, 1).acos() for values in (self.amplitudes, amplitude))
        after = torch.searchsorted(known, wanted).clamp(1, len(known) - 1)
        part = (wanted - known[after - 1]) / (known[after] - known[after - 1]).clamp(min=1e-6)
        return (after - 1 + part.clamp(0, 1)) * (self.widest / (len(known) - 1))


@torch.no_grad()
def best_coding(model: Model, path: LightPath, widest: float) -> Coding:
    """By the model, the first carrier that goes dark with swing to spare; or else the darkest."""
    candidates, plane = carriers(path, model.device), model.blueprint.trained[:1]
    if not path.blocks_carrier:
        return Coding.ideal(candidates[0])
    swings, tried = torch.linspace(0, widest, _SWINGS).tolist(), []
    for carrier in candidates:
        left = torch.stack([model(math.pi + swing * carrier, plane).median() for swing in swings])
        left, darkest = left / left[0], int(left.argmin())
        # Amplitudes have no sign. Past the darkest, and where it overshoots, they are negative.
        left[darkest + 1 :] *= -1
        if 1 < darkest < _SWINGS - 1 and left[darkest - 1] < -left[darkest + 1]:
            left[darkest] *= -1
        tried.append(Coding(carrier, widest, left.cummin(0).values))
        if tried[-1].amplitudes[-2] < _DARK:
            return tried[-1]
    return min(tried, key=lambda coding: float(coding.amplitudes[-2]))


class Start:
    """From a canvas to a phase, for one colour."""

    def __init__(self, path: LightPath, device: torch.device, backend: Backend = "auto") -> None:
        self._path = path
        hop = solver_hop(replace(path, region=path.shape))
        self._optics = propagation(hop, device, torch.cfloat, backend, keep=True)

    def __call__(self, canvas: Tensor, plane: Tensor, coding: Coding) -> Tensor:
        layers = soft_layers(plane, len(self._path.distances), self._path.shape)
        mean, size = mean_and_size(
            self._optics.adjoint((layers * (canvas / LAYER_UNIT)).to(torch.cfloat))
        )
        return math.pi + mean + coding.carrier * coding.swing(size)
