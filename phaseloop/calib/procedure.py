"""The order of the steps, and how each is run and stored."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import torch

from phaseloop.calib.reporting import Observer, record
from phaseloop.calib.station import Finding, Station
from phaseloop.calib.steps.exposure import measure_exposure
from phaseloop.calib.steps.focus import measure_focus
from phaseloop.calib.steps.iris import measure_iris
from phaseloop.calib.steps.registration import measure_registration
from phaseloop.calib.steps.response import measure_response
from phaseloop.calib.steps.timing import measure_timing
from phaseloop.calib.steps.white import measure_white
from phaseloop.errors import DeviceError, InputError
from phaseloop.files.calibration import Calibration
from phaseloop.files.png import png_bytes
from phaseloop.runtime.devices import Table
from phaseloop.runtime.photos import for_the_eye

FAILURE = "failed.png"
_OPTICS = "response", "iris", "focus"  # what a fitted model has its own values for


@dataclass(frozen=True)
class Step:
    measure: Callable[[Station], Finding]
    of_table: str | None = None  # its key, if it is measured once and not for each laser


STEPS = {  # each relies on those before it
    "exposure": Step(measure_exposure),
    "timing": Step(measure_timing, "timing"),
    "response": Step(measure_response),
    "iris": Step(measure_iris),
    "focus": Step(measure_focus, "lens_steps"),
    "registration": Step(measure_registration),
    "white": Step(measure_white),
}


def measure(
    table: Table,
    calibration: Calibration,
    colours: list[str],
    device: torch.device,
    observer: Observer,
    again: str | None = None,
) -> None:
    """Runs the steps that are missing; or those before `again`, and then that one anew."""
    if again == "focus" and not table.rig.lens:
        raise InputError("Autofocus needs a [lens] in the rig file.")
    names = list(STEPS)[: list(STEPS).index(again) + 1] if again else list(STEPS)
    # Green goes first and measures for all, since the other two focus on either side of it.
    for turn, colour in enumerate(sorted(colours, key=lambda colour: colour != "green")):
        for name in names:
            key = STEPS[name].of_table
            known = getattr(calibration.stored if key else calibration.laser(colour), key or name)
            anew = name == again and not (key and turn)
            if (known is None or anew) and (name != "focus" or table.rig.lens):
                _run(name, table, calibration, colour, device, observer)
    table.lasers.hold(None)


def _run(
    name: str, table: Table, calibration: Calibration, colour: str, device: torch.device,
    observer: Observer,
) -> None:  # fmt: skip
    laser = None if STEPS[name].of_table else colour
    title = f"{laser} {name}" if laser else name
    observer.progress(title, None)
    seen_through = calibration.supposing(exposure=None) if name == "exposure" else calibration
    station = Station(table, seen_through, colour, device)
    try:
        finding = STEPS[name].measure(station)
    except DeviceError as error:
        shutter = station.shutter
        view = for_the_eye(shutter.latest, shutter.black, shutter.camera.mosaic)
        calibration.write_file(FAILURE, png_bytes(view))
        raise DeviceError(
            f"The step {title} failed. {error} The camera saw {calibration.folder / FAILURE}."
        ) from error
    (calibration.folder / FAILURE).unlink(missing_ok=True)
    if name == "focus":  # a lens's magnification changes with its focus
        for other in calibration.stored.lasers:
            calibration.store(other, {"registration": None}, {})
    if name in _OPTICS and calibration.laser(colour).model:
        advice = " The model still has the table as it was; if that has changed, calibrate anew."
        finding = replace(finding, caption=finding.caption + advice)
    record(calibration, laser, name, finding, observer)
