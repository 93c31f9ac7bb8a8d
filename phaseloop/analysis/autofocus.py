"""Finds the position at which a whole picture is sharpest."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_SAMPLES = 7  # in each sweep
_MOST_SWEEPS = 12
_TOP = 0.8  # a sweep that stays above this share of its best lies on the peak


def sharpness(picture: np.ndarray) -> float:
    """Normalised grey-level variance (GLVN)."""
    return float(picture.var(dtype=np.float64) / max(picture.mean(dtype=np.float64), 1e-12))


@dataclass(frozen=True)
class Focus:
    position: float
    step: float  # of the last sweep, which spans the top of the peak
    scores: dict[float, float]  # by position

    @property
    def is_clear(self) -> bool:
        return min(self.scores.values()) < _TOP * max(self.scores.values())


def sharpest(
    measure: Callable[[float], float], guess: float, step: float, finest: float, lowest: float
) -> Focus | None:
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
            return Focus(_vertex(positions, scores), step, seen)
        step = max(step / 2.5, finest)
    return None


def _vertex(positions: np.ndarray, scores: np.ndarray) -> float:
    """Of the parabola that fits the reciprocals, which is exact for a Lorentzian peak."""
    curve = np.polynomial.Polynomial.fit(positions, 1 / scores, 2, w=scores**2)
    fine = np.linspace(positions[0], positions[-1], 601)
    return float(fine[curve(fine).argmin()])
