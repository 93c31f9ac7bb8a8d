"""What every model of a table has. A model is of one colour."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from phaseloop.files.calibration import Iris, NetworkSize
from phaseloop.kernels.backend import Backend
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.hop import Hop, LightPath
from phaseloop.kernels.linear import linear
from phaseloop.kernels.stages import Propagation, propagation
from phaseloop.models.maps import PerPlane
from phaseloop.models.waves import root
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.padding import solver_hop

Planes = Sequence[int]

_INSET = 0.005  # radians, so that rounding never carries a phase round the wrap


@dataclass(frozen=True)
class Guess:
    """Where a fit starts. Lengths are in pixels."""

    stretch: float = 1.0  # a factor on the encoder's response
    shift: float = 0.0  # of every plane
    iris: float = 1.0  # a factor that the blueprint's radius already has in it
    crosstalk: float = 0.1  # its sigma, for a model that has it


@dataclass(frozen=True)
class Blueprint:
    """All that a model is built from. Its weights come on top."""

    path: LightPath  # as the rig has it
    encoder: Encoder  # of this colour alone, on the model's device
    iris: Iris | None  # as far as it is known
    trained: tuple[int, ...]  # the planes that it is fitted to
    size: NetworkSize
    backend: Backend = "auto"
    knows_response: bool = False  # it was measured, and is not just the rig's word
    guess: Guess = Guess()

    def hop(self, cutoff: float) -> Hop:
        return solver_hop(replace(self.path, cutoff=min(cutoff, 1 / self.path.wavelength)))

    @property
    def cutoff(self) -> float:
        return min(self.iris.radius / 2 if self.iris else 1.0, 1 / self.path.wavelength)

    @property
    def depth_of_focus(self) -> float:
        return replace(self.path, cutoff=self.cutoff).depth_of_focus


@dataclass(frozen=True)
class Recipe:
    """How a model is trained by default."""

    learning_rate: float
    steps: int
    planes_a_step: int | None = None  # or all


class Model(nn.Module):
    """The ideal table (ASM), and the base of the others, which replace its three stages.

    `phase` is the panel's, (rows, columns) and upright: within one turn, with any flatness
    correction in it. Results are (planes, region rows, region columns), with white near 1.
    """

    sizes: tuple[str, ...] = ()  # those of the blueprint's that it uses
    travels_by_hop = True  # once fitted, so that the fused kernels can run it

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__()
        self.blueprint, self.device = blueprint, blueprint.encoder.device
        self.mixed_precision = self.device.type == "cuda"
        # A camera's lens passes more light at some focus settings. That is not the display's doing.
        self.plane_gains = PerPlane(blueprint.path.distances, blueprint.trained, 1.0)
        about_mid_grey = blueprint.encoder.responses[0] - math.pi
        self.first_response = nn.Buffer(math.pi + blueprint.guess.stretch * about_mid_grey)
        curvature = blueprint.encoder.curvature()
        sign = math.copysign(1, blueprint.guess.stretch)
        self.curvature = None if curvature is None else sign * curvature[0]
        self._ideal: dict[tuple[int, ...], Propagation] = {}

    def recipe(self) -> Recipe:
        return Recipe(1e-3, 200)

    def forward(self, phase: Tensor, planes: Planes) -> Tensor:
        """The amplitude that is seen."""
        return self.seen(self.field(phase, planes))

    def field(self, phase: Tensor, planes: Planes) -> Tensor:
        """The complex light at the planes, before any target network."""
        return self.travel(self.leaving(phase), planes)

    def photograph(self, levels: Tensor, planes: Planes) -> Tensor:
        """What the camera records of a pattern: from (rows, columns) grey levels to amplitudes."""
        gains = self.plane_gains()
        gains = (gains - gains.mean())[list(planes), None, None].exp()
        return self(self.phase_of(levels), planes) * gains

    def phase_of(self, levels: Tensor) -> Tensor:
        upright = self.blueprint.encoder.upright(levels).flatten().long()
        return self.response().gather(0, upright).view(levels.shape)

    def response(self) -> Tensor:
        """The phase of each grey level."""
        return self.first_response

    def leaving(self, phase: Tensor) -> Tensor:
        """The light as it leaves the panel."""
        return phasor(self.flattened(phase))

    def travel(self, field: Tensor, planes: Planes) -> Tensor:
        if (key := tuple(planes)) not in self._ideal:
            hop, pupil = self.optics()
            hop = replace(hop, distances=tuple(hop.distances[plane] for plane in key))
            if len(self._ideal) * len(key) >= len(self.blueprint.path.distances):
                self._ideal.clear()  # holds each plane's transfer function about once
            self._ideal[key] = propagation(
                hop, self.device, torch.cfloat, self.blueprint.backend, True, pupil
            )
        return linear(field, self._ideal[key].forward, self._ideal[key].adjoint)

    def optics(self) -> tuple[Hop, Tensor | None]:
        """The hop that `travel` takes, and any pupil."""
        hop, shift = self.blueprint.hop(self.blueprint.cutoff), self.blueprint.guess.shift
        return replace(hop, distances=tuple(z + shift for z in hop.distances)), None

    def limits(self) -> tuple[float, float]:
        """Of the phase that a solver may use. Going round the wrap is a jump on a real panel,
        which no gradient foresees."""
        response = self.response()
        return max(float(response.min()), _INSET), min(float(response.max()), 2 * math.pi - _INSET)

    def seen(self, fields: Tensor) -> Tensor:
        return root(power(fields))

    def flattened(self, phase: Tensor) -> Tensor:
        """The panel's curvature undoes the flatness correction."""
        return phase if self.curvature is None else phase + self.curvature

    def parameter_groups(self, rate: float) -> list[dict[str, object]]:
        gains = self.plane_gains.values
        others = [parameter for parameter in self.parameters() if parameter is not gains]
        return [{"params": others, "lr": rate}, {"params": [gains], "lr": 1e-3}]

    def mixed(self) -> torch.autocast:
        """Networks run inside this. Transforms and phases always stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.mixed_precision)
