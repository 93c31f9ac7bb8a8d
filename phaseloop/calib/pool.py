"""The training patterns of Choi et al.: double-phase and gradient-descent holograms of varied
pictures, with a varied start, length, brightness and plane."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.optics.dead_leaves import dead_leaves
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.scene import Scene
from phaseloop.optics.targets import TargetMaker
from phaseloop.rig import Rig
from phaseloop.solvers.canvas import Canvas
from phaseloop.solvers.carriers import Coding, Start, carriers
from phaseloop.solvers.fast import FastSolver

_KINDS = "from double phase", "from noise", "from double phase", "from noise", "double phase"
_COARSE_SHARE = 0.3
_MOST_ITERATIONS = 48  # of `fast`, in place of the paper's 3,000 of Adam


class Pool:
    """For one colour. A pattern depends only on the seed and its index."""

    def __init__(
        self,
        rig: Rig,
        calibration: Calibration | None,
        device: torch.device,
        pictures: Sequence[Path] = (),
        seed: int = 0,
    ) -> None:
        self._rig, self._pictures, self._seed = rig, pictures, seed
        self._encoder, self._targets = Encoder(rig, device, calibration), TargetMaker(rig, device)
        self._solver, path = FastSolver(rig, device), paths(rig)[0]
        self._canvas, self._start = Canvas(path, device, False), Start(path, device)
        self._carriers = carriers(path, device)

    def levels(self, index: int) -> Tensor:
        """(1, rows, columns) uint8."""
        rng, solver = np.random.default_rng([self._seed, index]), self._solver
        scene = dead_leaves(self._rig.region, rng)
        if self._pictures:
            chosen = Scene.read(self._pictures[index % len(self._pictures)])
            flips = [axis for axis in (0, 1) if rng.uniform() < 0.5]
            scene = replace(scene, picture=chosen.picture.flip(flips), linear=chosen.linear)
        target = self._targets(scene)
        if rng.uniform() < 0.5:  # as the paper; the others have depth, as the holograms in use do
            target.plane.fill_(int(rng.integers(self._rig.plane_count)))
        amplitude = (target.amplitude * rng.uniform(0.6, 1.2)).clamp(0, 1)
        solver.begin(replace(target, amplitude=amplitude))
        kind = _KINDS[index % len(_KINDS)]
        if kind == "from noise":
            noise = torch.tensor(
                rng.uniform(-0.5, 0.5, self._rig.shape) * rng.uniform(1, 2 * math.pi)
            )
            solver.nudge(math.pi + noise.to(solver.phase) - solver.phase)
        elif rng.uniform() < _COARSE_SHARE:  # as a panel with strong crosstalk needs
            carrier = self._carriers[rng.integers(len(self._carriers))]
            coding = Coding.ideal(carrier, rng.uniform(0.5, 1) * math.pi)
            start = self._start(self._canvas(amplitude)[0], target.plane, coding)
            solver.nudge(start - solver.phase)
        if kind != "double phase":
            solver.iterate(round(_MOST_ITERATIONS ** rng.uniform()))
        # Moved up or down, so that every grey level is seen in every role.
        return self._encoder.encode(solver.phase + rng.normal(0, 0.5))
