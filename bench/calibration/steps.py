"""The steps' errors."""

import numpy as np

from phaseloop import Calibration, open_table
from phaseloop.calib.procedure import measure
from phaseloop.calib.reporting import Observer
from phaseloop.kernels.backend import choose_device
from tests.support import truth


def step_errors(rig, folder):
    """A table's rows: the worst over the colours."""
    calibration, colours = Calibration(folder, rig, extend=True), rig.colours
    with open_table(rig) as table:
        measure(table, calibration, colours, choose_device(), Observer())
        views = [(colour, plane) for colour in colours for plane in range(rig.plane_count)]
        misses, along_rays = (
            [truth.registration_error(table, calibration, *view, rays) for view in views]
            for rays in (False, True)
        )
        lasers = {colour: calibration.laser(colour) for colour in colours}
        curves = [truth.response_error(table, lasers[c].response, c) for c in colours]
        irises = [lasers[c].iris.radius / table.camera.beams[c].iris[0] - 1 for c in colours]
        focus = truth.focus_errors(table, calibration, "green")
    return {
        "Registration, all planes and colours": f"{np.sqrt(np.mean(np.square(misses))):.3f} px",
        "Registration, the worst of them": f"{max(misses):.3f} px",
        "The worst, measured from where rays land": f"{max(along_rays):.3f} px",
        "Response curve, the worst colour": f"{max(curves):.3f} rad",
        "Iris radius, the worst colour": f"{np.abs(irises).max():.1%}",
        "Focus, about the planes' mean": f"{1e6 * focus.std():.0f} um",
    }
