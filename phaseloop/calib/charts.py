"""Test pictures, for finding the focus and the camera's view."""

import numpy as np

from phaseloop.kernels.hop import Size


def dot_grid(region: Size, pitch: float, inset: float) -> np.ndarray:
    """(dots, 2) of x and y, evenly from edge to edge, and at least `pitch` apart."""
    y, x = (
        np.linspace(inset, n - 1 - inset, max(1, int((n - 1 - 2 * inset) / pitch) + 1))
        for n in region
    )
    return np.stack(np.meshgrid(x, y), -1).reshape(-1, 2)


def draw_dots(region: Size, centres: np.ndarray, sigma: float) -> np.ndarray:
    """Amplitudes: Gaussians that peak at 0.9."""
    across, down = (
        np.exp(-(((np.arange(n) - at[:, None]) / sigma) ** 2) / 2)
        for n, at in zip(region[::-1], centres.T, strict=True)
    )
    return np.asarray(0.9 * (down.T @ across).clip(0, 1))


def star_field(region: Size, aperture: float) -> np.ndarray:
    """Dots as fine as the iris allows. They are scattered, as a grid would refocus by itself."""
    sigma = 0.9 / aperture
    centres = dot_grid(region, 11 * sigma, 6 * sigma)
    scatter = np.random.default_rng(0).uniform(-3 * sigma, 3 * sigma, centres.shape)
    return draw_dots(region, centres + scatter, sigma)


def fine_texture(region: Size, aperture: float) -> np.ndarray:
    """Noise on grey, in the outer half of the frequencies that the iris passes."""
    fy, fx = np.fft.fftfreq(region[0])[:, None], np.fft.rfftfreq(region[1])
    radius = 2 * np.hypot(fy, fx) / min(aperture, 0.8)
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=region))
    noise = np.fft.irfft2(spectrum * ((radius > 0.4) & (radius < 0.8)), region)
    return np.asarray((0.6 + 0.15 * noise / noise.std()).clip(0, 1))
