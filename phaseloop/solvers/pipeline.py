"""Scene to hologram: target, solver, grey levels, and the score of those levels."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.kernels.backend import choose_device
from phaseloop.models.filters import blurred
from phaseloop.models.prediction import Predictor
from phaseloop.optics.metrics import Score, score
from phaseloop.optics.padding import check_solvable
from phaseloop.optics.reconstruct import all_in_focus, paths
from phaseloop.optics.scene import Scene
from phaseloop.optics.targets import Target, TargetMaker
from phaseloop.rig import Rig
from phaseloop.solvers.citl import CameraInTheLoop, Capture
from phaseloop.solvers.fast import FastSolver
from phaseloop.solvers.general import GeneralSolver
from phaseloop.solvers.modelled import ModelSolver
from phaseloop.solvers.network import corrections, load_correctors, made_for
from phaseloop.solvers.rounding import FEW_LEVELS, Rounder
from phaseloop.solvers.settings import ADAM, GENERAL, Settings
from phaseloop.solvers.solver import Descending, Solver
from phaseloop.solvers.warm import WarmStart


@dataclass(frozen=True)
class Hologram:
    subframes: Tensor  # (subframes, wavelengths, rows, columns) uint8, in the rig's encoding
    target: Target
    stack: Tensor  # (wavelengths, planes, rows, columns): simulated, or with citl photographed
    in_focus: Tensor  # each pixel of the stack at its target's plane
    score: Score

    @property
    def levels(self) -> Tensor:
        """The first subframe, which is mostly the only one."""
        return self.subframes[0]


class Pipeline:
    """Keeps kernels and buffers from one scene to the next."""

    def __init__(
        self, rig: Rig, settings: Settings | None = None, capture: Capture | None = None
    ) -> None:
        """citl takes its photographs with `capture`, such as a `Photographer`'s `capture_at`."""
        self.rig, self.settings = rig, (settings := settings or Settings())
        check_solvable(paths(rig))
        self.device = device = choose_device(settings.device)
        self.targets = TargetMaker(rig, device, settings.fit, settings.plane)
        self.calibration = Calibration(settings.calibration, rig) if settings.calibration else None
        self.known = Predictor(rig, self.calibration, device, settings.backend)
        self.encoder = self.known.encoder
        balance = self.calibration.white_balance() if self.calibration else [1.0] * len(rig.colours)
        gains = [gain * math.sqrt(settings.brightness or 1) for gain in balance]
        self._gains = None if set(gains) == {1} else torch.tensor(gains, device=device)
        self._correctors = None
        if settings.weights:
            table = made_for(rig, self.calibration, settings.lit_margin)
            self._correctors = load_correctors(
                Path(settings.weights), self.known, table, settings.backend
            )
        self.solver = self._chosen_solver(capture)
        exact, self._graphs = settings.exact_iterations, False
        self.iterations = self.solver.default_iterations if exact is None else exact
        self._rounder, self._warm = None, None
        if self.encoder.level_count <= FEW_LEVELS and not settings.round_afterwards:
            self._rounder = Rounder(self.solver, self.encoder, settings.solver in ADAM)
        if settings.solver == "fast" and self.iterations and not (settings.cold or self._rounder):
            assert isinstance(self.solver, Descending)
            self._warm = WarmStart(self.solver, paths(rig)[0], self.iterations)

    def _chosen_solver(self, capture: Capture | None) -> Solver:
        settings, known = self.settings, self.known
        if (settings.solver == "citl") != bool(capture):
            raise InputError("A capture function goes with the solver citl, and with no other.")
        if capture and self.calibration:
            return CameraInTheLoop(self.calibration, known, capture, settings.lit_margin)
        if settings.solver not in GENERAL:
            return self._fast_solver()
        # From noise, light hides between the planes, where no penalty on what is in focus finds it.
        smooth = settings.solver == "admm" and not settings.speckled
        return GeneralSolver(known, settings, self._fast_solver() if smooth else None)

    def _fast_solver(self) -> Solver:
        settings, known = self.settings, self.known
        if known.models:
            return ModelSolver(known.models, settings.lit_margin)
        return FastSolver(known.rig, self.device, settings.backend, settings.lit_margin)

    def solve(
        self, scene: Scene, on_iteration: Callable[[], None] = lambda: None, follows: bool = False
    ) -> Hologram:
        """`follows`: the scene is the next frame of a video, so it may start from the last."""
        target = self.targets(scene)
        if self.settings.solver in GENERAL and self.device.type == "cuda" and not self._graphs:
            self.begin(target)  # a step of theirs is many small kernels, so a graph pays at once
            self.capture_graphs()
        self.begin(target, follows)
        for _ in self.iterating(self.iterations):
            on_iteration()
        frames = self.solver.phase.split(len(self.rig.colours))
        return self.assess(torch.stack([self.encoder.encode(phase) for phase in frames]), target)

    def begin(self, target: Target, follows: bool = False) -> None:
        """Starts the solver, with the brighter lasers dimmed to the weakest."""
        if not follows:
            self.forget()
        warm, solver = self._warm if follows else None, self.solver
        if warm and warm.continues(target):
            return
        carried, amplitude = warm.take_leave() if warm else None, target.amplitude
        if self._gains is not None:
            amplitude = amplitude * self._gains[:, None, None]
        if sigma := self.settings.antialias:
            amplitude = blurred(amplitude, sigma, math.ceil(3 * sigma))
        solver.begin(replace(target, amplitude=amplitude))
        if self._correctors:
            assert isinstance(solver, Descending)
            solver.nudge(torch.stack(corrections(self._correctors, solver, target.plane)))
        if warm:
            warm.apply(target, carried)

    def iterating(self, count: int) -> Iterator[None]:
        """Runs that many iterations, and pauses after each."""
        for done in range(count):
            if self._rounder:
                self._rounder.pull(done / count)
            self.solver.iterate()
            if self._warm:
                self._warm.count_iteration()
            yield

    def forget(self) -> None:
        """The next frame starts cold."""
        if self._warm:
            self._warm.forget()

    def rehearse_warm_start(self, target: Target) -> None:
        """So that its kernels are compiled before a second frame is due."""
        if self._warm:
            self.begin(replace(target, amplitude=1 - target.amplitude), follows=True)

    def capture_graphs(self) -> None:
        """Call it after a `begin`, and begin again after it."""
        self.solver.capture_graphs()
        self._graphs = True
        self.forget()

    def assess(self, levels: Tensor, target: Target) -> Hologram:
        """Of one pattern, or of subframes, whose intensities add."""
        first, *others = subframes = levels.view(-1, *levels.shape[-3:])
        stack = self.known(first)
        if others:
            stack.square_()
            for frame in others:
                stack += self.known(frame).square_()
            stack.div_(len(subframes)).sqrt_()
        if isinstance(self.solver, CameraInTheLoop):
            stack = self.solver.photographed(stack)
        in_focus = all_in_focus(stack, target.plane)
        return Hologram(subframes, target, stack, in_focus, score(in_focus, target.amplitude))


def solve(scene: Scene, rig: Rig, settings: Settings | None = None) -> Hologram:
    """One hologram. For many, keep a `Pipeline`."""
    return Pipeline(rig, settings).solve(scene)
