"""Makes a calibration's training patterns and photographs them, into its own data set."""

import hashlib
from pathlib import Path

import torch

from phaseloop.calib.capture import Tally, capture, remaining_shots, setup_of
from phaseloop.calib.pool import Pool
from phaseloop.calib.reporting import Observer
from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.files.dataset import DataSet, Pattern
from phaseloop.files.pictures import PICTURE_SUFFIXES
from phaseloop.files.png import write_png
from phaseloop.files.reading import frame_files
from phaseloop.runtime.devices import Table

FOLDER = "dataset"
FEWEST_PATTERNS, MOST_PATTERNS = 8, 100_000


def training_pictures(folder: Path | None) -> list[Path]:
    if folder is None:
        return []
    if found := folder.is_dir() and frame_files(folder, PICTURE_SUFFIXES):
        return found
    raise InputError(f"{folder} is not a folder with pictures in it.")


def check_pattern_count(count: int) -> None:
    if not FEWEST_PATTERNS <= count <= MOST_PATTERNS:
        raise InputError(f"--patterns is {FEWEST_PATTERNS} to {MOST_PATTERNS}, not {count}.")


def capture_training_set(
    table: Table,
    calibration: Calibration,
    colours: list[str],
    count: int,
    pictures: list[Path],
    device: torch.device,
    observer: Observer,
) -> None:
    """`count` patterns of each colour. What the data set already has is kept."""
    folder, planes = calibration.folder / FOLDER, list(range(table.rig.plane_count))
    names = hashlib.sha256(repr([file.name for file in pictures]).encode()).hexdigest()
    setup = setup_of(table.rig, colours, calibration) | {f"{c}_pictures": names for c in colours}
    dataset = DataSet(folder, True, setup, [])
    patterns = [_pattern(folder, colour, index) for colour in colours for index in range(count)]
    if not (shots := remaining_shots(table.rig, patterns, planes, dataset)):
        return
    if differences := dataset.differences():
        raise InputError(
            f"{folder} was begun with other settings ({', '.join(differences)}), and cannot be "
            "added to. Move it away, or choose another -o."
        )
    folder.mkdir(exist_ok=True)
    dataset.begin()

    for colour in colours:
        plain = calibration.supposing(model=None)
        pool = Pool(plain.measured_rig(colour), plain, device, pictures)
        for index in range(count):
            if not (file := _pattern(folder, colour, index).file).exists():
                observer.progress(f"{colour} patterns", index / count)
                file.parent.mkdir(parents=True, exist_ok=True)
                write_png(file, pool.levels(index).cpu().numpy())

    tally = Tally()
    capture(
        table, shots, dataset, tally,
        lambda: observer.progress("capturing", tally.captured / len(shots)), calibration,
    )  # fmt: skip
    observer.found("training set", f"{len(patterns) * len(planes)} captures are in {folder}.")


def _pattern(folder: Path, colour: str, index: int) -> Pattern:
    split = "val" if index % 8 == 7 else "test" if index % 16 == 11 else "train"
    return Pattern(folder / colour / split / "phase" / f"{index:05}.png", colour, split)
