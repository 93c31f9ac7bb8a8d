"""Runs `depth` and `flow`, and writes their folders."""

from itertools import pairwise
from pathlib import Path
from typing import Any

from phaseloop.analysis.depth import Recovery
from phaseloop.analysis.motion import FlowMethod, motion
from phaseloop.analysis.scores import depth_errors, motion_errors
from phaseloop.cli.analysing import Analysis, trust
from phaseloop.cli.analysis_pictures import WRITTEN, write_motion, write_recovery
from phaseloop.cli.console import gpu_notes, print_notes
from phaseloop.errors import InputError
from phaseloop.files.arrays import read_array
from phaseloop.files.depth import read_depth
from phaseloop.files.output import OutputFolder
from phaseloop.files.report import write_report

_DOUBTFUL = 0.15  # mean confidence, weighted by brightness
_DOUBT = (
    "Little of {} came into focus, so do not trust its depth. Check the pitch, the wavelengths' "
    "order, and the range and its sign. Speckle that is coarser than the pixels defeats "
    "every method."
)


def report_depth(
    analysis: Analysis, hologram: Path, truth: Path | None, output: Path | None, overwrite: bool
) -> None:
    if hologram.is_dir():
        raise InputError(f"{hologram} is a folder; name one hologram.")
    files, true = analysis.files([hologram]), read_depth(truth) if truth else None
    out = OutputFolder(output, "depth", WRITTEN, filter(None, [*analysis.inputs(files), truth]))
    out.require_empty(overwrite)
    notes = gpu_notes(analysis.device)
    (recovery,) = analysis.recoveries(files)
    report = {"source": str(hologram), **analysis.report(recovery)}
    if true is not None:
        report |= depth_errors(recovery.depth, true, recovery.spacing)
    report["notes"] = notes + _doubts(hologram, recovery)
    folder = out.create()
    pictures = write_recovery(folder, recovery, report["z_mm"])
    write_report(folder, f"Depth of {hologram.name}", report, pictures)
    print(
        f"Median focus {1e3 * report['focus_m']:.4g} mm, confidence {report['confidence']:.2f}: "
        f"{folder / 'report.html'}"
    )


def report_flow(
    analysis: Analysis,
    method: FlowMethod,
    holograms: list[Path],
    truth: Path | None,
    output: Path | None,
    overwrite: bool,
) -> None:
    files, true = analysis.files(holograms), read_array(truth) if truth else None
    if len(files) < 2 or (truth and len(files) > 2):
        wanted = "exactly two holograms with --truth" if truth else "two holograms or more"
        raise InputError(f"Motion needs {wanted}, not {len(files)}.")
    out = OutputFolder(output, "flow", WRITTEN, filter(None, [*analysis.inputs(files), truth]))
    out.require_empty(overwrite)
    method.match  # noqa: B018  (a bad checkpoint is refused before the work)
    notes, report, pictures = gpu_notes(analysis.device), dict[str, Any](), dict[str, str]()
    for index, (first, second) in enumerate(pairwise(analysis.recoveries(files))):
        try:
            flow = motion(first, second, method)
        except InputError as error:
            raise InputError(f"{files[index]} and {files[index + 1]}: {error}") from error
        if not index:
            report = {"sources": list(map(str, files)), **analysis.report(first)}
            report |= {"matcher": method.name, "polish": method.polish, "denoise": method.denoises}
            report |= motion_errors(flow, true, first.spacing) if true is not None else {}
            notes += _doubts(files[0], first)
            pictures = write_recovery(out.create(), first, report["z_mm"])
        notes += _doubts(files[index + 1], second)
        stem = "flow" if len(files) == 2 else f"flow_{index:04}"
        shown = write_motion(out.path, stem, flow, first.spacing)
        pictures = shown | pictures if not index else pictures
    title = f"Motion from {files[0].name} to {files[-1].name}"
    write_report(out.path, title, report | {"notes": notes}, pictures)
    print(f"Motion: {out.path / 'report.html'}")


def _doubts(file: Path, recovery: Recovery) -> list[str]:
    notes = [_DOUBT.format(file.name)] * bool(trust(recovery).mean() < _DOUBTFUL)
    print_notes(notes)
    return notes
