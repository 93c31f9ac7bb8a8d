"""The simulated SLM: a `Display` that shows each frame after a delay, and settles slowly."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from phaseloop.rig import Rig
from phaseloop.runtime.pacing import Clock


@dataclass(frozen=True)
class Shown:
    since: float
    pixels: np.ndarray  # RGBA


class SimulatedSlm:
    name = "simulated SLM"
    transport = "host memory"
    vsync_period: float | None = None

    def __init__(self, rig: Rig, clock: Clock) -> None:
        assert rig.simulation
        self._rig, self._settings, self._clock = rig, rig.simulation, clock
        self._rng = np.random.default_rng([self._settings.seed, 4])
        self._history = deque([Shown(-math.inf, np.zeros((*rig.shape, 4), np.uint8))], maxlen=32)

    def present(self, frame: Tensor) -> None:
        delay = self._settings.display_delay_ms
        if self._rng.random() < self._settings.slow_flips:
            delay += self._rng.uniform(0, 3 * self._rig.slm.settle_ms)
        since = max(self._clock.now() + delay * 1e-3, self._history[-1].since)  # order is kept
        self._history.append(Shown(since, frame.cpu().numpy().copy()))

    def poll(self) -> bool:
        return True

    def blend(self, start: float, end: float) -> list[tuple[float, np.ndarray]]:
        """The frames that the liquid crystal holds, with their mean shares over that time."""
        times, history = np.linspace(start, end, 9), list(self._history)
        response = max(self._settings.response_ms * 1e-3, 1e-9)
        arrived = [np.mean(1 - np.exp(-(times - s.since).clip(0) / response)) for s in history[1:]]
        shares = -np.diff([1, *arrived, 0])
        return [
            (float(s), shown.pixels) for s, shown in zip(shares, history, strict=True) if s > 1e-4
        ]
