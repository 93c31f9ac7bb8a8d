"""Finds the position at which a whole picture is sharpest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phaseloop.analysis.volume import Volume
from phaseloop.kernels.window import DARKEST

_SAMPLES = 7  # in each sweep
_MOST_SWEEPS = 12
_TOP = 0.8  # a sweep that stays above this share of its best lies on the peak


def sharpness(picture: np.ndarray | Tensor) -> float:
    """Normalised grey-level variance (GLVN)."""
    variance, mean = torch.var_mean(torch.as_tensor(picture).float())
    return float(variance / mean.clamp(min=DARKEST))


@dataclass(frozen=True)
class Peak:
    position: float
    step: float  # of the last sweep, which spans the top of the peak
    scores: dict[float, float]  # by position

    @property
    def is_clear(self) -> bool:
        return min(self.scores.values()) < _TOP * max(self.scores.values())


def sharpest(
    measure: Callable[[float], float], guess: float, step: float, finest: float, lowest: float
) -> Peak | None:
    """Sweeps round the guess, moves on while the best is at an end, and then narrows. None if that
    finds no top. Each sweep goes upward, and nothing below `lowest` is tried."""
    seen: dict[float, float] = {}
    for _ in range(_MOST_SWEEPS):
        positions = max(guess - step * (_SAMPLES // 2), lowest) + step * np.arange(_SAMPLES)
        scores = np.array([measure(position) for position in positions])
        seen |= dict(zip(positions.tolist(), scores.tolist(), strict=True))
        best = int(scores.argmax())
        guess = float(positions[best])
        if best == _SAMPLES - 1 or (best == 0 and guess > lowest):
            continue
        if scores.min() > _TOP * scores[best] or step <= finest:
            return Peak(_vertex(positions, scores), step, seen)
        step = max(step / 2.5, finest)
    return None


def sharpest_plane(volume: Volume) -> float:
    """The fractional plane at which a hologram's whole picture is in focus. That is a peak of
    sharpness, unless speckle that vanishes in focus makes a deeper dip between the ends."""
    scores = np.array([sharpness(plane) for _, slab in volume.amplitudes() for plane in slab])
    scores += DARKEST
    dips = scores[[0, -1]].min() - scores.min() > scores.max() - scores[[0, -1]].max()
    scores = 1 / scores if dips else scores
    best = int(scores.argmax())
    if best in (0, len(scores) - 1):
        return float(best)
    return _vertex(np.arange(best - 1, best + 2), scores[best - 1 : best + 2])


def _vertex(positions: np.ndarray, scores: np.ndarray) -> float:
    """Of the parabola that fits the reciprocals, which is exact for a Lorentzian peak."""
    curve = np.polynomial.Polynomial.fit(positions, 1 / scores, 2, w=scores**2)
    fine = np.linspace(positions[0], positions[-1], 601)
    return float(fine[curve(fine).argmin()])
