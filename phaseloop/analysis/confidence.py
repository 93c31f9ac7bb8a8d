"""How far a depth map can be trusted at each pixel, whatever method made it."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from phaseloop.analysis.cues import Cue
from phaseloop.analysis.volume import Volume
from phaseloop.kernels.window import over_window

_SAMPLES = 8  # planes that tell what defocus looks like


def confidence(volume: Volume, cue: Cue, plane: Tensor, in_focus: Tensor) -> Tensor:
    """From 0 to 1. It is high where the all-in-focus field looks more in focus than the planes in
    general do, and the depth round about is steady."""
    distances = np.linspace(volume.distances[0], volume.distances[-1], _SAMPLES)
    samples = replace(volume, distances=distances, progress=lambda planes: None)
    usual = sum(cue.cost(fields).sum(0) for _, fields in samples.fields()) / _SAMPLES
    gain = ((usual - cue.cost(in_focus[:, None])) / cue.clear).clamp_(-1, 1.5).add_(1)
    focused = over_window(gain, 7)[0].sub_(1.2).div_(0.8).clamp_(0, 1)
    spread = over_window(plane[None] * (64 / volume.shape[0]), 9, "variance")[0]
    return focused.mul_(torch.rsqrt(1 + spread / 2))
