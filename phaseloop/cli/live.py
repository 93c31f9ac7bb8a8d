"""The work of `play` and `demo`: open the screens, run the loop, write the report."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rich.live import Live

from phaseloop.cli.console import console, gpu_notes, print_notes
from phaseloop.cli.pictures import WRITTEN, write_hologram_views
from phaseloop.drivers.display import Display, Headless
from phaseloop.errors import DeviceError, InputError
from phaseloop.files.output import OutputFolder, write_atomically
from phaseloop.files.plots import timing_plot
from phaseloop.files.report import write_report
from phaseloop.rig import Rig
from phaseloop.runtime.loop import FrameLoop, Playback, Watcher
from phaseloop.runtime.sources import Source
from phaseloop.solvers.pipeline import Pipeline, Settings


@dataclass(frozen=True)
class Screens:
    slm: bool
    monitor: str | None
    preview: bool | None  # None: if there is a monitor for it

    def __post_init__(self) -> None:
        if self.monitor and not self.slm:
            raise InputError("--headless opens no monitor; drop it or --monitor.")


def run_live(
    command: str, name: str, source: Source, rig: Rig, settings: Settings, playback: Playback,
    screens: Screens, output: Path | None, overwrite: bool,
) -> None:  # fmt: skip
    out = OutputFolder(output, command, rf"{WRITTEN}|timing\.png", source.files)
    out.require_empty(overwrite)
    notes = gpu_notes(settings.device)
    pipeline = Pipeline(rig, settings)
    loop = None
    try:
        with ExitStack() as stack:
            display, watchers = _open(screens, pipeline, stack)
            if screens.slm and not display.vsync_period:
                notes.append(
                    f"{display.name} does not wait for its refresh, so frames are paced by the "
                    "clock and may tear. Turn on vsync in the graphics driver."
                )
                print_notes(notes[-1:])
            status = stack.enter_context(
                Live(console=console, auto_refresh=False, transient=console.is_terminal)
            )
            loop = FrameLoop(pipeline, display, playback)
            loop.run(
                source.frames(),
                [*watchers, _StatusLine(lambda text: status.update(text, refresh=True))],
            )
    finally:
        if loop and loop.shown:  # also after a fault: the frames before it are worth a report
            _report(out.create(), name, loop, notes)
    if not loop.shown and loop.ending == "finished":
        raise InputError(f"{name} has no frames.")


def _open(screens: Screens, pipeline: Pipeline, stack: ExitStack) -> tuple[Display, list[Watcher]]:
    display: Display = Headless()
    if screens.slm:
        from phaseloop.drivers.slm import Slm

        display = stack.enter_context(Slm(pipeline.rig, screens.monitor))
    if screens.preview is False:
        return display, []
    from phaseloop.runtime.preview import Preview

    try:
        preview = Preview(pipeline, display.name if screens.slm else None)
    except DeviceError:
        if screens.preview:
            raise
        return display, []
    stack.callback(preview.close)
    return display, [preview]


class _StatusLine:
    """A `Watcher` that prints the engine's notes once, and the counts four times a second."""

    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._next, self._noted = write, 0.0, False

    def __call__(self, loop: FrameLoop) -> bool:
        if loop.shown and not self._noted:
            self._noted = True
            print_notes(loop.engine.notes)
        if console.is_terminal and time.monotonic() > self._next:
            self._next = time.monotonic() + 0.25
            self._write(loop.telemetry.status())
        return True


def _report(folder: Path, name: str, loop: FrameLoop, notes: list[str]) -> None:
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
        pictures |= write_hologram_views(folder, hologram, pipeline.rig)
        quality = {"last_frame": asdict(hologram.score), "solver": pipeline.settings.solver}
    display = loop.display
    report = {
        "source": name,
        "ending": loop.ending,
        "target_fps": round(1 / loop.period, 2),
        **summary,
        **quality,
        "kernels": pipeline.kernels(),
        "display": {
            "name": display.name,
            "transport": display.transport,
            "vsync": bool(display.vsync_period),
        },
        "notes": notes + loop.engine.notes,
        "rig": pipeline.rig.model_dump(mode="json", exclude_none=True),
    }
    write_report(folder, f"Live run of {name}", report, pictures)
    kernels = pipeline.kernels()
    rate = f" at {summary['fps']:.1f} a second" if summary["fps"] else ""
    print(
        f"Frames shown: {summary['frames']}{rate}, {summary['late']} late, "
        f"{summary['dropped']} dropped, on {kernels['device']} ({kernels['transforms']}). "
        f"Report: {folder / 'report.html'}"
    )
