"""NH, the interpretable model of Peng et al. 2020: a baseline."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from phaseloop.kernels.fields import phasor, power
from phaseloop.models.filters import Blur
from phaseloop.models.model import Blueprint, Model, Planes, Recipe
from phaseloop.models.waves import Waves, root


class NeuralHolography(Model):
    travels_by_hop = False

    def __init__(self, blueprint: Blueprint) -> None:
        super().__init__(blueprint)
        shape, region = blueprint.path.shape, blueprint.path.region
        self.waves = Waves(blueprint.hop(blueprint.cutoff), self.device, blueprint.backend)
        # The source is a constant and three Gaussians: height, sigma, and centre down and across.
        self.constant = nn.Parameter(torch.tensor(0.12))
        self.gaussians = nn.Parameter(torch.tensor([[0.3, s, 0, 0] for s in (1.35, 1.56, 1.77)]))
        self._y, self._x = (
            (2 * torch.arange(n, device=self.device) - n + 1) / max(shape) for n in shape
        )
        self.latents = nn.Parameter(torch.zeros(2, *shape))
        self.nonlinearity = _layers([3, 16, 16, 1], 1)
        self.zernike = nn.Parameter(torch.zeros(5))
        self.undiffracted = nn.Parameter(torch.zeros(2, *region))
        self.content = _layers([2, 8, 8, 8, 8, 2], 3)
        self.blur = Blur(0.4, reach=1)

    def recipe(self) -> Recipe:
        return Recipe(3e-3, 100_000) if self.device.type == "cuda" else Recipe(1e-2, 4000, 2)

    def leaving(self, phase: Tensor) -> Tensor:
        height, sigma, down, across = self.gaussians.T[..., None]
        bell = (height * (-((self._y - down) / sigma).square() / 2).exp()).T
        source = self.constant + bell @ (-((self._x - across) / sigma).square() / 2).exp()
        change = self._run(
            self.nonlinearity, torch.cat([phase[None] - torch.pi, self.latents])[None]
        )
        return phasor(self.flattened(phase - change[0, 0]), source)

    def travel(self, field: Tensor, planes: Planes) -> Tensor:
        u, v = 2 * self.waves.fx, 2 * self.waves.fy
        terms = u, v, 2 * (u**2 + v**2) - 1, 2 * u * v, u**2 - v**2
        error = sum(
            (weight * term for weight, term in zip(self.zernike, terms, strict=True)), 0 * u
        )
        spectrum = self.waves.spectrum(field) * phasor(error)
        return self.waves.fields(spectrum * self.waves.transfers(planes))

    def seen(self, fields: Tensor) -> Tensor:
        parts = torch.view_as_real(fields).permute(0, 3, 1, 2)
        parts = parts + 0.1 * self.undiffracted + self._run(self.content, parts)
        return root(self.blur(power(torch.complex(*parts.unbind(1)))))

    def _run(self, network: nn.Module, pictures: Tensor) -> Tensor:
        with self.mixed():
            return network(pictures.contiguous(memory_format=torch.channels_last)).float()


def _layers(widths: list[int], kernel: int) -> nn.Sequential:
    """Its output starts at 0."""
    layers: list[nn.Module] = []
    for before, after in pairwise(widths[:-1]):
        layers += nn.Conv2d(before, after, kernel, padding="same"), nn.GroupNorm(4, after)
        layers.append(nn.LeakyReLU(0.2))
    last = nn.Conv2d(widths[-2], widths[-1], kernel, padding="same")
    for parameter in last.parameters():
        nn.init.zeros_(parameter)
    return nn.Sequential(*layers, last)
