"""The report of a live run."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from phaseloop.cli.console import print_notes
from phaseloop.cli.pictures import write_hologram_views
from phaseloop.files.output import write_atomically
from phaseloop.files.plots import timing_plot
from phaseloop.files.report import write_report
from phaseloop.runtime.loop import FrameLoop
from phaseloop.solvers import remarks


def write_live_report(
    folder: Path, name: str, loop: FrameLoop, notes: list[str], extra: dict[str, Any]
) -> None:
    pipeline, shown, summary = loop.pipeline, loop.shown, loop.telemetry.summary()
    assert shown
    if summary["late"] > summary["frames"] / 2:
        notes.append(
            f"Most frames were late: this machine does not reach {1 / loop.period:.3g} a second. "
            "Lower --fps, or run `solve` first and play its folder of patterns."
        )
        print_notes(notes[-1:])
    write_atomically(folder / "timing.png", timing_plot(loop.telemetry.recent(), loop.period))
    pictures = {"timing.png": "Latency runs from a frame's arrival to its flip"}
    quality: dict[str, Any] = {}
    if shown.target:
        hologram = pipeline.assess(pipeline.encoder.unpack_frame(shown.pixels), shown.target)
        pictures |= write_hologram_views(folder, hologram, pipeline)
        quality = {"last_frame": asdict(hologram.score), "solver": pipeline.settings.solver}
    display = loop.display
    report = {
        "source": name,
        "ending": loop.ending,
        "target_fps": round(1 / loop.period, 2),
        **summary,
        **quality,
        **extra,
        "display": {
            "name": display.name,
            "transport": display.transport,
            "vsync": bool(display.vsync_period),
        },
        "notes": notes + loop.engine.notes,
        **remarks.provenance(pipeline),
    }
    write_report(folder, f"Live run of {name}", report, pictures)
    kernels = remarks.kernels(pipeline)
    rate = f" at {summary['fps']:.1f} a second" if summary["fps"] else ""
    print(
        f"Frames shown: {summary['frames']}{rate}, {summary['late']} late, "
        f"{summary['dropped']} dropped, on {kernels['device']} ({kernels['transforms']}). "
        f"Report: {folder / 'report.html'}"
    )
