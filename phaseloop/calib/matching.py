"""From photographs of numbered dots to the warp that explains them."""

from dataclasses import dataclass

import cv2
import numpy as np

from phaseloop.files.calibration import Warp
from phaseloop.kernels.hop import Size
from phaseloop.optics.warp import monomials

_THRESHOLD = 0.2  # of a bright dot
_FEWEST = 8
_HIGHEST_DEGREE = 5  # perspective, and two radial terms


@dataclass(frozen=True)
class Match:
    warp: Warp
    slm: np.ndarray  # (dots, 2): those that were used
    seen: np.ndarray
    scale: float  # the camera's pixels to one of the SLM's
    error: float  # RMS, in SLM pixels, of predicting each dot from the others


def find_dots(lit: np.ndarray, bits: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each dot's number, and its centre (x, y). The pictures have their background subtracted:
    that of all the dots, and for each bit, from the lowest, that of the dots which have it."""
    smooth = cv2.GaussianBlur(lit, (0, 0), 0.8)
    above = smooth - _THRESHOLD * np.percentile(smooth, 99.95)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((above > 0).astype(np.uint8))
    y, x = np.nonzero(labels)

    def totals(values: np.ndarray) -> np.ndarray:
        return np.bincount(labels[y, x], values, count)[1:]

    weights, light = above[y, x], np.maximum(totals(lit[y, x]), 1e-9)
    centres = np.c_[totals(weights * x), totals(weights * y)] / totals(weights)[:, None]
    shares = np.array([totals(bit[y, x]) / light for bit in bits]).reshape(len(bits), -1)
    left, top, width, height, _ = boxes[1:].T
    whole = (np.minimum(left, top) > 0) & (left + width < lit.shape[1]) & (top + height < len(lit))
    typical = np.sum(light**2) / max(light.sum(), 1e-9)
    clear = whole & (light > 0.1 * typical) & (np.abs(shares - 0.5) > 0.2).all(0)
    return (2 ** np.arange(len(bits)) @ (shares > 0.5))[clear], centres[clear]


def fit_warp(
    slm: np.ndarray, seen: np.ndarray, pitch: float, shape: Size, camera: tuple[int, ...]
) -> Match | None:
    """None if too few dots agree. `pitch` is the least distance between dots."""
    if len(slm) < _FEWEST:
        return None
    # A misread dot is at least a pitch out, and distortion leaves less than that.
    _, agree = cv2.findHomography(seen, slm, cv2.RANSAC, 0.6 * pitch)
    keep = agree.ravel() > 0
    for _ in range(3):
        if keep.sum() < _FEWEST:
            return None
        slm, seen = slm[keep], seen[keep]
        fits = [_polynomial(slm, seen, shape, degree) for degree in range(1, _HIGHEST_DEGREE + 1)]
        # A higher degree must earn its place, as it swings wildly outside the dots.
        terms, misses = min(fits, key=lambda fit: _rms(fit[1]) * 1.005 ** len(fit[0]))
        keep = misses < 4 * np.median(misses)
    scale = float(np.sqrt(seen.var(0).sum() / slm.var(0).sum()))
    warp = Warp(camera=(camera[0], camera[1]), terms=terms)
    return Match(warp, slm, seen, scale, _rms(misses) / scale)


def _polynomial(
    slm: np.ndarray, seen: np.ndarray, shape: Size, degree: int
) -> tuple[list[tuple[int, int, float, float]], np.ndarray]:
    """Its terms, and how far it would miss each dot had that been left out."""
    powers = [(i, j) for i in range(degree + 1) for j in range(degree + 1 - i)]
    design = monomials(slm, shape, powers)
    inverse = np.linalg.pinv(design)
    weights, leverage = inverse @ seen, np.einsum("ij,ji->i", design, inverse)
    misses = np.hypot(*(design @ weights - seen).T) / np.maximum(1 - leverage, 1e-9)
    if len(slm) < 1.5 * len(powers) or np.linalg.matrix_rank(design) < len(powers):
        misses += 1e6
    return [(i, j, x, y) for (i, j), (x, y) in zip(powers, weights.tolist(), strict=True)], misses


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.mean(values**2)))
