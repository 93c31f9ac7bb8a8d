"""Draws a fit for the report: its training, a prediction, and the parts of a physical model."""

import math

import numpy as np
import torch
from matplotlib.axes import Axes
from torch import Tensor

from phaseloop.files import plots
from phaseloop.models.fitting import Outcome
from phaseloop.models.physical import Physical


def draw_fit(outcome: Outcome) -> bytes:
    model, history = outcome.mismatch.model, outcome.history
    physical = isinstance(model, Physical)
    figure, axes = plots.panels(12 if physical else 4, 3 if physical else 2)
    plots.losses(axes[-1], history.training, history.validation, "L1 of amplitude")
    predicted, seen = (_array(one[-1]) for one in outcome.mismatch.pair(outcome.example))
    white = {"vmin": 0, "vmax": max(1, np.percentile(seen, 99))}
    plots.picture(
        axes[0], seen, f"A validation capture, plane {outcome.example.planes[-1]}", **white
    )
    plots.picture(axes[1], predicted, "Its predicted amplitude", **white)
    plots.picture(axes[2], predicted - seen, "The error", "RdBu", vmin=-0.1, vmax=0.1)
    if isinstance(model, Physical):
        _draw_physical(model, axes[3:-1])
    return plots.png(figure)


def _draw_physical(model: Physical, axes: list[Axes]) -> None:
    size, angle = model.source()
    plots.picture(axes[0], _array(size.exp()), "Source amplitude", "viridis")
    plots.picture(axes[1], _array(angle), "Source phase, radians", "viridis")
    plots.picture(axes[2], _array(model.undiffracted().real), "Undiffracted, real part", "viridis")

    pupil = torch.fft.fftshift(model.pupil()).T
    fx, fy = (2 * float(f.abs().max()) for f in (model.waves.fx, model.waves.fy))
    turn = (pupil * pupil[pupil.shape[0] // 2, pupil.shape[1] // 2].conj()).angle()
    for panel, values, title in (
        (axes[3], pupil.abs(), "Pupil amplitude"),
        (axes[4], turn.where(pupil.abs() > 0.1, math.nan), "Pupil phase, radians"),
    ):
        plots.picture(panel, _array(values), title, "viridis", extent=(-fx, fx, fy, -fy))

    axes[5].plot(_array(model.response()) / (2 * math.pi))
    axes[5].set(xlabel="grey level", ylabel="phase, turns")
    for shares, label in zip(model.crosstalk.kernels().mean(1), ("down", "across"), strict=True):
        axes[6].plot(range(-2, 3), _array(shares), ".-", label=label)
    axes[6].set(xlabel="neighbour", ylabel="crosstalk: share of phase")
    axes[6].legend()
    millimetres = _array(model.offsets()) * model.blueprint.encoder.rig.pitch * 1e3
    axes[7].bar(range(len(millimetres)), millimetres)
    axes[7].set(xticks=range(len(millimetres)), xlabel="plane", ylabel="offset, mm")


def _array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().numpy()
