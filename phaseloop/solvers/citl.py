"""Camera in the loop (Peng et al. 2020): the error is the camera's, and its gradient a model's."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from phaseloop.files.calibration import Calibration
from phaseloop.kernels.hop import centred
from phaseloop.models.catalogue import load_model
from phaseloop.models.model import Planes
from phaseloop.models.prediction import Predictor
from phaseloop.optics.targets import Target
from phaseloop.solvers.modelled import ModelSolver

# (1, rows, columns) levels, their colour and a plane -> the photograph, linear and in SLM pixels.
Capture = Callable[[Tensor, str, int], np.ndarray]


class CameraInTheLoop(ModelSolver):
    """Each iteration photographs each colour at each plane that the scene uses."""

    default_iterations = 32

    def __init__(
        self, calibration: Calibration, known: Predictor, capture: Capture, lit_margin: bool
    ) -> None:
        """Without models, the gradient is that of ideal optics."""
        self._colours, self._capture = known.rig.colours, capture
        for colour in self._colours:
            calibration.registration(colour)
        device = known.encoder.device
        models = known.models or [load_model(calibration, c, device) for c in self._colours]
        super().__init__(models, lit_margin)
        self._scales: dict[tuple[int, int], Tensor] = {}

    def begin(self, target: Target) -> None:
        super().begin(target)
        super().iterate(ModelSolver.default_iterations)  # these cost no photographs
        self._scales.clear()
        for descent in self.descents:
            descent.restart()

    def iterate(self, count: int = 1) -> None:
        for index, descent in enumerate(self.descents):
            for _ in range(count):
                descent.iterate(partial(self._observe, index))

    def photographed(self, predicted: Tensor) -> Tensor:
        """The present phase at every plane, given its predicted stack."""
        return torch.stack([self._observe(i, v, range(len(v))) for i, v in enumerate(predicted)])

    def _observe(self, index: int, predicted: Tensor, planes: Planes) -> Tensor:
        """The photographed amplitudes of that colour's phase. Each plane's first sets its scale."""
        blueprint = self.descents[index].model.blueprint
        levels, seen = blueprint.encoder.encode(self.phase[index, None]), []
        for plane, expected in zip(planes, predicted, strict=True):
            photo = self._capture(levels, self._colours[index], plane)
            photo = photo[centred(blueprint.path.region, blueprint.path.shape)]
            amplitude = torch.tensor(photo.astype(np.float32), device=predicted.device).sqrt()
            scale = expected.norm() / amplitude.norm().clamp(min=1)
            seen.append(amplitude * self._scales.setdefault((index, plane), scale))
        return torch.stack(seen)
