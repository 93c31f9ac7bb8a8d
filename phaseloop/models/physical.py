"""The `physical` model: each flaw of a table as a few smooth numbers. See docs/models.md.

A stencil at the SLM, one table in the spectrum and a stencil at each plane surround the same
transforms that the ideal solver runs.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor, nn

from phaseloop.files.calibration import NO_IRIS
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.flaws import Flaws
from phaseloop.kernels.hop import Hop
from phaseloop.models.crosstalk import REACH, Crosstalk
from phaseloop.models.filters import Blur
from phaseloop.models.maps import PerPlane, SmoothMap, cosines, polynomials
from phaseloop.models.model import Blueprint, Model, Planes, Recipe
from phaseloop.models.pieces import by_plane, by_strip
from phaseloop.models.waves import Waves, root

_IRIS_ROOM = 1.12  # the fit may widen the iris by this much
_RESPONSE_TERMS = 16
_PUPIL_TERMS = 9


class Physical(Model):
    """Adam moves each weight by about the learning rate, so each has a factor that suits it."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        path, iris = blueprint.path, blueprint.iris or NO_IRIS
        reach = (iris.radius * _IRIS_ROOM + math.hypot(iris.down, iris.across)) / 2
        self.waves = Waves(blueprint.hop(reach), self.device, blueprint.backend)
        self._fixed: dict[str, Tensor] = {}

        levels = polynomials(blueprint.encoder.responses[0].cpu() / math.pi - 1, _RESPONSE_TERMS)
        levels[::2] -= 1  # the middle of the range stays at pi
        self.bends = nn.Buffer(levels / torch.arange(_RESPONSE_TERMS).clamp(min=1)[:, None] ** 2)
        self.bend = nn.Parameter(torch.zeros(_RESPONSE_TERMS))
        self.reflectance = nn.Parameter(torch.zeros(4))
        self.crosstalk = Crosstalk(blueprint.cutoff, blueprint.guess.crosstalk)

        # About a term for every 4 pixels, up to 48 along the longer side.
        density = min(1 / 4, 48 / max(path.shape))
        down, across = (cosines(n, math.ceil(n * density)) for n in path.shape)
        self.source = SmoothMap(down, across, [0.12, 1.0], 1.5)  # log amplitude, phase
        self.stray = SmoothMap(down, across, [0.1, 0.1], 1)  # real, imaginary

        self._first_iris = torch.tensor([iris.radius, iris.down, iris.across], device=self.device)
        self.iris_changes = nn.Parameter(torch.zeros(6))
        fx, fy = (f.flatten().cpu() / min(reach, 0.5) for f in (self.waves.fx, self.waves.fy))
        self.lenses = SmoothMap(
            polynomials(fx, _PUPIL_TERMS), polynomials(fy, _PUPIL_TERMS), [0.1, 0.5], 1
        )  # log amplitude, phase
        unit = 0.15 * blueprint.depth_of_focus
        self.offsets = PerPlane(path.distances, blueprint.trained, unit)
        nn.init.constant_(self.offsets.values, blueprint.guess.shift / unit)

        self.camera_blur = Blur(0.4)
        down, across = (cosines(n, 6) for n in path.region)
        self.vignette = SmoothMap(down, across, [0.05], 1)
        self.veil = nn.Parameter(torch.zeros(()))

    def recipe(self) -> Recipe:
        return Recipe(0.04, 1200, 3)

    def response(self) -> Tensor:
        return super().response() + self.bend @ self.bends

    def leaving(self, phase: Tensor) -> Tensor:
        modulated = by_strip(partial(self.crosstalk, reflect=self._reflected), phase, REACH)
        return (modulated + self.undiffracted()) * self.illumination()

    def travel(self, field: Tensor, planes: Planes) -> Tensor:
        if not self.veil.requires_grad:  # it has stopped learning, so the kernels can run it
            return super().travel(field, planes)
        spectrum, planes = self.waves.spectrum(field) * self.pupil(), list(planes)
        transfers = self.waves.transfers(planes, self.offsets()[planes])
        return by_plane(lambda some: self.waves.fields(spectrum * some), transfers)

    def seen(self, fields: Tensor) -> Tensor:
        gain, veil = self._gain(), self._veil()
        return by_plane(lambda some: root(self.camera_blur(power(some)) * gain + veil), fields)

    def optics(self) -> tuple[Hop, Tensor | None]:
        hop = self.waves.hop
        found = zip(hop.distances, self.offsets().tolist(), strict=True)
        return replace(hop, distances=tuple(z + offset for z, offset in found)), self.pupil()

    def flaws(self) -> Flaws:
        """All but the camera's part, for which see `before_camera`."""

        def light_and_slope(phase: Tensor) -> tuple[Tensor, Tensor]:
            turned = phasor(self.crosstalk.mean_phase(phase)).mul_(self.illumination())
            return self.leaving(phase), turned

        numbers = self.crosstalk.kernels().flatten(), self.crosstalk.delay, self._reflectance()
        return Flaws(
            self.optics()[0], self.pupil(), light_and_slope, torch.cat(numbers),
            self.illumination(), self.undiffracted(), self.limits(),
        )  # fmt: skip

    def before_camera(self, amplitude: Tensor) -> Tensor:
        """About what must reach the planes for that to be `seen`."""
        intensity = ((amplitude.square() - self._veil()) / self._gain()[0]).clamp_(min=0)
        return (2 * intensity - self.camera_blur(intensity)).clamp_(min=intensity / 4).sqrt_()

    def illumination(self) -> Tensor:
        """The source field, with the panel's curvature."""

        def make() -> Tensor:
            size, angle = self.source()
            return phasor(self.flattened(angle), size.exp())

        return self._once("illumination", make)

    def undiffracted(self) -> Tensor:
        """Relative to the source field."""
        return self._once("undiffracted", lambda: torch.complex(*self.stray()))

    def iris(self) -> Tensor:
        """Its radius, and its centre down and across, over the Nyquist frequency."""
        return self._first_iris + 0.05 * self._first_iris[0] * self.iris_changes[:3]

    def pupil(self) -> Tensor:
        def make() -> Tensor:
            (radius, down, across), (stretch, skew, softness) = self.iris(), self.iris_changes[3:]
            u, v = 2 * self.waves.fx - across, 2 * self.waves.fy - down
            squared = u**2 * (1 + 0.05 * stretch) + v**2 * (1 - 0.05 * stretch) + 0.1 * skew * u * v
            edge = 0.008 * softness.exp()
            inside = ((radius - (squared + 1e-9).sqrt()) / edge).clamp(-20, 20).sigmoid()
            size, angle = self.lenses()
            return phasor(angle, size.exp() * inside)

        return self._once("pupil", make)

    def _gain(self) -> Tensor:
        return self._once("vignette", lambda: self.vignette().exp())

    def _veil(self) -> Tensor:
        return 0.005 * self.veil

    def _reflectance(self) -> Tensor:
        return 0.02 * self.reflectance

    def _reflected(self, phase: Tensor) -> Tensor:
        """The light's real and imaginary parts. Liquid crystal also changes its size a little."""
        cos, sin, (a, b, c, d) = phase.cos(), phase.sin(), self._reflectance()
        x = phase / math.pi - 1
        size = 1 + a * cos + b * sin + x * (c + d * x)
        return torch.stack([cos * size, sin * size])

    def _once(self, name: str, make: Callable[[], Tensor]) -> Tensor:
        """A model that has stopped learning keeps what does not depend on the pattern."""
        if self.veil.requires_grad:
            return make()
        if name not in self._fixed:
            self._fixed[name] = make()
        return self._fixed[name]
