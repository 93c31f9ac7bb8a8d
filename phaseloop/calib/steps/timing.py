"""How long a frame takes to reach the panel, and the liquid crystal to settle on it."""

import math

import numpy as np
import torch

from phaseloop.calib.station import Finding, Station
from phaseloop.errors import DeviceError
from phaseloop.files import plots
from phaseloop.files.calibration import Timing
from phaseloop.runtime.frame_code import grey_frame
from phaseloop.runtime.photos import thumbnail

_SETTLED, _BEGUN = 0.005, 0.03  # of the change: what is left, and what has come
_LONGEST = 2.0
_IN_A_ROW = 4  # settled photos that end the search


def measure_timing(station: Station) -> Finding:
    """Flips between two patterns, and photographs each flip later than the last."""
    rig, shutter, clock = station.rig, station.shutter, station.table.clock
    station.aim(rig.checked_plane(None))
    shutter.camera.set_exposure(max(shutter.camera.exposure / 8, 0.2e-3))
    stripes = torch.arange(rig.shape[1]) * 7 // rig.shape[1] % 2
    encoder = station.photographer.encoder
    frames = [grey_frame(encoder, 0.2 + 0.6 * side) for side in (stripes, 1 - stripes)]

    def look() -> np.ndarray:
        return thumbnail(shutter.take(station.colour), shutter.black)

    looks = []
    for frame in frames:
        station.photographer.present(frame, _LONGEST)
        looks.append(np.mean([look() for _ in range(4)], 0))
    unmix = np.linalg.pinv(np.stack(looks, 1))

    def arrived(index: int) -> float:
        shares = unmix @ look()
        return float(shares[index] / shares.sum())

    tolerance = max(_SETTLED, 4 * float(np.std([arrived(1) for _ in range(8)])))
    if not tolerance < 0.2:
        raise DeviceError("The picture is never steady; check the laser, and the table's shaking.")
    lead = rig.arduino.laser_lead_ms * 1e-3 if rig.arduino else 0.0
    delay, times, shares, shown = 0.0, list[float](), list[float](), 1
    while len(shares) < _IN_A_ROW or max(abs(1 - s) for s in shares[-_IN_A_ROW:]) > tolerance:
        if delay > _LONGEST:
            raise DeviceError(f"The SLM has not settled after {_LONGEST:g} s; check its settings.")
        shown, retakes = 1 - shown, shutter.retakes.total()
        station.photographer.present(frames[shown], delay)
        share = arrived(shown)
        if shutter.retakes.total() == retakes:  # a retaken photo is late
            times.append(delay + lead)
            shares.append(share)
        delay += max(0.003, 0.06 * delay)
        deadline = clock.now() + _LONGEST
        while abs(1 - arrived(shown)) > tolerance and clock.now() < deadline:
            clock.sleep(0.01)

    begun = next(
        t for t, share in zip(times, shares, strict=True) if share > max(_BEGUN, tolerance)
    )
    settle = math.ceil(1e3 * (times[-_IN_A_ROW] + 1 / rig.slm.refresh_hz))  # a refresh to spare
    timing = Timing(latency_ms=round(1e3 * begun, 1), settle_ms=settle)
    figure, (axes,) = plots.panels(1)
    axes.plot(1e3 * np.array(times), shares, ".-")
    axes.axvline(timing.settle_ms, color="grey", linestyle=":")
    axes.set(xlabel="ms after presenting a frame", ylabel="share of the new pattern")
    caption = f"A frame shows after {timing.latency_ms:.0f} ms, and is photographed after {settle}."
    return Finding({"timing": timing}, plots.png(figure), caption)
