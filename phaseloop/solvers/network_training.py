"""Trains the `network` solver through a forward model. It needs no finished holograms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from phaseloop.analysis.moving_scene import MovingScene, training_seeds
from phaseloop.models.training import History, Plan, Progress, train
from phaseloop.optics.scene import Scene
from phaseloop.solvers.forward import forwards, on_panel
from phaseloop.solvers.network import corrections
from phaseloop.solvers.objective import Objective
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.solver import Descending

_VALIDATION = 16  # scenes
_LARGEST = 480  # scenes are generated at up to this many pixels a side, and then enlarged


def train_network(
    pipeline: Pipeline,
    correctors: nn.ModuleDict,
    scenes: int,
    plan: Plan,
    *,
    learning_rate: float,
    pictures: Sequence[Path] = (),
    checkpoint: Path | None = None,
    progress: Progress = lambda share, history: None,
) -> History:
    """`pipeline` has the table and the start, and `correctors` a `Corrector` for each colour."""
    examples, held_out = (
        _Scenes(pipeline.rig.region, seeds, pictures)
        for seeds in training_seeds(plan.seed, scenes, _VALIDATION)
    )
    error = _Error(pipeline, correctors)
    groups = [{"params": list(error.parameters()), "lr": learning_rate}]
    return train(error, groups, examples, held_out, plan, checkpoint, progress)


class _Scenes(Sequence[Scene]):
    """Generated depth, under generated pictures or the user's."""

    def __init__(self, region: tuple[int, int], seeds: range, pictures: Sequence[Path]) -> None:
        self._region, self._seeds, self._pictures = region, seeds, pictures

    def __len__(self) -> int:
        return len(self._seeds)

    def __getitem__(self, index: Any) -> Any:
        seed = self._seeds[index]
        zoom = min(1, _LARGEST / max(self._region)) / (1 + seed % 3 / 2)
        rows, columns = (max(8, round(length * zoom)) for length in self._region)
        truth = MovingScene((rows, columns), 0, 1, seed=seed).frame()
        depth = torch.from_numpy(-truth.depth)
        if not self._pictures:
            return Scene.of(truth.picture, depth, "relative")
        chosen = Scene.read(self._pictures[seed % len(self._pictures)])
        return Scene(chosen.picture, depth, "relative", 1.0, chosen.linear)


class _Error(nn.Module):
    """Half the summed squared error. Adam ignores its size, and the rim's price needs it so."""

    def __init__(self, pipeline: Pipeline, correctors: nn.ModuleDict) -> None:
        super().__init__()
        self.correctors, self._pipeline = correctors, pipeline
        optics = forwards(pipeline.known, pipeline.settings.backend)
        self._objectives = [Objective(one, "l2", fitted=False) for one in optics]

    def forward(self, scene: Scene) -> Tensor:
        solver, errors = self._pipeline.solver, []
        assert isinstance(solver, Descending)
        with torch.no_grad():
            self._pipeline.begin(target := self._pipeline.targets(scene))
        changes = corrections(self.correctors, solver, target.plane)
        for objective, start, change, wanted in zip(
            self._objectives, solver.phase, changes, solver.wanted, strict=True
        ):
            optics, phase = objective.optics, on_panel(objective.optics, start + change)
            objective.aim(wanted, target.plane)
            light = optics.light(phase.clamp(*optics.limits) if optics.limits else phase)
            errors.append(objective([light])[0])
        return torch.stack(errors).sum()
