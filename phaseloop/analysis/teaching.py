"""Trains PatchNet or H-seg."""

from pathlib import Path

import torch
from torch import Tensor, nn

from phaseloop.analysis.lessons import Lesson, Lessons
from phaseloop.analysis.moving_scene import training_seeds
from phaseloop.analysis.networks import FocusNetwork
from phaseloop.models.training import History, Plan, Progress, train

_VALIDATION = 100  # holograms


def teach(
    network: FocusNetwork,
    holograms: int,
    plan: Plan,
    *,
    learning_rate: float = 2e-3,
    bfloat16: bool = False,
    checkpoint: Path | None = None,
    progress: Progress = lambda share, history: None,
) -> History:
    """Trains it where it lies, on that many generated holograms."""
    trained, checked = training_seeds(plan.seed, holograms, _VALIDATION)
    examples = Lessons(network.name, trained, varied=True)
    held_out = Lessons(network.name, checked, varied=False)
    groups = [{"params": list(network.parameters()), "lr": learning_rate}]
    return train(
        _Objective(network, bfloat16), groups, examples, held_out, plan, checkpoint, progress
    )


class _Objective(nn.Module):
    """The cross-entropy of each pixel's choice among the lesson's planes and 'none of them'."""

    def __init__(self, network: FocusNetwork, bfloat16: bool) -> None:
        super().__init__()
        self.network, self._bfloat16 = network, bfloat16

    def forward(self, lesson: Lesson) -> Tensor:
        given, shares = (part.to(next(self.parameters()).device) for part in lesson)
        with torch.autocast(given.device.type, torch.bfloat16, self._bfloat16):
            odds = self.network(given).float()
        every_choice = nn.functional.pad(odds, (0, 0, 0, 0, 1, 0)).logsumexp(0)
        return (every_choice - (shares * odds).sum(0)).mean()
