import math
import time
from collections import deque
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from phaseloop.cli import options


def align(
    rig: options.RigName = "paper-vr",
    colour: Annotated[
        options.Laser | None, Option("--colour", "--color", help="[default: green]")
    ] = None,
    pattern: Annotated[
        str, Option(help="crosshair, chart, flat, grating-x, grating-y or lens.")
    ] = "crosshair",
    plane: Annotated[int | None, Option(help="From 0. [default: the middle]")] = None,
    monitor: options.Monitor = None,
    headless: Annotated[bool, Option("--headless", help="Open no camera window.")] = False,
    seconds: options.Seconds = None,
    device: options.Device = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A folder for the last view, camera.png.")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Hold one laser on and show a test pattern, beside the live camera."""
    from phaseloop.calib.align import KEYS, Alignment, check_pattern_name
    from phaseloop.cli.console import status_line
    from phaseloop.cli.screens import open_viewer
    from phaseloop.files.output import OutputFolder
    from phaseloop.files.png import write_png
    from phaseloop.rig import load_rig
    from phaseloop.runtime.lights import Lights
    from phaseloop.table import open_table

    whole = load_rig(rig)
    one = whole.only(colour or whole.colours[len(whole.colours) // 2])
    plane = one.checked_plane(plane)
    check_pattern_name(pattern)
    out = OutputFolder(output, "align", r"camera\.png")
    out.require_empty(overwrite)
    keys, view = deque[str](), None
    with ExitStack() as stack:
        table = stack.enter_context(open_table(one, monitor, live=True))
        viewer = None if headless else open_viewer(table, keys.append, stack)
        alignment = Alignment(
            table, stack.enter_context(closing(Lights(table))), pattern, plane, device
        )
        if viewer:
            print(KEYS, flush=True)
        write = stack.enter_context(status_line())
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        with suppress(KeyboardInterrupt):
            while table.display.poll() and (not viewer or viewer.poll()):
                while keys:
                    alignment.press(keys.popleft())
                view = alignment.look()
                write(alignment.status())
                if viewer:
                    viewer.show(view, alignment.status())
                if time.monotonic() >= end:
                    break
                time.sleep(0.02)
    print(alignment.status())
    if output and view is not None:
        write_png(out.create() / "camera.png", view)
