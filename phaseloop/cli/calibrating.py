"""The work of `calibrate`: the folder, the table, and what is printed."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.progress import Progress, TaskID

from phaseloop.calib import importing
from phaseloop.calib.procedure import measure
from phaseloop.calib.reporting import Observer, record
from phaseloop.calib.training_set import FOLDER, check_pattern_count, training_pictures
from phaseloop.calib.whole import default_patterns, fit_table, measure_table
from phaseloop.cli.console import console, gpu_notes, progress_bar
from phaseloop.cli.tables import hands_free, rig_with_camera
from phaseloop.errors import InputError
from phaseloop.files import dataset as data
from phaseloop.files.calibration import MANIFEST, WRITTEN, Calibration
from phaseloop.files.output import OutputFolder
from phaseloop.kernels.backend import choose_device
from phaseloop.models.fitting import Fit
from phaseloop.rig import load_rig
from phaseloop.table import open_table


def calibrate_all(
    rig_name: str, colour: str | None, model: str | None, patterns: int | None,
    pictures: Path | None, monitor: str | None, device: str | None, output: Path | None,
    overwrite: bool,
) -> None:  # fmt: skip
    """With no model, it ends after the training set."""
    rig, fit = rig_with_camera(rig_name), Fit(model) if model else None
    lasers, out = rig.only(colour), _folder(output, overwrite)
    check_pattern_count(count := default_patterns(model or "") if patterns is None else patterns)
    training_pictures(pictures)
    choose_device(device)
    if colour or not overwrite:
        calibration = Calibration(out.path, rig, extend=True)
        fitted = [one.name for c in lasers.colours if (one := calibration.laser(c).model)]
        if fit and not overwrite and (other := set(fitted) - {fit.model}):
            raise InputError(
                f"{out.path} has a {other.pop()} model. To replace it, run `phaseloop calibrate "
                "capture` and then `phaseloop calibrate fit --overwrite`; or choose another -o."
            )
    with _watching(out.path, device, hands_free(rig), overwrite) as observer:
        with open_table(rig, monitor) as table:
            if overwrite and colour:  # only now that the devices are known to be there
                calibration.forget(colour)
                data.forget(out.path / FOLDER, colour)
            elif overwrite:
                out.create()
            dataset = measure_table(
                table, out.path, count, pictures, colour=colour, device=device, observer=observer
            )
        if fit:  # with the devices closed
            fit_table(dataset, lasers, out.path, fit, device=device, observer=observer)


def repeat_step(
    name: str, rig_name: str, colour: str | None, monitor: str | None, device: str | None,
    output: Path | None,
) -> None:  # fmt: skip
    rig = rig_with_camera(rig_name)
    calibration = Calibration(_folder(output).path, rig, extend=True)
    colours, processor = rig.only(colour).colours, choose_device(device)
    with (
        _watching(calibration.folder, device, hands_free(rig)) as observer,
        open_table(rig, monitor) as table,
    ):
        measure(table, calibration, colours, processor, observer, again=name)


def fit_dataset(
    dataset: Path, rig_name: str, colour: str | None, fit: Fit, device: str | None,
    output: Path | None, overwrite: bool,
) -> None:  # fmt: skip
    rig, folder = load_rig(rig_name).only(colour), _folder(output, overwrite).path
    if int(os.environ.get("RANK", 0)):  # under torchrun, only the first process speaks
        fit_table(dataset, rig, folder, fit, replace=overwrite, device=device)
        return
    with _watching(folder, device) as observer:
        fit_table(dataset, rig, folder, fit, replace=overwrite, device=device, observer=observer)


def import_measurements(
    lut: Path | None, power: Path | None, flatness: Path | None, rig_name: str, colour: str | None,
    output: Path | None,
) -> None:  # fmt: skip
    rig = load_rig(rig_name).only(colour)
    if not (lut or power or flatness) or (lut and power):
        raise InputError("Give --lut or --power, or --flatness, or that with one of the two.")
    if len(rig.colours) > 1:
        raise InputError("Such a file is for one wavelength; say which with --colour.")
    calibration = Calibration(_folder(output).path, rig, extend=True)
    if calibration.laser(rig.colours[0]).model:
        raise InputError(f"{calibration.folder} has a model that was fitted without it; change -o.")
    findings = {}
    if file := lut or power:
        findings["response"] = (importing.lut_finding if lut else importing.power_finding)(
            file, rig
        )
    if flatness:
        findings["flatness"] = importing.flatness_finding(flatness, rig, calibration)
    with _watching(calibration.folder, "cpu") as observer:
        for name, finding in findings.items():
            record(calibration, rig.colours[0], name, finding, observer)


def _folder(output: Path | None, overwrite: bool = False) -> OutputFolder:
    nested = [f"{FOLDER}/{files}" for files in (data.MANIFEST, *data.NESTED_FILES)]
    out = OutputFolder(output, "calibrate", WRITTEN, nested=nested)
    out.require_empty(overwrite or (out.path / MANIFEST).exists())
    return out


class _Terminal(Observer):
    """One bar at a time. Where no bar can be drawn, each new detail is a line."""

    def __init__(self, bar: Progress) -> None:
        self._bar, self._said = bar, ""
        self._task: tuple[str, TaskID] | None = None

    def progress(self, task: str, share: float | None, detail: str = "") -> None:
        if not self._task or self._task[0] != task:
            if self._task:
                self._bar.remove_task(self._task[1])
            self._task = task, self._bar.add_task(task, total=None if share is None else 1)
        text = f"{task}: {detail}" if detail else task
        self._bar.update(self._task[1], completed=share, description=text)
        if self._bar.disable and detail and text != self._said:
            console.print(text)
        self._said = text

    def found(self, title: str, caption: str) -> None:
        print(f"{title}: {caption}", flush=True)


@contextmanager
def _watching(
    folder: Path, device: str | None, moving: bool = True, anew: bool = False
) -> Iterator[Observer]:
    gpu_notes(device)
    try:
        with progress_bar(moving) as bar:
            yield _Terminal(bar)
    except KeyboardInterrupt:
        without = " and without --overwrite" * anew
        print(f"To resume, run it again with -o {folder}{without}", file=sys.stderr)
        raise
    print(f"Calibration: {folder}. Report: {folder / 'report.html'}")
