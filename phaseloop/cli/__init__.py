"""The `phaseloop` command. Each command imports its heavy parts when it runs, so help is quick."""

import io
import os
import signal
import sys
import warnings
from pathlib import Path

import typer

from phaseloop.cli import (
    align,
    bench,
    calibrate,
    capture,
    demo,
    depth,
    doctor,
    firmware,
    flow,
    init,
    play,
    reconstruct,
    show,
    solve,
    train,
)
from phaseloop.errors import DeviceError, InputError

app = typer.Typer(
    help="Optimised holograms for a phase-only SLM, live.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    demo.demo, init.init, doctor.doctor, solve.solve, reconstruct.reconstruct, show.show, play.play,
    firmware.firmware, align.align, capture.capture, depth.depth, flow.flow, bench.bench,
):  # fmt: skip
    app.command()(command)
app.add_typer(calibrate.app, name="calibrate")
app.add_typer(train.app, name="train")


def main() -> None:
    """Errors end as one sentence, unless PHASELOOP_DEBUG is set."""
    for stop in signal.SIGINT, signal.SIGTERM:  # a shell's background job would ignore the first
        signal.signal(stop, signal.default_int_handler)
    if Path("/sys/kernel/mm/transparent_hugepage").exists():  # a tenth off a CPU's `solve`
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit its encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.filterwarnings("ignore", module="PIL")  # a file that it cannot read is an error
    try:
        app(prog_name="phaseloop")
    except Exception as error:
        if os.environ.get("PHASELOOP_DEBUG"):
            raise
        message = str(error)
        if not isinstance(error, InputError | DeviceError):
            message = f"{type(error).__name__}: {error} (PHASELOOP_DEBUG=1 shows where)"
        print(f"error: {message}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
