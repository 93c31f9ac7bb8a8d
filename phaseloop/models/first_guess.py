"""A coarse search for what gradient descent cannot find from far off: the sign and range of the
response, the crosstalk, the size of the iris, and where the planes are."""

import math
from dataclasses import replace
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from phaseloop.files.calibration import NO_IRIS
from phaseloop.kernels.fields import phasor
from phaseloop.models import team
from phaseloop.models.crosstalk import REACH, Crosstalk
from phaseloop.models.examples import Example, Mismatch
from phaseloop.models.model import Blueprint, Guess, Model
from phaseloop.models.pieces import by_strip

_STRETCHES = 0.6, 0.7, 0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5
_CROSSTALKS = 0.1, 0.14, 0.19, 0.25, 0.33, 0.43, 0.55, 0.7
_RADII = [0.2 * 1.12**step for step in range(19)]  # to the spectrum's corners


class Rough(Model):
    """An ideal table, but for what is guessed."""

    def leaving(self, phase: Tensor) -> Tensor:
        crosstalk = Crosstalk(self.blueprint.cutoff, self.blueprint.guess.crosstalk).to(self.device)
        blurred = partial(crosstalk, reflect=lambda parts: torch.stack([parts.cos(), parts.sin()]))
        light = by_strip(blurred, phase, REACH)
        return light * phasor(self.flattened(torch.zeros_like(phase)))


def first_guess(blueprint: Blueprint, examples: list[Example]) -> Blueprint:
    """One quantity at a time. All but crosstalk go by the pictures' detail alone, as
    squared error would favour a guess that blurs everything."""
    iris, unit = blueprint.iris or NO_IRIS, blueprint.depth_of_focus

    def built(guess: Guess) -> Blueprint:
        found = iris.model_copy(update={"radius": iris.radius * guess.iris})
        return replace(blueprint, guess=guess, iris=found)

    @cache
    def score(guess: Guess, detail: bool) -> float:
        # The fused kernels would compile anew for each guess.
        return likeness(Rough(replace(built(guess), backend="torch")), examples, detail)

    best = Guess()

    def improve(key: str, values: list[Any], detail: bool) -> None:
        nonlocal best
        if key == "stretch" and blueprint.knows_response:
            return
        rival = max((replace(best, **{key: v}) for v in values), key=lambda g: score(g, detail))
        if score(rival, detail) > score(best, detail) + 1e-5:  # the rig's word wins a tie
            best = rival

    improve("stretch", [sign * stretch for sign in (1, -1) for stretch in (0.7, 1, 1.3)], True)
    improve("shift", [step * unit / 2 for step in range(-4, 5)], True)
    improve("iris", [radius / iris.radius for radius in _RADII], True)
    for _ in range(2):
        improve("crosstalk", list(_CROSSTALKS), False)
        improve("stretch", [math.copysign(size, best.stretch) for size in _STRETCHES], True)
    improve("shift", [best.shift + step * unit / 4 for step in range(-3, 4)], True)
    improve("iris", [best.iris * (1 + 0.025 * step) for step in range(-3, 4)], True)
    return built(team.leaders(best))


@torch.no_grad()
def likeness(model: Model, examples: list[Example], detail: bool = True) -> float:
    """The mean cosine between its amplitudes and the photographed; with `detail`, less their
    means, which makes it their correlation."""
    mismatch, cosines = Mismatch(model.to(model.device), 1.0), []
    for example in examples:
        a, b = (v.flatten(1) - detail * v.mean((1, 2))[:, None] for v in mismatch.pair(example))
        cosines.append(torch.cosine_similarity(a, b).mean())
    return float(torch.stack(cosines).mean())
