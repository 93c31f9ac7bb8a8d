"""Float64 NumPy optics that share no code with the product."""

import numpy as np
from scipy import fft


def propagated(field, pitch, wavelength, distance, aperture=None, length=2048):
    """On a square grid of that length."""
    f = fft.fftfreq(length, pitch)
    f2 = f[:, None] ** 2 + f**2
    highest = min(1 / wavelength, (aperture or np.inf) / (2 * pitch))
    transfer = np.exp(2j * np.pi * distance * np.sqrt(np.maximum(wavelength**-2 - f2, 0)))
    spectrum = fft.fft2(field, f2.shape, workers=-1) * transfer * (f2 <= highest**2)
    return fft.ifft2(spectrum, workers=-1)[..., : field.shape[-2], : field.shape[-1]]


def psnr(levels, rig, target, colour=0, length=768):
    """Of grey levels in the default encoding."""
    (height, width), (rows, columns) = rig.shape, rig.region
    top, left = (height - rows) // 2, (width - columns) // 2
    field, shown = np.exp(2j * np.pi / 256 * np.asarray(levels[colour])), 0
    for plane, distance in enumerate(rig.distances[colour]):
        optics = rig.pitch, rig.wavelengths[colour], distance, rig.apertures[colour]
        amplitude = abs(propagated(field, *optics, length))[top : top + rows, left : left + columns]
        shown = shown + amplitude * (target.plane.cpu().numpy() == plane)
    wanted = target.amplitude[colour].cpu().numpy()
    return -10 * np.log10(
        np.mean((shown * np.vdot(shown, wanted) / np.vdot(shown, shown) - wanted) ** 2)
    )


def error(got, want):
    got, want = (np.asarray(a.detach().cpu() if hasattr(a, "cpu") else a) for a in (got, want))
    return np.linalg.norm(got - want) / np.linalg.norm(want)


def periodic(field, pitch, wavelength, distances):
    """With no padding: (distances, rows, columns)."""
    fy, fx = (fft.fftfreq(n, pitch) for n in field.shape)
    axial = wavelength**-2 - fy[:, None] ** 2 - fx**2
    transfer = np.exp(2j * np.pi * np.multiply.outer(distances, np.sqrt(abs(axial)))) * (axial > 0)
    return fft.ifft2(fft.fft2(np.asarray(field, complex)) * transfer)
