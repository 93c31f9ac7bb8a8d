import math
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from phaseloop.cli import options


def show(
    pattern: Annotated[
        str, Argument(help="An 8-bit phase pattern; or flat, grating-x, grating-y or lens.")
    ],
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    monitor: options.Monitor = None,
    seconds: options.Seconds = None,
) -> None:
    """Hold one pattern on the SLM, lit by the rig's lasers if it has an Arduino."""
    import torch

    from phaseloop.calib.patterns import TEST_PATTERNS, pattern_phase
    from phaseloop.files.patterns import read_pattern
    from phaseloop.optics.encoding import Encoder
    from phaseloop.rig import load_rig
    from phaseloop.runtime.lights import Lights
    from phaseloop.table import open_table

    table = load_rig(rig).only(colour)
    encoder = Encoder(table)
    frame = encoder.empty_frame()
    if pattern in TEST_PATTERNS:
        encoder.encode_frame(pattern_phase(pattern, table), frame)
    else:
        encoder.pack_frame(torch.from_numpy(read_pattern(Path(pattern), table)), frame)
    with (
        open_table(table, monitor, camera=False, live=True) as devices,
        closing(Lights(devices)) as lights,
        suppress(KeyboardInterrupt),
    ):
        slm = devices.display
        slm.present(frame)
        lights.on()
        print(f"Showing {pattern} on {slm.name}. Esc or Ctrl-C ends it.", flush=True)
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        while time.monotonic() < end and slm.poll():
            time.sleep(0.05)
            lights.check()
            slm.present(frame)  # again, in case another window has passed over it
