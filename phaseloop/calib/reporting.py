"""Stores what was found, and keeps a calibration's report up to date."""

from typing import Any

from phaseloop.calib.station import Finding
from phaseloop.files.calibration import Calibration, Laser
from phaseloop.files.report import write_report


class Observer:
    """Hears of the work as it goes. This one ignores it."""

    def progress(self, task: str, share: float | None, detail: str = "") -> None:
        """`share` is how much of the task is done, if that is known."""

    def found(self, title: str, caption: str) -> None:
        """A result was stored."""


def record(
    calibration: Calibration, colour: str | None, name: str, finding: Finding, observer: Observer
) -> None:
    title = f"{colour} {name}" if colour else name
    picture = finding.picture, f"{title.capitalize()}: {finding.caption}"
    calibration.store(colour, finding.values, {f"{title.replace(' ', '_')}.png": picture})
    stored = calibration.stored
    summary = {
        "timing": stored.timing and stored.timing.model_dump(),
        "lens_steps": stored.lens_steps,
        **{name: _summary(laser) for name, laser in stored.lasers.items()},
    }
    data = {key: value for key, value in summary.items() if value}
    write_report(calibration.folder, "Calibration", data | {"notes": []}, stored.pictures)
    observer.found(title, finding.caption)


def _summary(laser: Laser) -> dict[str, Any]:
    summary = {
        "exposure_ms": laser.exposure and round(1e3 * laser.exposure.seconds, 3),
        "aperture": laser.iris and laser.iris.radius,
        "model": laser.model and laser.model.name,
        "psnr_db": laser.model and laser.model.scores,
    }
    return {key: value for key, value in summary.items() if value}
