"""The exposure at which white half fills the camera, and the camera's dark frame there."""

import math

import numpy as np
import torch

from phaseloop.calib.station import Finding, Station
from phaseloop.errors import DeviceError
from phaseloop.files import plots
from phaseloop.files.calibration import Exposure

_WHITE, _BRIGHTEST, _DIMMEST = 0.45, 0.58, 0.1  # of full scale; speckle needs the room above
_SHORTEST, _LONGEST = 0.2e-3, 1.0
_STRAY = 0.15  # of full scale, with the lasers off
_DARK_FRAMES = 8


def measure_exposure(station: Station) -> Finding:
    shutter, rig, camera = station.shutter, station.rig, station.shutter.camera
    assert rig.camera
    period, frame = 1 / rig.slm.refresh_hz, station.encoder.empty_frame()
    station.encoder.encode_frame(torch.full((1, *rig.shape), math.pi, device=station.device), frame)
    station.photographer.present(frame, station.photographer.patience)
    for _ in range(10):
        peak = _level(lit := shutter.take(station.colour))
        if peak > 0.98:
            wanted = camera.exposure / 4
        else:
            full = camera.exposure / max(peak - shutter.black / 65535, 0.01)
            # Panels flicker, so whole refresh periods are best.
            wanted = period * (_BRIGHTEST * full // period) or _WHITE * full
        wanted = min(max(wanted, _SHORTEST), _LONGEST)
        if abs(wanted / camera.exposure - 1) < 0.05:
            break
        camera.set_exposure(wanted)
    if _level(lit := shutter.take(station.colour)) > 0.9:
        raise DeviceError("White saturates the camera at its shortest exposure; dim the laser.")

    dark = np.stack([shutter.take(None) for _ in range(_DARK_FRAMES)]).astype(np.float32).mean(0)
    if _level(dark) > _STRAY:
        raise DeviceError("The camera sees light with the lasers off; shield it from the room.")
    if (white := _level(lit - dark)) < _DIMMEST:
        shutter.take(station.colour)  # the photo that the failure shows
        raise DeviceError(
            f"The camera sees almost no light in {camera.exposure:g} s; check the laser, the iris "
            "and the lens cap with `phaseloop align`."
        )

    figure, (left, right) = plots.panels(2)
    plots.picture(left, lit / 65535, "White, over full scale")
    plots.picture(right, dark / 65535, "Dark frame")
    name = station.calibration.write_arrays(
        station.colour, "dark", {"raw": dark.round().astype("u2")}
    )
    caption = f"{camera.exposure * 1e3:.4g} ms; white fills {white:.0%} of the camera's range."
    if camera.exposure < 0.95 * period:
        caption += " That is under a refresh, so a panel's flicker may show: dim the laser."
    exposure = Exposure(seconds=camera.exposure, gain_db=rig.camera.gain_db, dark=name)
    # The laser's power has probably changed, so its white must be measured again.
    return Finding({"exposure": exposure, "white": None}, plots.png(figure), caption)


def _level(raw: np.ndarray) -> float:
    """Of the brightest part, short of hot pixels."""
    return float(np.percentile(raw[::3, ::3], 99.7)) / 65535
