"""Starts each frame of a video from what the solver did to the last one.

The last frame's correction, its final phase less its cold start, is moved with the picture and
added to the new cold start. Where a block is unchanged, that is the last phase itself. Where its
detail or its depth does not match, as at a cut or an uncovered area, it starts cold.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from phaseloop.kernels.blocks import BLOCK, match_blocks
from phaseloop.kernels.carry import carry
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.measures import laplacian
from phaseloop.kernels.trust import block_trust
from phaseloop.kernels.window import replicated
from phaseloop.optics.targets import Target
from phaseloop.solvers.canvas import Canvas
from phaseloop.solvers.solver import Descending

_REACH = 16  # pixels a frame
_HEAD_START = 4  # steps' worth of momentum; 10 gains more on pans, and loses 1 dB at cuts


@dataclass
class _Frame:
    target: Target
    grey: Tensor  # (rows, columns) uint8, over the SLM
    guide: Tensor  # (2, rows, columns): the picture's detail, and its planes
    cold: Tensor
    iterations: int = 0  # on this target, in all


class WarmStart:
    def __init__(self, solver: Descending, path: LightPath, enough: int) -> None:
        """`enough` iterations make a target solved."""
        self._enough = enough
        self._solver, self._canvas = solver, Canvas(path, solver.phase.device, True)
        self._last: _Frame | None = None

    def forget(self) -> None:
        self._last = None

    def count_iteration(self) -> None:
        if self._last:
            self._last.iterations += 1

    def continues(self, target: Target) -> bool:
        """Whether the target is the last one again, so that the solver need not begin. Once that
        is solved, its pattern is held, and a still scene does not shimmer."""
        last = self._last
        if not last or not torch.equal(target.amplitude, last.target.amplitude):
            return False
        if not torch.equal(target.plane, last.target.plane):
            return False
        if last.iterations >= self._enough:
            for schedule in self._solver.schedules:
                schedule.step.zero_()
        return True

    def take_leave(self) -> Tensor | None:
        """Call it before the solver begins: the last frame's correction and velocity."""
        if not self._last:
            return None
        carried = self._solver.phase.new_empty(2, *self._solver.phase.shape)
        torch.sub(self._solver.phase, self._last.cold, out=carried[0])
        carried[1] = self._solver.velocity
        return carried

    def apply(self, target: Target, carried: Tensor | None) -> None:
        """Call it after the solver has made its cold start."""
        solver, last = self._solver, self._last
        guide = self._canvas(torch.stack([target.amplitude.mean(0), target.plane]))
        grey = (guide[0] * 255).round_().clamp_(0, 255).byte()
        guide[:1] = laplacian(replicated(guide[:1], 1))
        self._last = _Frame(target, grey, guide, solver.phase.clone())
        if last is None or carried is None:
            return
        moves = match_blocks(grey, last.grey, _REACH).permute(2, 0, 1)
        flow = _smoothly(moves, grey).contiguous().permute(1, 2, 0)
        trust = _smoothly(block_trust(guide, last.guide, flow)[None], grey)
        carry(carried, solver.carriers, flow, trust[0])
        solver.velocity.copy_(carried[1])
        solver.nudge(carried[0])
        steps = trust.mean() * _HEAD_START
        for schedule in solver.schedules:
            schedule.hurry(steps)


def _smoothly(blocks: Tensor, picture: Tensor) -> Tensor:
    """From blocks to pixels, with no seams."""
    pixels = functional.interpolate(blocks[None], scale_factor=BLOCK, mode="bilinear")[0]
    return pixels[:, : len(picture), : picture.shape[1]]
