"""The one training loop: Adam on a cosine schedule, with validation, early stopping and resume."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from phaseloop.errors import DeviceError
from phaseloop.files.output import write_atomically
from phaseloop.files.reading import reading
from phaseloop.files.threads import read_ahead
from phaseloop.kernels.cpu import keep_freed_memory
from phaseloop.models import team

_READERS = 8  # threads; it takes about six to decode 1080p captures as fast as a GPU trains
_WARM_UP = 30  # steps


@dataclass(frozen=True)
class Plan:
    epochs: int
    patience: int = 10  # epochs with no better validation loss
    seed: int = 0


@dataclass
class History:
    """The mean loss of each epoch. Validation has one more, first: that of the starting weights."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def since_best(self) -> int:
        losses = self.validation
        return len(losses) - 1 - losses.index(min(losses))


Progress = Callable[[float, History], None]  # the share that is done


def train(
    objective: nn.Module,
    groups: list[dict[str, Any]],
    examples: Sequence[Any],
    validation: Sequence[Any],
    plan: Plan,
    checkpoint: Path | None = None,
    progress: Progress = lambda share, history: None,
) -> History:
    """Leaves `objective`, which maps one example to its loss, with the weights that validated best.

    `groups` are Adam's. A checkpoint is written after each epoch, and resumed if it exists.
    Each process of a team takes its share of the examples.
    """
    keep_freed_memory()
    optimiser = torch.optim.Adam(groups, betas=(0.9, 0.97), fused=True)
    rates = [group["lr"] for group in optimiser.param_groups]
    state = _State(objective, optimiser)
    if checkpoint:
        state.resume(checkpoint)
    history, members = state.history, team.size()
    if not history.validation:
        history.validation.append(_validation_loss(objective, validation))
    shared = objective
    if members > 1:
        shared = nn.parallel.DistributedDataParallel(objective, broadcast_buffers=False)
    steps = math.ceil(len(examples) / members)

    while (epoch := len(history.training)) < plan.epochs and history.since_best() < plan.patience:
        shuffled = torch.randperm(
            len(examples), generator=torch.Generator().manual_seed(1000 * plan.seed + epoch)
        )
        order = shuffled.repeat(members)[team.rank() : steps * members : members].tolist()
        losses = []
        for step, example in enumerate(streamed(examples, order), epoch * steps):
            share = step / (plan.epochs * steps)
            fall = min(1, (step + 1) / _WARM_UP) * (1 + math.cos(math.pi * share)) / 2
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * fall
            optimiser.zero_grad()
            (loss := shared(example)).backward()
            optimiser.step()
            losses.append(loss.detach())
            progress(share, history)
        state.end_epoch(_mean(losses, objective), _validation_loss(objective, validation))
        if checkpoint and not team.rank():
            state.save(checkpoint)
    objective.load_state_dict(state.best)
    return history


def streamed(examples: Sequence[Any], order: Iterable[int]) -> Iterator[Any]:
    return read_ahead(examples.__getitem__, order, _READERS)


@torch.no_grad()
def _validation_loss(objective: nn.Module, examples: Sequence[Any]) -> float:
    mine = range(team.rank(), len(examples), team.size())
    return _mean([objective(example) for example in streamed(examples, mine)], objective)


def _mean(losses: list[Tensor], objective: nn.Module) -> float:
    """Over the whole team."""
    device = next(objective.parameters()).device
    total, count = team.summed(torch.tensor([float(sum(losses)), len(losses)], device=device))
    if not total.isfinite():
        raise DeviceError("The training diverged; lower --learning-rate.")
    return float(total / count)


class _State:
    """All that resuming needs."""

    def __init__(self, objective: nn.Module, optimiser: torch.optim.Optimizer) -> None:
        self._objective, self._optimiser = objective, optimiser
        self.history, self.best = History(), self._weights()

    def end_epoch(self, training: float, validation: float) -> None:
        self.history.training.append(training)
        self.history.validation.append(validation)
        if not self.history.since_best():
            self.best = self._weights()

    def save(self, path: Path) -> None:
        parts = {"now": self._weights(), "best": self.best}
        parts |= {str(index): v for index, v in self._optimiser.state_dict()["state"].items()}
        tensors = {f"{p}/{k}": v.contiguous() for p in parts for k, v in parts[p].items()}
        history = bytearray(json.dumps(asdict(self.history)).encode())
        tensors["history/json"] = torch.frombuffer(history, dtype=torch.uint8)
        write_atomically(path, safetensors.torch.save(tensors))

    def resume(self, path: Path) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        if path.exists() and not team.rank():
            with reading(path, "a checkpoint"):
                for key, values in safetensors.torch.load(path.read_bytes()).items():
                    part, _, name = key.partition("/")
                    parts.setdefault(part, {})[name] = values
        if not (parts := team.leaders(parts)):
            return
        self.history = History(**json.loads(parts.pop("history")["json"].numpy().tobytes()))
        self._objective.load_state_dict(parts.pop("now"))
        self.best = parts.pop("best")
        moments = {int(index): values for index, values in parts.items()}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": moments})
        for parameter, state in self._optimiser.state.items():  # fused Adam needs like strides
            for name in "exp_avg", "exp_avg_sq":
                state[name] = torch.empty_like(parameter).copy_(state[name])

    def _weights(self) -> dict[str, Tensor]:
        return {name: values.clone() for name, values in self._objective.state_dict().items()}
