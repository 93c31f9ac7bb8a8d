"""What every step works with: the table, as far as it is calibrated."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.targets import Target
from phaseloop.runtime.devices import Table
from phaseloop.runtime.photographer import Photographer
from phaseloop.solvers.fast import FastSolver

_ITERATIONS, _ITERATIONS_WITH_NO_IRIS = 4, 48  # for a test picture


@dataclass(frozen=True)
class Finding:
    values: dict[str, Any]  # for `Calibration.store`
    picture: bytes
    caption: str


class Station:
    """For one step, with one laser."""

    def __init__(
        self, table: Table, calibration: Calibration, colour: str, device: torch.device
    ) -> None:
        self.table, self.colour, self.device = table, colour, device
        self.calibration = calibration
        # The steps look through the camera's own pixels, at the light that no model has shaped.
        self.plain = calibration.supposing(model=None, registration=None)
        self.rig = self.plain.measured_rig(colour)
        self.photographer = Photographer(table, self.plain)
        self.shutter = self.photographer.shutter
        self.encoder = Encoder(self.rig, device, self.plain)

    @property
    def aperture(self) -> float:
        """How fine a test picture may be, over the Nyquist frequency. Far away, the SLM's own size
        is the limit."""
        path = paths(self.rig)[0]
        return min(2 * path.cutoff, 1, 0.7 * path.resolution)

    def aim(self, plane: int, coded: bool = False) -> None:
        """By default with no frame code, whose cells would change from photo to photo."""
        self.photographer.aim(self.colour, plane, coded=coded)

    def see(self, phase: Tensor, encoder: Encoder | None = None) -> np.ndarray:
        """The photograph of a (rows, columns) phase, as float32."""
        levels = (encoder or self.encoder).encode(phase[None].to(self.device))
        return self.photographer.capture(levels).astype(np.float32)

    def hologram(self, amplitude: np.ndarray, plane: int) -> Tensor:
        """The phase that shows a picture of the region's size, if the optics are ideal."""
        picture = torch.tensor(amplitude[None], dtype=torch.float32)
        self._solver.begin(Target(picture, torch.full(self.rig.region, plane, dtype=torch.uint8)))
        self._solver.iterate(_ITERATIONS if self.rig.apertures[0] else _ITERATIONS_WITH_NO_IRIS)
        return self._solver.phase[0].clone()

    @cached_property
    def _solver(self) -> FastSolver:
        return FastSolver(self.rig, self.device)
