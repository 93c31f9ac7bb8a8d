"""What PatchNet and H-seg learn from: slices of generated holograms, with their true planes."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phaseloop.analysis.moving_scene import MovingScene
from phaseloop.analysis.networks import features
from phaseloop.analysis.synthesis import synthesise
from phaseloop.analysis.wavefront import Wavefront
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.periodic import periodic_turns

# Only wavelength * distance / pitch^2 matters, so the spacing alone is varied.
_PITCH, _WAVELENGTHS, _SPACINGS = 6.4e-6, (640e-9, 532e-9, 473e-9), (0.04e-3, 0.15e-3)
_SIDE, _PLANES, _SLICES = 96, 64, 12

Lesson = tuple[Tensor, Tensor]  # some slices' features, and each pixel's share in each plane


class Lessons(Sequence[Lesson]):
    """One hologram for each seed, kept once made. With `varied`, it gives new slices each time."""

    def __init__(self, name: str, seeds: range, varied: bool) -> None:
        self._name, self._seeds, self._varied = name, seeds, varied
        self._made: dict[int, tuple[Wavefront, Tensor, float]] = {}
        self._visits = Counter[int]()

    def __len__(self) -> int:
        return len(self._seeds)

    def __getitem__(self, index: Any) -> Any:
        seed = self._seeds[index]
        if seed not in self._made:
            self._made[seed] = _hologram(seed)
        self._visits[seed] += self._varied
        hologram, layer, spacing = self._made[seed]
        rng = np.random.default_rng([seed, 1 + self._visits[seed]])
        offset = rng.uniform(-0.5, 0.5) * (rng.uniform() < 0.4)  # layers may lie between planes
        plane = (layer - offset).clamp(0, _PLANES - 1)
        shares = (1 - (plane - torch.arange(_PLANES)[:, None, None]).abs()).clamp(min=0)
        if self._name == "hseg":
            amplitudes = _reconstruct(hologram, spacing * (np.arange(_PLANES) + offset), rng)
            rows = torch.from_numpy(rng.choice(_SIDE - 2, _SLICES, replace=False) + 1)
            with_neighbours = amplitudes[:, :, (rows[:, None] + torch.arange(-1, 2)).flatten()]
            return features(with_neighbours)[:, :, 1::3], shares[:, rows]
        # Most planes show nothing in focus, so those that do are chosen more often.
        odds = shares.mean((1, 2)).double().numpy() + 0.2 / _PLANES
        planes = rng.choice(_PLANES, _SLICES, replace=False, p=odds / odds.sum())
        return features(_reconstruct(hologram, spacing * (planes + offset), rng)), shares[planes]


def _hologram(seed: int) -> tuple[Wavefront, Tensor, float]:
    """With each pixel's layer, and the layers' spacing."""
    rng = np.random.default_rng([seed, 0])
    spacing = rng.uniform(*_SPACINGS)
    z_range = 0, spacing * (_PLANES - 1)
    truth = MovingScene((_SIDE, _SIDE), *z_range, seed=seed).frame()
    colours = [int(rng.integers(3))] if rng.uniform() < 0.12 else [0, 1, 2]
    lengths, picture = [_WAVELENGTHS[c] for c in colours], truth.picture[..., colours]
    hologram = synthesise(picture, truth.depth, _PITCH, lengths, z_range, _PLANES, seed=seed)
    return hologram, torch.from_numpy(truth.depth / spacing).round().float(), spacing


def _reconstruct(hologram: Wavefront, distances: np.ndarray, rng: np.random.Generator) -> Tensor:
    """(wavelengths, planes, rows, columns) amplitudes. They are as bright as some part of a larger
    picture is, and a few are noisy."""
    field = hologram.field / hologram.levels[:, None, None] * 2 ** rng.normal(0, 0.5)
    noise = 0.1 * rng.uniform() ** 6 * rng.standard_normal((*field.shape, 2), np.float32)
    spectra = torch.fft.fft2(field + torch.view_as_complex(torch.from_numpy(noise)))
    angles = torch.from_numpy(2 * np.pi * distances / _PITCH).float()[:, None, None]
    turns = torch.stack([periodic_turns(hop, field.device) for hop in hologram.hops([0])]).float()
    return power(torch.fft.ifft2(phasor(turns[:, None] * angles).mul_(spectra[:, None]))).sqrt_()
