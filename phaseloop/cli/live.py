"""The work of `play` and `demo`: open the table, run the loop, write the report."""

from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from phaseloop.cli.console import gpu_notes, print_notes, status_line
from phaseloop.cli.screens import open_viewer
from phaseloop.cli.watchers import DeviceWatcher, StatusLine
from phaseloop.errors import InputError
from phaseloop.files.output import REPORT_NAME, OutputFolder
from phaseloop.files.patterns import VIEW_NAME
from phaseloop.rig import Rig
from phaseloop.runtime.lights import Lights
from phaseloop.runtime.loop import FrameLoop, Playback, Watcher
from phaseloop.runtime.preview import Preview
from phaseloop.runtime.recorder import Recorder
from phaseloop.runtime.sources import Source
from phaseloop.solvers.pipeline import Pipeline
from phaseloop.solvers.settings import Settings
from phaseloop.table import open_table


@dataclass(frozen=True)
class Outputs:
    """Where a live run goes."""

    slm: bool
    monitor: str | None
    preview: bool | None  # None: if there is a monitor for it
    folder: Path | None
    overwrite: bool
    camera_plane: int | None = None  # if the camera is used, where it is focused
    record: bool = False


def run_live(
    command: str, name: str, source: Source, rig: Rig, settings: Settings, playback: Playback,
    outputs: Outputs,
) -> None:  # fmt: skip
    written = rf"{VIEW_NAME}|{REPORT_NAME}|timing\.png|camera_\d+\.png"
    out = OutputFolder(outputs.folder, command, written, source.files)
    out.require_empty(outputs.overwrite)
    notes = gpu_notes(settings.device)
    pipeline, use_camera = Pipeline(rig, settings), outputs.camera_plane is not None
    if not outputs.slm and not rig.simulation:  # no laser lights a panel that shows nothing
        rig = rig.model_copy(update={"arduino": None, "lens": None})
    loop = recorder = folder = None
    try:
        with ExitStack() as stack:
            table = stack.enter_context(
                open_table(rig, outputs.monitor, camera=use_camera, slm=outputs.slm, live=True)
            )
            if outputs.slm and not rig.simulation and not table.display.vsync_period:
                notes.append(
                    f"{table.display.name} does not wait for its refresh, so frames are paced by "
                    "the clock and may tear. Turn on vsync in the graphics driver."
                )
                print_notes(notes[-1:])
            keys, viewer = deque[str](), None
            if outputs.preview is not False:
                viewer = open_viewer(table, keys.append, stack, needed=bool(outputs.preview))
            lights = stack.enter_context(closing(Lights(table)))
            if outputs.camera_plane is not None:
                recorder = Recorder(
                    table, outputs.camera_plane, pipeline.device, pipeline.calibration
                )
                stack.callback(recorder.close)
            folder = out.create() if outputs.record else None
            devices = DeviceWatcher(lights, recorder, folder)
            watchers: list[Watcher] = [devices, StatusLine(stack.enter_context(status_line()))]
            if viewer:
                watchers.append(
                    stack.enter_context(closing(Preview(pipeline, viewer, keys, recorder)))
                )
            loop = FrameLoop(
                pipeline, table.display, playback, mark=recorder.mark if recorder else None
            )
            loop.run(source.frames(), watchers, at_end=lights.close)
    finally:
        if loop and loop.shown:  # also after a fault: the frames before it are worth a report
            from phaseloop.cli.live_report import write_live_report  # Matplotlib is slow to load

            extra = {"camera": _camera_report(recorder, devices)} if recorder else {}
            write_live_report(folder or out.create(), name, loop, notes, extra)
    if not loop.shown and loop.ending == "finished":
        raise InputError(f"{name} has no frames.")


def _camera_report(recorder: Recorder, devices: DeviceWatcher) -> dict[str, Any]:
    return {
        "matched": recorder.matched,
        "unmatched": recorder.unmatched,
        "saved": len(devices.photos),
        "unsettled": [frame for frame, settled in devices.photos.items() if not settled],
    }
