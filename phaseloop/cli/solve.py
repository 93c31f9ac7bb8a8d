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
    fit: options.Framing = "cover",
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    solver: options.Solver = "fast",
    iterations: options.Iterations = None,
    lit_margin: options.LitMargin = False,
    calibration: options.Calibration = None,
    monitor: options.Monitor = None,
    brightness: options.Brightness = None,
    cold: options.Cold = False,
    weights: options.Weights = None,
    antialias: options.Antialias = None,
    round_afterwards: options.RoundAfterwards = False,
    loss: Annotated[str | None, Option(help="l1 or l2. [default: l1 for sgd, l2 for admm]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: 0.02; 0.01 for admm]")] = None,
    smoothness: Annotated[
        float | None, Option(help="For admm: the weight of the phase's Laplacian. [default: 0.001]")
    ] = None,
    focal_stack: Annotated[
        bool, Option("--focal-stack", help="For sgd: ask for natural blur out of focus too.")
    ] = False,
    random_phase: Annotated[
        bool, Option("--random-phase", help="For gs, sgd and admm: start wholly at random.")
    ] = False,
    subframes: Annotated[
        int, Option(help="For sgd and admm: random-phase patterns whose intensities add.")
    ] = 1,
    seed: Annotated[int, Option(min=0, max=2**32, help="Of a random start.")] = 0,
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
    from phaseloop.solvers.settings import Settings

    settings = Settings.among(locals())
    if monitor and solver != "citl":
        raise InputError("Only --solver citl shows its patterns; drop --monitor.")
    table = (rig_with_camera(rig) if solver == "citl" else load_rig(rig)).only(colour)
    clip = Clip(image, depth)
    solve_clip(clip, depth_unit, depth_scale, table, settings, monitor, output, overwrite)
