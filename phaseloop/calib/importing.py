"""Takes a vendor's or another tool's measurements into a calibration."""

from pathlib import Path

import numpy as np

from phaseloop.calib.station import Finding
from phaseloop.calib.steps.response import centred_response, response_fault, response_finding
from phaseloop.errors import InputError
from phaseloop.files import plots
from phaseloop.files.calibration import Calibration
from phaseloop.files.lut import read_flatness, read_levels_column, read_lut
from phaseloop.optics.encoding import from_lut
from phaseloop.rig import Rig

_LEAST_CONTRAST = 0.3
_NEAR_EXTREME = 0.1  # of the power's swing


def lut_finding(file: Path, rig: Rig) -> Finding:
    turns = from_lut(read_lut(file))[1]
    return response_finding(rig, np.pi + 2 * np.pi * rig.encoding.sign * (turns - 0.5))


def power_finding(file: Path, rig: Rig) -> Finding:
    """From the power in one order of a binary grating of levels 0 and g, or between crossed
    polarisers: a + b cos(phase), with level 0 at an extreme."""
    power = read_levels_column(file)
    if not np.ptp(power) > _LEAST_CONTRAST * np.abs(power).max():
        raise InputError(
            f"{file} is flat: the power only goes from {power.min():.3g} to {power.max():.3g}. "
            "Check the polarisation, and measure it again."
        )
    swing = (power - power.min()) / np.ptp(power)
    swing = swing if swing[0] < 0.5 else 1 - swing
    folded = np.arccos(1 - 2 * swing)  # 0 to pi, and back
    rise, start, half_turns = folded.copy(), 0, 0
    while (turn := _next_extreme(swing if half_turns % 2 == 0 else 1 - swing, start)) is not None:
        start, half_turns = turn, half_turns + 1
        ahead = folded[turn:] if half_turns % 2 == 0 else np.pi - folded[turn:]
        rise[turn:] = np.pi * half_turns + ahead
    # The arc cosine magnifies noise at the extremes, so a smooth curve is fitted to the rest.
    levels = np.arange(256)
    rise = np.polynomial.Chebyshev.fit(levels, rise, 9, w=np.sin(folded) + 0.05)(levels)
    if fault := response_fault(rise) or (not half_turns and "The power never turns back"):
        raise InputError(f"{file} cannot be used. {fault}.")
    return response_finding(rig, centred_response(rig.encoding.sign * rise))


def _next_extreme(swing: np.ndarray, start: int) -> int | None:
    """The next peak near 1 that the curve falls away from."""
    ahead = swing[start:]
    best = np.maximum.accumulate(ahead)
    fallen = np.flatnonzero((best > 1 - _NEAR_EXTREME) & (ahead < best - _NEAR_EXTREME / 4))
    return start + int(ahead[: fallen[0]].argmax()) if len(fallen) else None


def flatness_finding(file: Path, rig: Rig, calibration: Calibration) -> Finding:
    if rig.encoding.flatness:
        raise InputError("The rig file already has a flatness map; keep one of the two.")
    turns = read_flatness(file, rig.shape)
    figure, (axes,) = plots.panels(1)
    plots.picture(axes, turns, "Turns", "twilight", vmin=0, vmax=1)
    name = calibration.write_arrays(rig.colours[0], "flatness", {"turns": turns})
    return Finding({"flatness": name}, plots.png(figure), f"Imported from {file.name}.")
