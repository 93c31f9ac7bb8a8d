"""The phase of each grey level, with its sign.

Stripes of one level interfere with stripes of a reference. Whatever the optics, each camera pixel
then follows a + b cos(phase + c), so the photographs of all levels lie on one ellipse, and the
angle round it is the phase. No registration is needed.
"""

import math

import numpy as np
import torch

from phaseloop.analysis.autofocus import sharpness
from phaseloop.calib.charts import star_field
from phaseloop.calib.station import Finding, Station
from phaseloop.errors import DeviceError
from phaseloop.files import plots
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.reconstruct import paths
from phaseloop.rig import Rig

_LEVELS = np.linspace(0, 255, 33).round().astype(int)
_REFERENCES = -1.0, 0.0, 1.0  # radians from mid-grey; they open the ellipse even at the SLM itself
_PIXELS = 200_000  # of each photo are plenty
_FLAT = 0.05  # RMS change of the photographs, over their mean
_NARROWEST = math.pi
_CLEARLY = 1.15  # times sharper


def measure_response(station: Station) -> Finding:
    path = paths(station.rig)[0]
    plane = int(np.abs(path.distances).argmax())
    station.aim(plane)
    # A quarter of the Talbot distance away, stripes of phase are stripes of light.
    width = max(round(math.sqrt(path.wavelength * path.farthest / 2)), round(1.5 / path.cutoff))
    rows, columns = (torch.arange(length) for length in path.shape)
    bands = torch.tensor(_REFERENCES)[None, rows * 3 // len(rows), None]
    reference = (
        (Encoder(station.rig).responses[0] - math.pi - bands[..., None]).abs().argmin(-1).byte()
    )
    photos, stride = [], station.shutter.latest.size // _PIXELS | 1
    for level in _LEVELS.tolist():
        levels = torch.where(columns // width % 2 == 1, level, reference)
        photos.append(station.photographer.capture(levels).ravel()[::stride])
    rise = np.interp(np.arange(256), _LEVELS, phase_steps(np.array(photos, np.float32)))
    sign = _sign(station, rise, plane)
    return response_finding(station.rig, centred_response(sign * rise))


def phase_steps(photos: np.ndarray) -> np.ndarray:
    """(photos, pixels) -> the phase of each, rising from 0."""
    changes = photos - photos.mean(0)
    lit = photos.mean(0) > 0.2 * np.percentile(photos.mean(0), 99)
    if not changes[:, lit].std() > _FLAT * photos[:, lit].mean():
        raise DeviceError(
            "The response is flat: the grey level hardly changes the light. Check the "
            "polarisation, and the look-up table in the SLM's controller."
        )
    points = np.linalg.eigh(changes.astype(np.float64) @ changes.T)[1][:, -2:]
    x, y = points.T
    a, b, c, d, e = np.linalg.lstsq(np.c_[x * x, x * y, y * y, x, y], np.ones(len(x)), None)[0]
    form = np.array([[a, b / 2], [b / 2, c]])
    sizes, axes = np.linalg.eigh(form)
    angles = np.zeros(len(x))
    if sizes.min() > 0:
        circle = (points + np.linalg.solve(form, [d / 2, e / 2])) @ axes * np.sqrt(sizes)
        angles = np.unwrap(np.arctan2(circle[:, 1], circle[:, 0]))
    rise = np.abs(angles - angles[0])
    if fault := response_fault(rise):
        raise DeviceError(f"{fault}. Check the polarisation, and the controller's wavelength.")
    return np.asarray(rise)


def response_fault(rise: np.ndarray) -> str | None:
    if np.ptp(rise) < _NARROWEST:
        return f"The response is nearly flat: all the levels span {np.ptp(rise):.1f} radians"
    if (np.maximum.accumulate(rise) - rise).max() > 0.3:
        return "The response both rises and falls"
    return None


def centred_response(phases: np.ndarray) -> np.ndarray:
    return np.asarray(math.pi + phases - (phases.min() + phases.max()) / 2)


def _sign(station: Station, rise: np.ndarray, plane: int) -> int:
    """With the wrong sign, a hologram's picture forms as far behind the SLM as it should before."""
    rig, path = station.rig, paths(station.rig)[0]
    if path.farthest < path.depth_of_focus / 2:  # too near to tell
        stated = Encoder(rig).responses[0]
        return 1 if stated[-1] > stated[0] else -1
    stars, scores = station.hologram(star_field(rig.region, station.aperture), plane), {}
    for sign in 1, -1:
        trial = station.plain.supposing(response=centred_response(sign * rise).tolist())
        scores[sign] = sharpness(station.see(stars, Encoder(rig, station.device, trial)))
    if max(scores.values()) < _CLEARLY * min(scores.values()):
        raise DeviceError(
            f"The phase's sign cannot be told, as dots at plane {plane} are blurred with both. "
            "Bring them near focus with `phaseloop align`, and set the rig's plane_steps by it."
        )
    return max(scores, key=scores.__getitem__)


def response_finding(rig: Rig, response: np.ndarray) -> Finding:
    figure, (axes,) = plots.panels(1)
    axes.plot(response / (2 * math.pi), label="measured")
    axes.plot(Encoder(rig).responses[0] / (2 * math.pi), ":", color="grey", label="the rig file")
    axes.set(xlabel="grey level", ylabel="phase, turns")
    axes.legend()
    way = "rises" if response[-1] > response[0] else "falls"
    caption = f"Phase {way} by {np.ptp(response) / (2 * math.pi):.3f} turns from level 0 to 255."
    return Finding({"response": response.round(5).tolist()}, plots.png(figure), caption)
