"""What a pattern shows, by all that is known of the table."""

import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.kernels.backend import Backend
from phaseloop.models.catalogue import load_model
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import reconstruct
from phaseloop.rig import Rig


class Predictor:
    """By the calibration's models; or by ideal optics, with any measured response and iris."""

    def __init__(
        self, rig: Rig, calibration: Calibration | None, device: torch.device, backend: Backend
    ) -> None:
        self.rig = calibration.measured_rig() if calibration else rig
        self.encoder, self._backend = Encoder(rig, device, calibration), backend
        self.models = []
        if calibration and any(calibration.laser(colour).model for colour in rig.colours):
            self.models = [load_model(calibration, c, device, backend) for c in rig.colours]

    def __call__(self, levels: Tensor) -> Tensor:
        """As `reconstruct`."""
        levels = levels.to(self.encoder.device)
        if not self.models:
            return reconstruct(levels, self.rig, backend=self._backend, encoder=self.encoder)
        planes, pairs = range(self.rig.plane_count), zip(self.models, levels, strict=True)
        return torch.stack([model(model.phase_of(one), planes) for model, one in pairs]).clamp_(0)
