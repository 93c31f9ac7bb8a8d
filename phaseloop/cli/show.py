import math
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError


def show(
    pattern: Annotated[
        str, Argument(help="An 8-bit phase pattern; or flat, grating-x, grating-y or lens.")
    ],
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    monitor: options.Monitor = None,
    seconds: Annotated[float | None, Option(help="[default: until Esc or Ctrl-C]")] = None,
) -> None:
    """Hold one pattern on the SLM."""
    from phaseloop.calib.patterns import TEST_PATTERNS, pattern_phase
    from phaseloop.drivers.slm import Slm
    from phaseloop.optics.encoding import Encoder
    from phaseloop.rig import load_rig
    from phaseloop.runtime.sources import load_pattern

    if seconds is not None and not seconds >= 0:
        raise InputError(f"--seconds must be 0 or more, not {seconds}.")
    table = load_rig(rig).only(colour)
    encoder = Encoder(table)
    frame = encoder.empty_frame()
    if pattern in TEST_PATTERNS:
        encoder.encode_frame(pattern_phase(pattern, table), frame)
    else:
        encoder.pack_frame(load_pattern(Path(pattern), table), frame)
    with Slm(table, monitor) as slm, suppress(KeyboardInterrupt):
        slm.present(frame)
        print(f"Showing {pattern} on {slm.name}. Esc or Ctrl-C ends it.", flush=True)
        end = time.monotonic() + (math.inf if seconds is None else seconds)
        while time.monotonic() < end and slm.poll():
            time.sleep(0.05)
            slm.present(frame)  # again, in case another window has passed over it
