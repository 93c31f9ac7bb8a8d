"""The work of `solve`: every frame's pattern, then the pictures and the report."""

import statistics
import time
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import Any

from torch import Tensor

from phaseloop.cli.console import gpu_notes, print_notes, progress_bar
from phaseloop.cli.pictures import write_hologram_views
from phaseloop.cli.tables import hands_free
from phaseloop.errors import InputError
from phaseloop.files.calibration import Calibration
from phaseloop.files.clips import Clip
from phaseloop.files.journal import JOURNAL_NAME, Journal
from phaseloop.files.output import REPORT_NAME, OutputFolder
from phaseloop.files.patterns import PATTERN_NAME, VIEW_NAME
from phaseloop.files.png import write_png
from phaseloop.files.report import write_report
from phaseloop.files.threads import write_behind
from phaseloop.files.weights import weights_file
from phaseloop.optics.metrics import Score
from phaseloop.optics.scene import DepthUnit, read_scenes
from phaseloop.rig import Rig
from phaseloop.runtime.photographer import Photographer
from phaseloop.solvers import remarks
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.settings import Settings
from phaseloop.table import open_table


def solve_clip(
    clip: Clip, unit: DepthUnit | None, scale: float, rig: Rig, settings: Settings,
    monitor: str | None, output: Path | None, overwrite: bool,
) -> None:  # fmt: skip
    began, frames = time.perf_counter(), read_scenes(clip, unit, scale)
    written = "|".join([VIEW_NAME, REPORT_NAME, PATTERN_NAME, JOURNAL_NAME])
    out = OutputFolder(output, "solve", written, clip.files)
    calibration = Calibration(settings.calibration, rig) if settings.calibration else None
    weights = [weights_file(Path(settings.weights))] if settings.weights else []
    run = rig, settings, unit, scale, calibration and calibration.stored
    journal = Journal(out.path, run, [*clip.files, *filter(Path.exists, weights)])
    resuming = journal.resumable and not overwrite
    out.require_empty(overwrite or resuming)
    names = _pattern_names(clip, settings.subframes)
    # The last frame is always solved here, because the pictures are of it.
    done = journal.done[: len(names) - 1] if resuming else []
    whole = (all((out.path / name).exists() for name in frame) for frame in names)
    done = done[: len(list(takewhile(bool, whole)))]

    if (first := next(frames, None)) is None:
        raise InputError(f"{clip.source} has no frames.")
    notes = gpu_notes(settings.device)
    citl = settings.solver == "citl"
    with ExitStack() as stack:
        capture = None
        if citl:
            table = stack.enter_context(open_table(rig, monitor))
            capture = Photographer(table, calibration).capture_at
        pipeline = Pipeline(rig, settings, capture)
        pipeline.targets(first)  # refuses a bad setting before any earlier result is removed
        print_notes(scene_notes := remarks.limits(pipeline, first))
        folder = out.path if resuming else out.create()
        journal.begin(done)

        bar = stack.enter_context(progress_bar(moving=not citl or hands_free(rig)))
        steps = pipeline.iterations + 1
        task = bar.add_task("solving", total=steps * len(names), completed=steps * len(done))
        remaining = islice(zip(names, chain([first], frames), strict=False), len(done), None)
        with write_behind(journal.add) as write:
            for files, scene in remaining:
                hologram = pipeline.solve(scene, lambda: bar.advance(task), not clip.is_still)
                write(partial(_save, folder, files, hologram.subframes.cpu(), hologram.score))
                bar.advance(task)
        if len(journal.done) < len(names):
            raise InputError(f"{clip.source} has only {len(journal.done)} of {len(names)} frames.")
        if citl:
            table.lasers.hold(None)
        pictures = write_hologram_views(folder, hologram, pipeline)
        pictures[names[-1][0]] = "The phase pattern"

    plane = hologram.target.plane
    shares = plane.flatten().bincount(minlength=rig.plane_count) / plane.numel()
    report = {
        "source": str(clip.source),
        "wavelengths_nm": rig.optics.wavelengths_nm,
        **{key: _means(journal.done, key) for key in ("psnr_db", "ssim", "brightness")},
        "plane_share": [round(share, 4) for share in shares.tolist()],
        "solver": settings.solver,
        "iterations": pipeline.iterations,
        "frames": len(names),
        "subframes": settings.subframes,
        "seconds": round(time.perf_counter() - began, 2),
        "notes": notes + scene_notes,
        "per_frame": journal.done,
        **remarks.provenance(pipeline),
    }
    write_report(folder, f"Hologram of {clip.source.name}", report, pictures)
    journal.finish()
    psnr = " / ".join(f"{value:.1f}" for value in _means(journal.done, "psnr_db"))
    evidence = remarks.evidence(pipeline).capitalize()
    print(f"{evidence} PSNR {psnr} dB. Patterns and report: {folder / 'report.html'}")


def _save(folder: Path, names: list[str], subframes: Tensor, score: Score) -> dict[str, Any]:
    """Returns the frame's entry in the journal."""
    for name, levels in zip(names, subframes, strict=True):
        write_png(folder / name, levels.numpy())
    return {"file": names[0], **asdict(score)}


def _pattern_names(clip: Clip, subframes: int) -> list[list[str]]:
    """For each frame. Subframes are numbered straight through, for `play` to show in turn."""
    if clip.is_still and subframes == 1:
        return [["phase.png"]]
    firsts = range(0, clip.count * subframes, subframes)
    return [[f"phase_{first + index:04}.png" for index in range(subframes)] for first in firsts]


def _means(frames: list[dict[str, Any]], key: str) -> list[float | None]:
    """Over the frames, for each wavelength."""
    columns = zip(*(frame[key] for frame in frames), strict=True)
    known = ([value for value in column if value is not None] for column in columns)
    return [round(statistics.fmean(values), 4) if values else None for values in known]
