"""What a user may choose about solving. A choice that its solver would ignore is refused."""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend
from phaseloop.optics.targets import Framing

Loss = str | Callable[[Tensor, Tensor], Tensor]

SOLVERS = "fast", "dpac", "gs", "sgd", "admm", "citl", "network"
GENERAL = "gs", "sgd", "admm"  # those that follow any objective, through any model
MOST_ITERATIONS, MOST_SUBFRAMES = 100_000, 24
ADAM = "sgd", "admm"
_ONLY_FOR = {
    "iterations": ("fast", "citl", *GENERAL),
    "lit_margin": ("fast", "dpac", "citl", "network"),
    "antialias": ("dpac",),
    "weights": ("fast", "network"),
    "loss": ADAM,
    "learning_rate": ADAM,
    "subframes": ADAM,
    "focal_stack": ("sgd",),
    "smoothness": ("admm",),
    "random_phase": GENERAL,
    "seed": GENERAL,
}


@dataclass(frozen=True)
class Settings:
    solver: str = "fast"
    iterations: int | None = None  # by default the solver's own; live, as many of those as fit
    device: str | torch.device | None = None  # by default the GPU, if there is one
    backend: Backend = "auto"
    fit: Framing = "cover"
    plane: int | None = None  # for a picture with no depth
    lit_margin: bool = False
    calibration: str | Path | None = None  # its folder
    brightness: float | None = None  # of white, over the illumination; by default 1, or fitted
    cold: bool = False  # no frame of a video starts from the last
    round_afterwards: bool = False  # on a panel with few levels, solve as if it had many
    antialias: float | None = None  # the sigma of a blur, in pixels
    weights: str | Path | None = None  # of the network
    loss: Loss | None = None  # "l1", "l2", or a function of the shown and the wanted amplitudes
    learning_rate: float | None = None
    smoothness: float | None = None  # the weight of the in-focus phase's Laplacian
    focal_stack: bool = False
    random_phase: bool = False
    subframes: int = 1
    seed: int = 0

    def __post_init__(self) -> None:
        if self.solver not in SOLVERS:
            raise InputError(
                f"There is no solver {self.solver!r}; choose from {', '.join(SOLVERS)}."
            )
        for field in fields(self):
            value, option = getattr(self, field.name), "--" + field.name.replace("_", "-")
            solvers = _ONLY_FOR.get(field.name, SOLVERS)
            if value and value != field.default and self.solver not in solvers:
                others = ", ".join(solvers)
                raise InputError(f"{self.solver} takes no {option}; drop it, or use {others}.")
            highest = _HIGHEST.get(field.name, math.inf)
            if field.name in _HIGHEST and value is not None and not 0 < value <= highest:
                raise InputError(f"{option} is over 0 and up to {highest:g}, not {value}.")
        if not 0 <= (self.iterations or 0) <= MOST_ITERATIONS:
            raise InputError(f"--iterations is 0 to {MOST_ITERATIONS}, not {self.iterations}.")
        if self.loss not in (None, "l1", "l2") and not callable(self.loss):
            raise InputError(f"The loss is l1, l2 or a function, not {self.loss!r}.")
        if self.solver == "admm" and self.seed and not self.speckled:
            raise InputError("admm starts from double phase; drop --seed, or pass --random-phase.")
        if self.solver == "citl" and not self.calibration:
            raise InputError("citl needs the camera's registration; pass --calibration.")
        if self.solver == "network" and not self.weights:
            raise InputError("network needs --weights, which `phaseloop train network` makes.")

    @staticmethod
    def among(arguments: dict[str, Any]) -> "Settings":
        """From those of a command's arguments that are settings."""
        return Settings(
            **{f.name: arguments[f.name] for f in fields(Settings) if f.name in arguments}
        )

    @property
    def speckled(self) -> bool:
        """Whether the start is wholly random. Subframes must differ, so theirs is."""
        return self.random_phase or self.subframes > 1

    @property
    def exact_iterations(self) -> int | None:
        return 0 if self.solver in ("dpac", "network") else self.iterations


_HIGHEST = {
    "brightness": 100, "antialias": 8, "learning_rate": 3, "smoothness": 10,
    "subframes": MOST_SUBFRAMES,
}  # fmt: skip
