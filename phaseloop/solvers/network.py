"""The `network` solver: one pass of a small U-Net corrects the double-phase start."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration, optical_keys
from phaseloop.files.weights import read_weights
from phaseloop.kernels.backend import Backend
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.stages import focus
from phaseloop.models.maps import SmoothMap, cosines
from phaseloop.models.prediction import Predictor
from phaseloop.models.unet import UNet
from phaseloop.optics.padding import solver_hop
from phaseloop.optics.reconstruct import paths
from phaseloop.rig import Rig
from phaseloop.solvers.solver import Descending

_GAIN, _SIZE = 20, 0.2  # they bring errors and changes near 1


class Corrector(nn.Module):
    """For one colour. A fixed layer of ideal optics shows it what is wrong with the start, which
    may lie further off than it can see. It learns the step to take, and all of the table's flaws.
    """

    def __init__(
        self, path: LightPath, width: int, levels: int, device: torch.device, backend: Backend
    ) -> None:
        super().__init__()
        self._optics = focus(solver_hop(path), device, backend)
        self.unet = UNet(10, width, levels, outputs=2)
        for parameter in self.unet.last.parameters():
            nn.init.zeros_(parameter)
        # What differs across the table: two maps for the U-Net to read, and two that it adds to.
        down, across = (cosines(length, min(24, math.ceil(length / 8))) for length in path.shape)
        self.maps = SmoothMap(down, across, [3, 3, 1, 1], 1)
        self.to(device)

    def forward(self, start: Tensor, carrier: Tensor, wanted: Tensor, plane: Tensor) -> Tensor:
        """The change to a (rows, columns) phase."""
        light, maps = phasor(start), self.maps()
        self._optics.aim(plane)
        shown, kept = self._optics.forward(light)
        error = self._optics.backward(shown * (1 - wanted * (power(shown) + 1e-12).rsqrt()), kept)
        slope = (error * light.conj()).imag
        errors = [_GAIN * part for part in (error.real, error.imag, slope, carrier * slope)]
        given = [light.real, light.imag, carrier * light.imag, carrier, *errors, maps[0], maps[1]]
        with torch.autocast("cuda", torch.float16, enabled=start.is_cuda and not self.training):
            changes = self.unet(torch.stack(given, -1).permute(2, 0, 1)[None])[0]
        shared, swing = _SIZE * changes + maps[2:]
        return shared + carrier * swing - slope


def made_for(rig: Rig, calibration: Calibration | None, lit_margin: bool) -> dict[str, Any]:
    """For each colour, all that its weights depend on."""
    return {
        colour: optical_keys(rig.only(colour))
        | {"--lit-margin": lit_margin, "--calibration": calibration and calibration.digest(colour)}
        for colour in rig.colours
    }


def new_correctors(known: Predictor, width: int, levels: int, backend: Backend) -> nn.ModuleDict:
    """By colour."""
    colours, device = zip(known.rig.colours, paths(known.rig), strict=True), known.encoder.device
    return nn.ModuleDict(
        {c: Corrector(path, width, levels, device, backend) for c, path in colours}
    )


def corrections(correctors: nn.ModuleDict, solver: Descending, plane: Tensor) -> list[Tensor]:
    """For each colour of a solver that has just begun."""
    colours = zip(correctors.values(), solver.phase, solver.carriers, solver.wanted, strict=True)
    return [corrector(*given, plane) for corrector, *given in colours]


def load_correctors(
    path: Path, known: Predictor, table: dict[str, Any], backend: Backend
) -> nn.ModuleDict:
    """`table` is from `made_for`."""
    about, state = read_weights(path, "network")
    for colour, keys in table.items():
        theirs = about["made_for"].get(colour)
        if theirs != keys:
            key = next(k for k in keys if theirs.get(k) != keys[k]) if theirs else "laser"
            raise InputError(
                f"{path} was trained with another {key} for {colour}. Pass the options that it was "
                "trained with, or run `phaseloop train network` again."
            )
    correctors = new_correctors(known, about["width"], about["levels"], backend)
    correctors.load_state_dict({k: v for k, v in state.items() if k.partition(".")[0] in table})
    return correctors.eval().requires_grad_(False)
