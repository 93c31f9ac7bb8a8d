"""Where the camera sees each of the SLM's pixels, at each plane.

A grid of dots blinks out each dot's number in binary. A dot is so known by itself, whatever the
camera's scale, orientation and distortion, and however many others are missing.
"""

import cv2
import numpy as np

from phaseloop.calib.charts import dot_grid, draw_dots
from phaseloop.calib.matching import Match, find_dots, fit_warp
from phaseloop.calib.station import Finding, Station
from phaseloop.errors import DeviceError
from phaseloop.files import plots
from phaseloop.kernels.hop import centred

_ROWS = 12  # of dots, if the region has room
_LEAST_COVER = 0.6  # of the grid's area
_WORST = 0.5  # pixels of the SLM, RMS


def measure_registration(station: Station) -> Finding:
    rig = station.rig
    sigma = max(1.1 / station.aperture, min(rig.region) / (10 * _ROWS))
    pitch = max(7 * sigma, min(rig.region) / _ROWS)
    centres = dot_grid(rig.region, pitch, 3 * sigma)
    corner = [part.start for part in centred(rig.region, rig.shape)][::-1]
    numbers = np.arange(len(centres))
    subsets = [numbers >= 0, numbers < 0]
    subsets += [numbers >> bit & 1 == 1 for bit in range((len(centres) - 1).bit_length())]

    matches: list[Match] = []
    for plane in range(rig.plane_count):
        station.aim(plane)
        # The whole grid comes last, so that it is the photo that a failure shows.
        pictures = (draw_dots(rig.region, centres[subset], sigma) for subset in subsets[::-1])
        *bits, dark, lit = (station.see(station.hologram(picture, plane)) for picture in pictures)
        read, seen = find_dots(lit - dark, [photo - dark for photo in bits[::-1]])
        known = read < len(centres)
        match = fit_warp(centres[read[known]] + corner, seen[known], pitch, rig.shape, lit.shape)
        if not match or _area(match.slm) < _LEAST_COVER * _area(centres):
            raise DeviceError(
                f"At plane {plane}, the camera shows {len(match.slm) if match else 'few'} of "
                f"{len(centres)} dots. It must see the whole region, in focus."
                + " An iris would make them clearer."
                * (not rig.apertures[0])
            )
        if match.error > _WORST:
            raise DeviceError(
                f"At plane {plane}, the dots stray {match.error:.2f} pixels from any smooth view. "
                "Check the focus, and that nothing shakes."
            )
        matches.append(match)

    match = matches[-1]
    figure, (left, right) = plots.panels(2)
    plots.picture(left, lit, f"The dots found at plane {plane}; the top left is marked")
    step = plots.shrinkage(lit)
    left.plot(*match.seen.T / step, "o", color="lime", fillstyle="none", markeredgewidth=0.5)
    left.plot(*match.seen[match.slm.sum(1).argmin()] / step, "rx", markersize=12)
    right.bar(range(len(matches)), [one.error for one in matches])
    right.set(xlabel="plane", ylabel="RMS miss of a dot left out, SLM pixels")
    caption = (
        f"At least {min(len(one.slm) for one in matches)} of {len(centres)} dots at each plane, "
        f"within {max(one.error for one in matches):.3f} SLM pixels RMS; an SLM pixel is "
        f"{match.scale:.2f} of the camera's."
    )
    return Finding({"registration": [one.warp for one in matches]}, plots.png(figure), caption)


def _area(points: np.ndarray) -> float:
    return cv2.contourArea(cv2.convexHull(points.astype(np.float32)))
