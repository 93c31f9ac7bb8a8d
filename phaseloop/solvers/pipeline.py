"""Scene to hologram: target, solver, grey levels, and the score of those levels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.kernels.backend import Backend, choose_device, runs_triton
from phaseloop.models.prediction import Predictor
from phaseloop.optics.metrics import Score, score
from phaseloop.optics.reconstruct import all_in_focus, paths
from phaseloop.optics.scene import Scene
from phaseloop.optics.targets import Fit, Target, TargetMaker
from phaseloop.rig import Rig
from phaseloop.solvers.canvas import trapped_light
from phaseloop.solvers.citl import CameraInTheLoop, Capture
from phaseloop.solvers.fast import FastSolver
from phaseloop.solvers.modelled import MODEL_ITERATIONS, ModelSolver

SOLVERS = ("fast", "dpac", "citl")
DEFAULT_ITERATIONS = 32
MOST_ITERATIONS = 100_000


@dataclass(frozen=True)
class Settings:
    solver: str = "fast"
    iterations: int | None = None  # by default 32, or 64 through a model; live, as many as fit
    device: str | torch.device | None = None  # by default the GPU, if there is one
    backend: Backend = "auto"
    fit: Fit = "cover"
    plane: int | None = None  # for a picture with no depth
    lit_margin: bool = False
    calibration: str | Path | None = None  # its folder

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(
                f"There is no solver {self.solver!r}; choose from {', '.join(SOLVERS)}."
            )
        if not 0 <= (self.iterations or 0) <= MOST_ITERATIONS:
            raise InputError(f"--iterations is 0 to {MOST_ITERATIONS}, not {self.iterations}.")
        if self.solver == "dpac" and self.iterations:
            raise InputError("dpac does not iterate; drop --iterations, or use --solver fast.")
        if self.solver == "citl" and not self.calibration:
            raise InputError("citl needs the camera's registration; pass --calibration.")

    @property
    def exact_iterations(self) -> int | None:
        return 0 if self.solver == "dpac" else self.iterations


@dataclass(frozen=True)
class Hologram:
    levels: Tensor  # (wavelengths, rows, columns) uint8, in the rig's encoding
    target: Target
    stack: Tensor  # (wavelengths, planes, rows, columns): simulated, or with citl photographed
    in_focus: Tensor  # each pixel of the stack at its target's plane
    score: Score


class Pipeline:
    """Keeps kernels and buffers from one scene to the next."""

    def __init__(
        self, rig: Rig, settings: Settings | None = None, capture: Capture | None = None
    ) -> None:
        """citl takes its photographs with `capture`, such as a `Photographer`'s `capture_at`."""
        self.rig, self.settings = rig, (settings := settings or Settings())
        self.device = device = choose_device(settings.device)
        self.targets = TargetMaker(rig, device, settings.fit, settings.plane)
        self.calibration = Calibration(settings.calibration, rig) if settings.calibration else None
        self._predictor = known = Predictor(rig, self.calibration, device, settings.backend)
        self.encoder, self._balance = known.encoder, None
        if self.calibration:
            self._balance = torch.tensor(self.calibration.white_balance(), device=device)
        if (settings.solver == "citl") != bool(capture):
            raise InputError("A capture function goes with the solver citl, and with no other.")
        self.solver: FastSolver | ModelSolver
        if capture and self.calibration:
            self.solver = CameraInTheLoop(self.calibration, known, capture, settings.lit_margin)
        elif known.models:
            self.solver = ModelSolver(known.models, settings.lit_margin)
        else:
            self.solver = FastSolver(known.rig, device, settings.backend, settings.lit_margin)
        default = MODEL_ITERATIONS if known.models and not capture else DEFAULT_ITERATIONS
        exact = self.settings.exact_iterations
        self.iterations = default if exact is None else exact

    def solve(self, scene: Scene, on_iteration: Callable[[], None] = lambda: None) -> Hologram:
        target = self.targets(scene)
        self.begin(target)
        for _ in range(self.iterations):
            self.solver.iterate()
            on_iteration()
        return self.assess(self.encoder.encode(self.solver.phase), target)

    def begin(self, target: Target) -> None:
        """Starts the solver, with the brighter lasers dimmed to the weakest."""
        if self._balance is not None:
            target = replace(target, amplitude=target.amplitude * self._balance[:, None, None])
        self.solver.begin(target)

    def assess(self, levels: Tensor, target: Target) -> Hologram:
        stack = self._predictor(levels)
        if isinstance(self.solver, CameraInTheLoop):
            stack = self.solver.photographed(stack)
        in_focus = all_in_focus(stack, target.plane)
        return Hologram(levels, target, stack, in_focus, score(in_focus, target.amplitude))

    def kernels(self) -> dict[str, str]:
        """What runs, for reports."""
        gpu = self.device.type == "cuda"
        return {
            "device": torch.cuda.get_device_name(self.device) if gpu else "cpu",
            "transforms": "fused CUDA" if self.solver.fused else "PyTorch",
            "pointwise": "Triton" if runs_triton(self.device) else "PyTorch",
        }

    @property
    def evidence(self) -> str:
        """Where a hologram's stack and score come from."""
        if not isinstance(self.solver, CameraInTheLoop):
            return "simulated"
        return "photographed (simulated table)" if self.rig.simulation else "photographed"

    def provenance(self) -> dict[str, Any]:
        """For reports."""
        if not self.calibration:
            return {}
        fits = [self.calibration.laser(colour).model for colour in self.rig.colours]
        return {
            "calibration": str(self.calibration.folder),
            "models": [fitted and fitted.name for fitted in fits],
            "scores_are": self.evidence,
        }

    def notes(self, scene: Scene) -> list[str]:
        """What limits the picture, in the rig or in the scene's depth."""
        notes = self.targets.depth_notes(scene)
        models = zip(self.rig.colours, self.provenance().get("models", []), strict=False)
        if self.calibration and (bare := [colour for colour, name in models if name is None]):
            notes.append(
                f"{self.calibration.folder} has no model for {', '.join(bare)}, so the optics are "
                "taken as ideal there. Run `phaseloop calibrate` on it to finish."
            )
        if any(trapped_light(path) > 0.1 for path in paths(self._predictor.rig)):
            notes.append(
                "With no iris and planes this near, unwanted light cannot leave the picture. That "
                "limits contrast and makes brightness follow the picture, so divide each laser's "
                "power by its brightness. An iris, or farther planes, removes the limit."
            )
        return notes


def solve(scene: Scene, rig: Rig, settings: Settings | None = None) -> Hologram:
    """One hologram. For many, keep a `Pipeline`."""
    return Pipeline(rig, settings).solve(scene)
