from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError


def bench(
    source: Annotated[
        Path | None, Argument(help="A picture, a video or a folder. [default: the demo's scene]")
    ] = None,
    depth: options.Depth = None,
    depth_unit: options.DepthUnit = None,
    depth_scale: options.DepthScale = 1.0,
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    calibration: options.Calibration = None,
    iterations: Annotated[
        list[int] | None, Option(help="Time this many; may be repeated. [default: 0, 1, 4, 16]")
    ] = None,
    seconds: Annotated[float, Option(min=0, max=3600, help="About this long for each time.")] = 1,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Time the kernels, the solver and the live loop on this machine. It opens no device."""
    from phaseloop.benchmark.workload import Workload
    from phaseloop.cli.benchmarking import report_speed
    from phaseloop.rig import load_rig
    from phaseloop.solvers.settings import Settings

    if not source and (depth or depth_unit or depth_scale != 1):
        raise InputError("The demo's scene has its own depth; name a source, or drop the options.")
    counts = sorted(set(iterations or (0, 1, 4, 16)))
    for count in counts:
        Settings(iterations=count)  # refuses a bad one
    settings = Settings(device=device, backend=backend, calibration=calibration)
    workload = Workload(
        load_rig(rig).only(colour), settings, source, depth, depth_unit, depth_scale
    )
    report_speed(workload, counts, seconds, output, overwrite)
