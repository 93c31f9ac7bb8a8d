"""Depth, an all-in-focus picture and a confidence from one hologram."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import torch
from torch import Tensor

from phaseloop.analysis.autofocus import sharpest_plane
from phaseloop.analysis.confidence import confidence
from phaseloop.analysis.cues import CUES, Cue, choose_cue
from phaseloop.analysis.networks import NETWORKS, FocusNetwork
from phaseloop.analysis.refinement import REFINEMENTS, refined
from phaseloop.analysis.semi_global import semi_global
from phaseloop.analysis.volume import Volume, plane_distances
from phaseloop.analysis.wavefront import Wavefront
from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend, choose_device
from phaseloop.kernels.extremes import Extremes
from phaseloop.kernels.fields import power
from phaseloop.kernels.measures import MEASURES, focus_measure

METHODS = "semi-global", *MEASURES, *NETWORKS, "autofocus"
WIDEST_WINDOW = 101


@dataclass(frozen=True)
class DepthMethod:
    """What is left out is the best that the paper found for that method."""

    name: str = "semi-global"
    window: int | None = None  # of a focus measure
    refine: str | None = None
    refine_window: int | None = None
    cue: str | None = None  # by default, from the hologram's spectrum
    weights: str | Path | None = None  # of a network; by default the shipped ones

    def __post_init__(self) -> None:
        for kind, value, choices in (
            ("method", self.name, METHODS),
            ("refinement", self.refine, (*REFINEMENTS, None)),
            ("cue", self.cue, (*CUES, None)),
        ):
            if value not in choices:
                listed = ", ".join(filter(None, choices))
                raise InputError(f"There is no {kind} {value!r}; choose from {listed}.")
        for window in self.window, self.refine_window:
            if window is not None and window not in range(3, WIDEST_WINDOW + 1, 2):
                raise InputError(f"A window is odd, from 3 to {WIDEST_WINDOW}, not {window}.")
        if self.window and self.name not in MEASURES:
            raise InputError(f"{self.name} has no window; {', '.join(MEASURES)} have one.")
        if self.weights and self.name not in NETWORKS:
            raise InputError(f"Weights need their --method: {' or '.join(NETWORKS)}.")

    @property
    def refinement(self) -> tuple[str, int]:
        votes = self.name in (*MEASURES, *NETWORKS) or self.refine_window
        window = self.refine_window or (21 if self.name in MEASURES else 9)
        return self.refine or ("voting" if votes else "none"), window

    @cached_property
    def network(self) -> FocusNetwork:
        return FocusNetwork.load(self.name, Path(self.weights) if self.weights else None)


class Recovery:
    """What a hologram shows. The picture and the confidence take one more walk through the planes,
    when one of them is first asked for."""

    def __init__(self, volume: Volume, plane: Tensor, peeled: bool, cue: Callable[[], Cue]) -> None:
        self._volume, self._plane, self._cue = volume, plane, cue
        self.peeled = peeled  # whether the foreground was found to hide the background
        first, last = volume.distances[[0, -1]].tolist()
        self.spacing = abs(last - first) / (volume.shape[0] - 1)  # metres between planes
        self.share = plane / (volume.shape[0] - 1)  # (rows, columns), of the range from its front
        self.depth = (first + self.share.double() * (last - first)).float()  # in metres
        self.backend = "fused" if volume.is_fused else "torch"

    @cached_property
    def image(self) -> Tensor:
        """(wavelengths, rows, columns) amplitudes, red first, each pixel at its own plane."""
        return power(self._in_focus).sqrt_().mul_(self._volume.hologram.levels[:, None, None])

    @cached_property
    def confidence(self) -> Tensor:
        """(rows, columns), from 0 to 1."""
        return confidence(self._volume, self.cue, self._plane, self._in_focus)

    @property
    def cue(self) -> Cue:
        return self._cue()

    @cached_property
    def _in_focus(self) -> Tensor:
        plane = self._plane.round().short()
        return self._volume.field_at(plane, plane if self.peeled else None)


def recover(
    hologram: Wavefront,
    z_range: tuple[float, float],
    planes: int,
    method: DepthMethod | str = "semi-global",
    *,
    device: str | torch.device | None = None,
    backend: Backend = "auto",
    progress: Callable[[int], None] = lambda planes: None,
) -> Recovery:
    """Searches that many planes, evenly spaced over the range (metres), both ends included."""
    method = DepthMethod(method) if isinstance(method, str) else method
    front, back = sorted(z_range, key=lambda z: (abs(z), z))  # the front is nearer the hologram
    distances = plane_distances((front, back), planes)
    volume = Volume(hologram.red_first(choose_device(device)), distances, backend, progress)
    peeled, cue = False, cache(partial(choose_cue, volume.hologram, method.cue))
    if method.name == "autofocus":
        position = torch.full(hologram.region, sharpest_plane(volume), device=volume.device)
        return Recovery(volume, position, peeled, cue)
    if method.name in MEASURES:
        plane = _by_measure(volume, method.name, method.window)
    elif method.name in NETWORKS:
        plane = method.network.planes(volume)
    else:
        volume, plane, peeled = semi_global(volume, cue())
    return Recovery(volume, refined(plane, planes, *method.refinement), peeled, cue)


def _by_measure(volume: Volume, name: str, window: int | None) -> Tensor:
    window = window or (13 if MEASURES[name] == "mean" else 17)
    extremes = Extremes(volume.shape[1:], volume.device)
    for _, amplitudes in volume.amplitudes():
        extremes.add(focus_measure(amplitudes, name, window))
    return extremes.farthest_from_mean()
