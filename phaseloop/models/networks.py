"""The models of Choi et al. 2021 that put U-Nets round the ideal propagation, and HIL."""

import torch
from torch import Tensor

from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.hop import Size
from phaseloop.models.model import Blueprint, Model, Recipe
from phaseloop.models.unet import UNet, deepest


class _WithNetworks(Model):
    sizes: tuple[str, ...] = "width", "levels"

    def recipe(self) -> Recipe:
        rate = 5e-4 * 32 / self.blueprint.size.width  # the paper's, at its width
        return Recipe(rate, 400_000) if self.device.type == "cuda" else Recipe(rate, 8000, 2)

    def _network(self, channels: int, width: int, levels: int, size: Size) -> UNet:
        network = UNet(channels, width, min(levels, deepest(size)))
        if runs_triton(self.device):  # fuses the norms, activations and joins
            network.compile()
        return network

    def _large(self, channels: int, size: Size) -> UNet:
        return self._network(channels, self.blueprint.size.width, self.blueprint.size.levels, size)

    def _corrected(self, network: UNet, fields: Tensor) -> Tensor:
        """Real and imaginary parts are the two channels."""
        with self.mixed():
            parts = network(torch.view_as_real(fields).permute(0, 3, 1, 2))
        return torch.view_as_complex(parts.float().permute(0, 2, 3, 1).contiguous())


class CnnProp(_WithNetworks):
    """A large network on the field at the SLM."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.slm_network = self._large(2, blueprint.path.shape)

    def leaving(self, phase: Tensor) -> Tensor:
        return self._corrected(self.slm_network, super().leaving(phase)[None])[0]


class CnnPropCnn(CnnProp):
    """Eq. 3: that, and a small network that all the planes share."""

    sizes = "width", "levels", "target_width", "target_levels"

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        size = blueprint.size
        self.target_network = self._network(
            2, size.target_width, size.target_levels, blueprint.path.region
        )

    def seen(self, fields: Tensor) -> Tensor:
        return super().seen(self._corrected(self.target_network, fields))


class PropCnn(_WithNetworks):
    """The large network on the field at each plane."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.target_network = self._large(2, blueprint.path.region)

    def seen(self, fields: Tensor) -> Tensor:
        return super().seen(self._corrected(self.target_network, fields))


class Hil(_WithNetworks):
    """Chakravarthula et al. 2020: the large network on the ideal amplitude."""

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        self.target_network = self._large(1, blueprint.path.region)

    def seen(self, fields: Tensor) -> Tensor:
        amplitudes = super().seen(fields)
        with self.mixed():
            return self.target_network(amplitudes[:, None])[:, 0].float()
