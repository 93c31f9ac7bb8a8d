"""Calibration from Python: all of it, or only the fit."""

from pathlib import Path

import torch

from phaseloop.calib.learning import learn
from phaseloop.calib.procedure import measure
from phaseloop.calib.reporting import Observer
from phaseloop.calib.training_set import (
    FOLDER,
    capture_training_set,
    check_pattern_count,
    training_pictures,
)
from phaseloop.files.calibration import Calibration
from phaseloop.files.captures import colours_in
from phaseloop.kernels.backend import choose_device
from phaseloop.models import team
from phaseloop.models.fitting import Fit
from phaseloop.rig import Rig
from phaseloop.runtime.devices import Table


def default_patterns(model: str) -> int:
    """A network needs as many as the paper used."""
    return 64 if model in ("physical", "asm") else 8800


def measure_table(
    table: Table,
    folder: str | Path,
    patterns: int = 64,
    pictures: str | Path | None = None,
    *,
    colour: str | None = None,
    device: str | torch.device | None = None,
    observer: Observer | None = None,
) -> Path:
    """Runs the steps that the folder lacks, and captures a training set. Returns that data set."""
    check_pattern_count(patterns)
    files = training_pictures(Path(pictures) if pictures else None)
    calibration = Calibration(folder, table.rig, extend=True)
    colours = table.rig.only(colour).colours
    processor, observer = choose_device(device), observer or Observer()
    measure(table, calibration, colours, processor, observer)
    capture_training_set(table, calibration, colours, patterns, files, processor, observer)
    return calibration.folder / FOLDER


def fit_table(
    dataset: str | Path,
    rig: Rig,
    folder: str | Path,
    fit: Fit | None = None,
    *,
    replace: bool = False,
    device: str | torch.device | None = None,
    observer: Observer | None = None,
) -> Calibration:
    """Fits a model for each of the rig's colours that the data set has. Under `torchrun`, every
    process calls this."""
    colours, calibration = colours_in(Path(dataset), rig), Calibration(folder, rig, extend=True)
    with team.joined(device) as processor:
        observer = observer if observer and not team.rank() else Observer()
        learn(Path(dataset), calibration, colours, fit or Fit(), processor, observer, replace)
    return calibration
