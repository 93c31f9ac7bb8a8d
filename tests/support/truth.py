"""A calibration's errors, against what only the simulated table knows."""

import cv2
import numpy as np

from phaseloop.kernels.hop import centred
from phaseloop.optics.warp import camera_points


def lens_focus(table, calibration, plane):
    """Where the lens truly focuses, as a fraction of a plane's index."""
    if steps := calibration.stored.lens_steps:
        table.lens.move_to(steps[plane])
        return table.lens.plane
    return plane


def registration_error(table, calibration, colour, plane, along_rays=False):
    """RMS over the region, in SLM pixels: from the point straight ahead of each pixel, or from
    where its ray lands. A curved panel bends the rays, which no camera can tell from a zoom."""
    rig = table.rig
    sees = table.camera.sensor.sees(colour, lens_focus(table, calibration, plane))
    points = camera_points(calibration.registration(colour)[plane], rig.shape).float().numpy()
    found = cv2.remap(sees.astype(np.float32), points.copy(), None, cv2.INTER_LINEAR)
    misses = found - np.dstack(np.indices(rig.shape)[::-1])
    if along_rays:
        one = rig.only(colour)
        curvature = cv2.resize(table.camera.beams[colour].curvature, rig.shape[::-1])
        reach = one.distances[0][plane] * one.wavelengths[0] / rig.pitch**2
        misses -= reach * np.dstack(np.gradient(curvature)[::-1]) / (2 * np.pi)
    misses = misses[centred(rig.region, rig.shape)]
    return float(np.sqrt(np.square(misses).sum(2).mean()))


def response_error(table, response, colour):
    """RMS over the 256 levels, in radians. A phase that all of them share does not count."""
    return float(np.std(np.asarray(response) - table.camera.beams[colour].response))


def focus_errors(table, calibration, colour):
    """By plane, in metres."""
    beam, wanted = table.camera.beams[colour], table.rig.only(colour).distances[0]
    focused = [beam.distance(lens_focus(table, calibration, p)) for p in range(len(wanted))]
    return np.subtract(focused, wanted)
