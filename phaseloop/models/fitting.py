"""Fits one colour's model to a data set."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from phaseloop.errors import InputError
from phaseloop.files.calibration import NetworkSize
from phaseloop.files.captures import Captures
from phaseloop.models.catalogue import model_class
from phaseloop.models.examples import Example, Examples, Mismatch, Reader
from phaseloop.models.first_guess import Rough, first_guess, likeness
from phaseloop.models.model import Blueprint, Model
from phaseloop.models.physical import Physical
from phaseloop.models.training import History, Plan, Progress, train

_SAMPLE = 6  # examples, for the first guess
_LEAST_LIKENESS = 0.25  # unrelated pictures have 0, and our worst simulated display 0.5
_CPU_SIZE = NetworkSize(width=8, levels=6, target_width=4, target_levels=4)
_LIMITS = {
    "epochs": 100_000, "learning_rate": 1, "patience": 100_000, "planes_a_step": 32,
    "width": 64, "levels": 10, "target_width": 64, "target_levels": 10,
}  # fmt: skip


@dataclass(frozen=True)
class Fit:
    """How a model is fitted. None is the model's own default."""

    model: str = "physical"
    epochs: int | None = None
    learning_rate: float | None = None
    patience: int | None = None
    planes: tuple[int, ...] | None = None  # to train on; by default all that were photographed
    hold_out: int | None = None  # a plane that is only scored
    planes_a_step: int | None = None
    width: int | None = None  # these four are the U-Nets'
    levels: int | None = None
    target_width: int | None = None
    target_levels: int | None = None
    mixed_precision: bool | None = None  # by default, on a GPU
    seed: int = 0

    def __post_init__(self) -> None:
        kind = model_class(self.model)
        for name, most in _LIMITS.items():
            value, option = getattr(self, name), "--" + name.replace("_", "-")
            if value is not None and not 0 < value <= most:
                raise InputError(f"{option} must be above 0 and at most {most}, not {value}.")
            if value and name in NetworkSize.model_fields and name not in kind.sizes:
                raise InputError(f"{self.model} has no network that {option} sets; drop it.")
        if self.mixed_precision and self.model in ("physical", "asm"):
            raise InputError(f"{self.model} has no network to run in mixed precision; drop it.")

    def size(self, device: torch.device) -> NetworkSize:
        default = NetworkSize() if device.type == "cuda" else _CPU_SIZE
        return NetworkSize(**{name: getattr(self, name) or value for name, value in default})

    def trained(self, photographed: list[int]) -> tuple[int, ...]:
        for plane in *(self.planes or ()), self.hold_out:
            if plane is not None and plane not in photographed:
                raise InputError(f"There are no photographs of plane {plane}, only {photographed}.")
        if planes := tuple(sorted(set(self.planes or photographed) - {self.hold_out})):
            return planes
        raise InputError("--hold-out leaves no plane to train on.")


@dataclass(frozen=True)
class Outcome:
    mismatch: Mismatch  # has the model
    history: History
    scores: dict[str, float]  # PSNR in dB
    example: Example  # one that it was not trained on


def fit_model(
    blueprint: Blueprint,
    captures: Captures,
    reader: Reader,
    fit: Fit,
    checkpoint: Path | None = None,
    progress: Progress = lambda share, history: None,
) -> Outcome:
    kind, planes = model_class(fit.model), fit.trained(captures.planes())
    blueprint = replace(blueprint, trained=planes, size=fit.size(blueprint.encoder.device))
    sets = {name: Examples(reader, found, planes, None) for name, found in captures.splits.items()}
    if not sets["val"]:
        raise InputError(f"No pattern in val was photographed at planes {list(planes)}.")
    if fit.hold_out is not None:
        unseen = captures.splits["test"] or captures.splits["val"]
        sets["held_out"] = Examples(reader, unseen, [fit.hold_out], None)

    few = Examples(reader, captures.splits["train"], planes, 2)
    sample = [few[index] for index in torch.linspace(0, len(few) - 1, _SAMPLE).long().tolist()]
    start = Model(blueprint)
    if kind is Physical:
        start = Rough(first_guess(blueprint, sample))
    if not (alike := likeness(start, sample)) > _LEAST_LIKENESS:
        raise InputError(
            f"The photographs do not look like their patterns (correlation {alike:.2f}). Check "
            "that they are registered to the SLM, and the rig's planes, flips and sign."
        )
    ideal = _exposed(Model(blueprint), sample)
    torch.manual_seed(fit.seed)
    mismatch = Mismatch(kind(start.blueprint), _exposed(start, sample).white).to(ideal.model.device)
    model = mismatch.model
    if fit.mixed_precision is not None:
        model.mixed_precision = fit.mixed_precision
    recipe = model.recipe()
    together = fit.planes_a_step or recipe.planes_a_step
    training = Examples(reader, captures.splits["train"], planes, together)
    epochs = fit.epochs or min(math.ceil(recipe.steps / len(training)), 350)
    plan = Plan(epochs, fit.patience or max(10, epochs // 4), fit.seed)
    groups = model.parameter_groups(fit.learning_rate or recipe.learning_rate)
    history = train(mismatch, groups, training, sets["val"], plan, checkpoint, progress)

    model.requires_grad_(False)
    peak = ideal.white  # the same for every model
    scores = {name: mismatch.psnr(examples, peak) for name, examples in sets.items() if examples}
    return Outcome(
        mismatch, history, {"ideal": ideal.psnr(sets["val"], peak), **scores}, sets["val"][0]
    )


@torch.no_grad()
def _exposed(model: Model, examples: list[Example]) -> Mismatch:
    """With the scale at which that model and the photographs hold the same light."""
    mismatch = Mismatch(model.to(model.device), 1.0)
    light = torch.stack(
        [torch.stack(mismatch.pair(one)).square().mean((1, 2, 3)) for one in examples]
    )
    mismatch.white = float(light[:, 1].sum() / light[:, 0].sum())
    return mismatch
