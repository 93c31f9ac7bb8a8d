"""PatchNet and H-seg: U-Nets that mark the in-focus pixels of a volume's slices.

Madali et al. describe them but give no sizes, losses or weights, so those are ours.
"""

from pathlib import Path

import torch
from torch import Tensor, nn

from phaseloop.analysis.volume import Volume
from phaseloop.files.weights import read_weights
from phaseloop.kernels.extremes import Extremes
from phaseloop.kernels.fields import power
from phaseloop.kernels.measures import detail
from phaseloop.kernels.roughness import opponents
from phaseloop.models.unet import UNet

NETWORKS = "patchnet", "hseg"
_BAND_BYTES = 2**30  # H-seg holds this much of the volume; for more, it walks through it again


def features(amplitudes: Tensor) -> Tensor:
    """The fixed first layer: (1 or 3, planes, rows, columns) amplitudes, of RMS 1 -> (5, planes,
    rows, columns). They are the `opponents`, and the contrast of the brightness and the colours."""
    channels = opponents(amplitudes)
    contrast = detail(channels, "cont")
    contrasts = torch.stack([contrast[0], (contrast[1] + contrast[2]) / 2])
    return torch.cat([channels, contrasts.add_(0.1).log_()])


class FocusNetwork(nn.Module):
    """`features` -> (planes, rows, columns) log-odds of being in focus.

    PatchNet looks at each plane on its own, and H-seg at each row's (plane, column) slice.
    """

    def __init__(self, name: str, width: int, levels: int) -> None:
        super().__init__()
        self.name, self.unet = name, UNet(5, width, levels, outputs=1)

    @staticmethod
    def load(name: str, path: Path | None = None) -> "FocusNetwork":
        """By default, with the shipped weights."""
        path = path or Path(__file__).with_name("weights") / f"{name}.safetensors"
        about, state = read_weights(path, name)
        network = FocusNetwork(name, about["width"], about["levels"])
        network.load_state_dict(state)
        return network

    def forward(self, features: Tensor) -> Tensor:
        if self.name == "patchnet":
            return self.unet(features.transpose(0, 1))[:, 0]
        return self.unet(features.permute(2, 0, 1, 3))[:, 0].transpose(0, 1)

    @torch.no_grad()
    def planes(self, volume: Volume) -> Tensor:
        """Each pixel's likeliest (Eqs. 5 and 6), as int16."""
        self.to(volume.device)
        with torch.autocast("cuda", torch.float16, enabled=volume.device.type == "cuda"):
            return self._by_planes(volume) if self.name == "patchnet" else self._by_rows(volume)

    def _by_planes(self, volume: Volume) -> Tensor:
        extremes = Extremes(volume.shape[1:], volume.device)
        for _, fields in volume.fields():
            extremes.add(self(features(power(fields).sqrt_())).float())
        return extremes.highest()

    def _by_rows(self, volume: Volume) -> Tensor:
        (count, rows, columns), colours = volume.shape, len(volume.hologram.field)
        height = max(1, _BAND_BYTES // (2 * colours * count * columns))
        at_once, found = max(4, volume.slab_pixels // (count * columns)), []
        for top in range(0, rows, height):
            # Contrast needs one more row on either side.
            lines = torch.arange(top - 1, min(top + height, rows) + 1, device=volume.device)
            lines.clamp_(0, rows - 1)
            band = lines.new_empty(colours, count, len(lines), columns, dtype=torch.float16)
            for planes, fields in volume.fields():
                band[:, planes] = power(fields.index_select(2, lines)).sqrt_()
            for first in range(0, len(lines) - 2, at_once):
                given = features(band[:, :, first : first + at_once + 2].float())[:, :, 1:-1]
                found.append(self(given).argmax(0).short())
        return torch.cat(found)
