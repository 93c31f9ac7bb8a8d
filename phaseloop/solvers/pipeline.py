"""Scene to hologram: target, solver, grey levels, and the score of those levels."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend, choose_device, runs_triton
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.metrics import Score, score
from phaseloop.optics.reconstruct import all_in_focus, paths, reconstruct
from phaseloop.optics.scene import Scene
from phaseloop.optics.targets import Fit, Target, TargetMaker
from phaseloop.rig import Rig
from phaseloop.solvers.fast import FastSolver, trapped_light

SOLVERS = ("fast", "dpac")
DEFAULT_ITERATIONS = 32
MOST_ITERATIONS = 100_000


@dataclass(frozen=True)
class Settings:
    solver: str = "fast"
    iterations: int | None = None  # by default 32, or in the live loop as many as fit
    device: str | torch.device | None = None  # by default the GPU, if there is one
    backend: Backend = "auto"
    fit: Fit = "cover"
    plane: int | None = None  # for a picture with no depth
    lit_margin: bool = False

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(f"There is no solver {self.solver!r}; choose {' or '.join(SOLVERS)}.")
        if not 0 <= (self.iterations or 0) <= MOST_ITERATIONS:
            raise InputError(f"--iterations is 0 to {MOST_ITERATIONS}, not {self.iterations}.")
        if self.solver == "dpac" and self.iterations:
            raise InputError("dpac does not iterate; drop --iterations, or use --solver fast.")

    @property
    def exact_iterations(self) -> int | None:
        return 0 if self.solver == "dpac" else self.iterations


@dataclass(frozen=True)
class Hologram:
    levels: Tensor  # (wavelengths, rows, columns) uint8, in the rig's encoding
    target: Target
    stack: Tensor  # simulated from the levels: (wavelengths, planes, region rows, region columns)
    in_focus: Tensor  # each pixel of the stack at its target's plane
    score: Score


class Pipeline:
    """Keeps kernels and buffers from one scene to the next."""

    def __init__(self, rig: Rig, settings: Settings | None = None) -> None:
        self.rig, self.settings = rig, settings or Settings()
        self.device = device = choose_device(self.settings.device)
        self.encoder = Encoder(rig, device)
        self.targets = TargetMaker(rig, device, self.settings.fit, self.settings.plane)
        self.solver = FastSolver(rig, device, self.settings.backend, self.settings.lit_margin)
        exact = self.settings.exact_iterations
        self.iterations = DEFAULT_ITERATIONS if exact is None else exact

    def solve(self, scene: Scene, on_iteration: Callable[[], None] = lambda: None) -> Hologram:
        target = self.targets(scene)
        self.solver.begin(target)
        for _ in range(self.iterations):
            self.solver.iterate()
            on_iteration()
        return self.assess(self.encoder.encode(self.solver.phase), target)

    def assess(self, levels: Tensor, target: Target) -> Hologram:
        stack = reconstruct(levels, self.rig, backend=self.settings.backend)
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

    def notes(self, scene: Scene) -> list[str]:
        """What limits the picture, in the rig or in the scene's depth."""
        notes = self.targets.depth_notes(scene)
        if any(trapped_light(path) > 0.1 for path in paths(self.rig)):
            notes.append(
                "With no iris and planes this near, unwanted light cannot leave the picture. That "
                "limits contrast and makes brightness follow the picture, so divide each laser's "
                "power by its brightness. An iris, or farther planes, removes the limit."
            )
        return notes


def solve(scene: Scene, rig: Rig, settings: Settings | None = None) -> Hologram:
    """One hologram. For many, keep a `Pipeline`."""
    return Pipeline(rig, settings).solve(scene)
