"""A coarse search for what gradient descent cannot find from far off: the sign and range of the
response, the size of the iris, and where the planes are."""

import math
from dataclasses import replace

import torch

from phaseloop.files.calibration import NO_IRIS
from phaseloop.models import team
from phaseloop.models.examples import Example, Mismatch
from phaseloop.models.model import Blueprint, Model

_STRETCHES = 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5
_RADII = [0.2 * 1.1**step for step in range(22)]  # to the spectrum's corners


def first_guess(blueprint: Blueprint, examples: list[Example]) -> tuple[Blueprint, float]:
    """The best ideal table, and its likeness to the photographs."""
    iris, depth_of_focus = blueprint.iris or NO_IRIS, blueprint.depth_of_focus
    start = replace(blueprint, backend="torch")  # the fused kernels would compile for each guess
    best, scores = start, {}

    def likeness_of(guess: Blueprint) -> float:
        if (key := (guess.stretch, guess.shift, guess.iris)) not in scores:
            scores[key] = likeness(guess, examples)
        return scores[key] - 1e-4 * (guess is not best)  # what the rig says wins a tie

    for fineness in 1, 2:
        signs = (1, -1) if fineness == 1 else (math.copysign(1, best.stretch),)
        shifts = [step * depth_of_focus / (2 * fineness) for step in range(-4, 5)]
        for key, values in (
            ("stretch", [sign * stretch for sign in signs for stretch in _STRETCHES]),
            ("shift", [best.shift + shift for shift in shifts]),
            ("iris", [iris.model_copy(update={"radius": r}) for r in _radii(best, fineness)]),
        ):
            best = max([best, *(replace(best, **{key: v}) for v in values)], key=likeness_of)  # type: ignore[arg-type]
    stretch, shift, found, alike = team.leaders(
        (best.stretch, best.shift, best.iris, likeness_of(best))
    )
    return replace(blueprint, stretch=stretch, shift=shift, iris=found), alike


def _radii(best: Blueprint, fineness: int) -> list[float]:
    if fineness == 1:
        return _RADII
    return [best.iris.radius * (1 + 0.025 * step) for step in range(-3, 4)] if best.iris else []


@torch.no_grad()
def likeness(blueprint: Blueprint, examples: list[Example]) -> float:
    """The mean correlation of an ideal table's amplitudes with the photographed."""
    mismatch = Mismatch(Model(blueprint).to(blueprint.encoder.device), 1.0)
    correlations = []
    for example in examples:
        a, b = (one.flatten(1) - one.mean((1, 2))[:, None] for one in mismatch.pair(example))
        correlations.append(torch.cosine_similarity(a, b).mean())
    return float(torch.stack(correlations).mean())
