from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError


def solve(
    image: Annotated[Path, Argument(help="A picture, a video or a folder of frames.")],
    depth: options.Depth = None,
    depth_unit: options.DepthUnit = None,
    depth_scale: options.DepthScale = 1.0,
    plane: options.Plane = None,
    fit: options.Fit = "cover",
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    solver: options.Solver = "fast",
    iterations: options.Iterations = None,
    lit_margin: options.LitMargin = False,
    calibration: options.Calibration = None,
    monitor: options.Monitor = None,
    cold: Annotated[
        bool, Option("--cold", help="Solve each frame from scratch, as is also the default.")
    ] = False,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Make the hologram of a picture, or one for each frame of a video."""
    from phaseloop.cli.solving import solve_clip
    from phaseloop.cli.tables import rig_with_camera
    from phaseloop.files.clips import Clip
    from phaseloop.rig import load_rig
    from phaseloop.solvers.pipeline import Settings

    settings = Settings(solver, iterations, device, backend, fit, plane, lit_margin, calibration)
    if monitor and solver != "citl":
        raise InputError("Only --solver citl shows its patterns; drop --monitor.")
    table = (rig_with_camera(rig) if solver == "citl" else load_rig(rig)).only(colour)
    clip = Clip(image, depth)
    solve_clip(clip, depth_unit, depth_scale, table, settings, monitor, output, overwrite)
