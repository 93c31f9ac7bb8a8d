"""The `fast` solver: a double-phase start, then Nesterov steps at fixed exposure.

Its start alone is the `dpac` solver. The method is in docs/solver.md.
"""

import math

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.graph import capture
from phaseloop.kernels.hop import CORNER, RIM_WEIGHT, LightPath
from phaseloop.kernels.layers import soft_layers
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.stages import descent
from phaseloop.optics.padding import solver_hop
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.targets import Target
from phaseloop.rig import Rig

_SKIRT = 2  # pixels over which the start fades outside the region, so that its edge rings less


class FastSolver:
    """Holds every buffer for one rig. Call `begin` for each target, then `iterate` at will;
    `phase` is (wavelengths, rows, columns) and is updated in place.

    `lit_margin` carries the picture's edge on to the SLM's edge, for tables with a field stop.
    """

    def __init__(
        self, rig: Rig, device: torch.device, backend: Backend = "auto", lit_margin: bool = False
    ) -> None:
        self._rig, self._device = rig, device
        hops = [solver_hop(path) for path in paths(rig)]
        self.fused = all(use_fused(backend, device, torch.cfloat, hop.grid) for hop in hops)
        self.phase = torch.zeros(len(hops), *rig.shape, device=device)
        self._descents = [descent(h, p, backend) for h, p in zip(hops, self.phase, strict=True)]
        self._schedules = [Schedule(first_step(hop), device) for hop in hops]
        self._trapped = [trapped_light(hop) for hop in hops]
        self._amplitude = torch.zeros(len(hops), *rig.region, device=device)
        self._plane = torch.zeros(rig.region, dtype=torch.uint8, device=device)
        rows, columns = hops[0].window
        self._margins = (
            columns.start,
            rig.shape[1] - columns.stop,
            rows.start,
            rig.shape[0] - rows.stop,
        )
        fade = _skirt(rig.shape[0], rows)[:, None] * _skirt(rig.shape[1], columns)
        self._fade = None if lit_margin else fade.to(device)
        self._run_begin, self._run_iteration = self._begin, self._iteration

    def capture_graphs(self) -> None:
        """From now on, each `begin` and each iteration is one launch. Only the fused path can."""
        if self.fused and self._device.type == "cuda":
            self._begin()
            self._iteration()
            self._run_begin = capture(self._begin, self._device)
            self._run_iteration = capture(self._iteration, self._device)

    def begin(self, target: Target) -> None:
        self._amplitude.copy_(target.amplitude)
        self._plane.copy_(target.plane)
        self._run_begin()

    def iterate(self, count: int = 1) -> None:
        for _ in range(count):
            self._run_iteration()

    def _begin(self) -> None:
        for amplitude, trapped in zip(self._amplitude, self._trapped, strict=True):
            if trapped:  # this much light has nowhere to go but the picture
                amplitude *= (
                    (trapped / amplitude.square().mean().clamp(min=1e-4)).sqrt().clamp(min=1)
                )
        layers = soft_layers(self._plane, self._rig.plane_count, self._rig.shape)
        canvases = torch.nn.functional.pad(self._amplitude, self._margins, "replicate")
        if self._fade is not None:
            canvases *= self._fade
        for colour, stages in enumerate(self._descents):
            stages.aim(self._amplitude[colour], self._plane)
            stages.start(canvases[colour], layers)
            self._schedules[colour].reset()

    def _iteration(self) -> None:
        for stages, schedule in zip(self._descents, self._schedules, strict=True):
            stages.iterate(schedule)


def first_step(path: LightPath) -> float:
    """Nesterov's method is stable below 4 / (3 L), where L is the loss's greatest curvature.

    With one plane L is at most 1 plus the rim's weight. With more, light that crosses a depth edge
    counts at several planes, the more so the wider the iris. That depends on the picture, so this
    is the step that suits photographs, and the schedule shrinks it where the loss says so.
    """
    if len(set(path.distances)) == 1:
        return 4 / (3 * (1 + RIM_WEIGHT))
    return 0.8 * min(1, 0.42 / min(path.cutoff, CORNER))


def trapped_light(path: LightPath) -> float:
    """The share of the light that must stay in the region: what is not stopped by an iris, and
    is too far from the region's edge to be steered out."""
    if path.blocks_carrier:
        return 0.0
    reach = path.spread * sum(map(abs, path.distances)) / len(path.distances) / (path.farthest or 1)
    return math.prod(max(0.0, 1 - reach / size) for size in path.region)


def _skirt(length: int, inside: slice) -> Tensor:
    position = torch.arange(length)
    outside = torch.maximum(inside.start - position, position - (inside.stop - 1))
    return torch.cos(math.pi / 2 * (outside / (_SKIRT + 1)).clamp(0, 1)) ** 2
