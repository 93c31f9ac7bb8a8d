"""How bright a laser's white is, as the camera sees it. Solvers dim the others to the weakest."""

import math

import torch

from phaseloop.calib.station import Finding, Station
from phaseloop.files import plots
from phaseloop.kernels.hop import centred
from phaseloop.optics.warp import Resampler


def measure_white(station: Station) -> Finding:
    rig, plane = station.rig, station.rig.checked_plane(None)
    warps = station.calibration.registration(station.colour)
    assert rig.camera
    station.aim(plane)
    photo = Resampler(warps[plane], rig.shape, station.device)(
        station.see(torch.full(rig.shape, math.pi))
    )
    level = float(photo[centred(rig.region, rig.shape)].mean())
    white = level / station.shutter.camera.exposure / 10 ** (rig.camera.gain_db / 20)
    figure, (axes,) = plots.panels(1)
    plots.picture(axes, photo / level, "White in the SLM's pixels, over its mean in the region")
    return Finding({"white": white}, plots.png(figure), f"{white / 1e3:.4g} counts a millisecond.")
