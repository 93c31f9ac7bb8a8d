"""How well a shown amplitude matches its target."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

_WINDOW, _SIGMA = 11, 1.5  # of SSIM's Gaussian
_BEST_DB = 100.0  # stands for a perfect match, which JSON cannot hold


@dataclass(frozen=True)
class Score:
    """One value for each wavelength."""

    psnr_db: list[float]
    ssim: list[float]
    brightness: list[float | None]  # of white, over the illumination; None for a black target


def score(shown: Tensor, target: Tensor) -> Score:
    """Both are (wavelengths, rows, columns) amplitudes. One scale is fitted to each wavelength."""
    result = Score([], [], [])
    for actual, wanted in zip(shown, target, strict=True):
        overlap = float((actual * wanted).sum(dtype=torch.float64))
        scale = overlap / float(actual.square().sum(dtype=torch.float64)) if overlap else 1.0
        error = float((scale * actual - wanted).square().mean(dtype=torch.float64))
        result.psnr_db.append(round(-10 * math.log10(max(error, 10 ** (-_BEST_DB / 10))), 2))
        result.ssim.append(round(ssim(scale * actual, wanted), 4))
        result.brightness.append(float(f"{scale**-2:.4g}") if overlap else None)
    return result


def ssim(a: Tensor, b: Tensor) -> float:
    """Structural similarity (Wang et al. 2004) of two (rows, columns) pictures with peak 1."""
    mean_a, mean_b = _blur(a), _blur(b)
    product, squares = mean_a * mean_b, mean_a**2 + mean_b**2
    covariance, variances = _blur(a * b) - product, _blur(a * a + b * b) - squares
    c1, c2 = 0.01**2, 0.03**2
    return float(
        ((2 * product + c1) * (2 * covariance + c2) / ((squares + c1) * (variances + c2))).mean()
    )


def _blur(picture: Tensor) -> Tensor:
    for axis in 0, 1:
        taps = min(_WINDOW, picture.shape[axis])
        weights = [math.exp(-((i - (taps - 1) / 2) ** 2) / (2 * _SIGMA**2)) for i in range(taps)]
        length = picture.shape[axis] - taps + 1
        blurred = torch.zeros_like(picture.narrow(axis, 0, length))
        for i, weight in enumerate(weights):
            blurred.add_(picture.narrow(axis, i, length), alpha=weight / sum(weights))
        picture = blurred
    return picture
