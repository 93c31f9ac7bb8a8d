"""The `fast` solver: a double-phase start, then Nesterov steps at fixed exposure.

Its start alone is the `dpac` solver. The method is in docs/solver.md.
"""

from functools import partial

import torch
from torch import Tensor

from phaseloop.kernels.backend import Backend, use_fused
from phaseloop.kernels.double_phase import checkerboard
from phaseloop.kernels.hop import CORNER, RIM_WEIGHT, LightPath
from phaseloop.kernels.layers import soft_layers
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.stages import descent
from phaseloop.kernels.streams import Graph, side_by_side
from phaseloop.optics.padding import solver_hop
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.targets import Target
from phaseloop.rig import Rig
from phaseloop.solvers.canvas import Canvas, brighten, trapped_light


class FastSolver:
    """A `Descending` solver for ideal optics."""

    default_iterations = 32

    def __init__(
        self, rig: Rig, device: torch.device, backend: Backend = "auto", lit_margin: bool = False
    ) -> None:
        self._rig, self._device = rig, device
        hops = [solver_hop(path) for path in paths(rig)]
        self.fused = all(use_fused(backend, device, torch.cfloat, hop.grid) for hop in hops)
        self.phase = torch.zeros(len(hops), *rig.shape, device=device)
        self.velocity = torch.zeros_like(self.phase)
        self.carriers = torch.stack([checkerboard(hop, device) for hop in hops])
        colours = zip(hops, self.phase, self.velocity, strict=True)
        self._descents = [descent(*colour, backend) for colour in colours]
        self.schedules = [Schedule(first_step(hop), boost(hop), device) for hop in hops]
        self._trapped = [trapped_light(hop) for hop in hops]
        self.wanted = torch.zeros(len(hops), *rig.region, device=device)
        self._plane = torch.zeros(rig.region, dtype=torch.uint8, device=device)
        self._canvas = Canvas(hops[0], device, lit_margin)
        self._begin_graph: Graph | None = None
        self._iteration_graph: Graph | None = None

    def capture_graphs(self) -> None:
        if self.fused and self._device.type == "cuda":
            self._begin()
            self._iteration()
            self._begin_graph = Graph(self._device, self._begin)
            self._iteration_graph = Graph(self._device, self._iteration)

    def begin(self, target: Target) -> None:
        self.wanted.copy_(target.amplitude)
        self._plane.copy_(target.plane)
        (self._begin_graph or self._begin)()

    def iterate(self, count: int = 1) -> None:
        for _ in range(count):
            (self._iteration_graph or self._iteration)()

    def nudge(self, change: Tensor) -> None:
        self.phase += change
        for stages in self._descents:
            stages.refresh()

    def _begin(self) -> None:
        for amplitude, trapped in zip(self.wanted, self._trapped, strict=True):
            brighten(amplitude, trapped)
        layers = soft_layers(self._plane, self._rig.plane_count, self._rig.shape)
        canvases = self._canvas(self.wanted)

        def start(colour: int) -> None:
            self._descents[colour].aim(self.wanted[colour], self._plane)
            self._descents[colour].start(canvases[colour], layers)
            self.schedules[colour].reset()

        side_by_side(self._device, (partial(start, colour) for colour in range(len(canvases))))

    def _iteration(self) -> None:
        pairs = zip(self._descents, self.schedules, strict=True)
        side_by_side(self._device, (partial(stages.iterate, each) for stages, each in pairs))


def first_step(path: LightPath) -> float:
    """Nesterov's method is stable below 4 / (3 L), where L is the loss's greatest curvature.

    With one plane L is at most 1 plus the rim's weight. With more, light that crosses a depth edge
    counts at several planes, the more so the wider the iris. That depends on the picture, so this
    is the step that suits photographs, and the schedule shrinks it where the loss says so.
    """
    if len(set(path.distances)) == 1:
        return 4 / (3 * (1 + RIM_WEIGHT))
    return 0.8 * min(1, 0.42 / min(path.cutoff, CORNER))


def boost(path: LightPath) -> float:
    """See `Schedule.gradient`. The phase that neighbours share also bends their carrier, and an
    iris that reaches over half way to it lets that light in. So there the boost is held back."""
    overlap = max(0, path.cutoff - CORNER / 2)
    return max(0, 1 / (0.08 + 6 * overlap) - 1)
