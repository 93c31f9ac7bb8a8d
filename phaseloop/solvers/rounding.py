"""Solving for a panel with few levels.

Each gradient is taken part of the way from the phase to its nearest levels, and by the end all the
way, but most of the step is applied to the phase itself. So pixels settle on levels whose errors
cancel in the passband, or fall outside the iris.
"""

import math

import torch

from phaseloop.optics.encoding import Encoder
from phaseloop.solvers.solver import Descending, Solver

FEW_LEVELS = 64


class Rounder:
    def __init__(self, solver: Solver, encoder: Encoder, small_steps: bool) -> None:
        self._solver, self._encoder, self._pull = solver, encoder, torch.zeros_like(solver.phase)
        self._undone = 0.98 if small_steps else 0.7  # of each pull; the rest draws pixels in
        self._schedules = solver.schedules if isinstance(solver, Descending) else []

    def pull(self, progress: float) -> None:
        """Call it before each iteration. `progress` runs from 0 to 1."""
        encoder, undo = self._encoder, self._pull * (-self._undone * (progress > 0))
        phase = self._solver.phase + undo
        frames = phase.split(len(encoder.responses))
        gap = torch.cat([encoder.decode(encoder.encode(frame)) for frame in frames]).sub_(phase)
        self._pull = gap.add_(math.pi).remainder_(2 * math.pi).sub_(math.pi).mul_(progress**0.5)
        self._solver.nudge(undo.add_(self._pull))
        for schedule in self._schedules:
            schedule.expect_jolt()
