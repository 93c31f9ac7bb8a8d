from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError


def play(
    source: Annotated[
        str,
        Argument(help="A video, a picture, a folder of frames or of patterns, webcam or webcam:N."),
    ],
    depth: options.Depth = None,
    depth_unit: options.DepthUnit = None,
    depth_scale: options.DepthScale = 1.0,
    plane: options.Plane = None,
    fit: options.Framing = "cover",
    patterns: Annotated[
        bool, Option("--patterns", help="The files are phase patterns, whatever their names.")
    ] = False,
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    monitor: options.Monitor = None,
    headless: options.Headless = False,
    preview: Annotated[
        bool | None, Option(help="The operator's window. [default: if there is another monitor]")
    ] = None,
    camera: Annotated[bool, Option("--camera", help="Show the camera in the preview.")] = False,
    record: Annotated[
        bool, Option("--record", help="Save a photo of each frame that the camera catches.")
    ] = False,
    focus: Annotated[int | None, Option(help="The camera's plane. [default: the middle]")] = None,
    frames: options.Frames = None,
    fps: options.Fps = None,
    loop: Annotated[bool, Option("--loop", help="Start again at the end.")] = False,
    keep_time: Annotated[
        bool, Option("--keep-time", help="Drop frames rather than fall behind.")
    ] = False,
    solver: options.Solver = "fast",
    iterations: options.Iterations = None,
    lit_margin: options.LitMargin = False,
    calibration: options.Calibration = None,
    brightness: options.Brightness = None,
    cold: options.Cold = False,
    weights: options.Weights = None,
    antialias: options.Antialias = None,
    round_afterwards: options.RoundAfterwards = False,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Turn RGB-D video into holograms and show them on the SLM, live."""
    from phaseloop.cli.live import Outputs, run_live
    from phaseloop.files.patterns import solved_patterns
    from phaseloop.rig import load_rig
    from phaseloop.runtime import sources
    from phaseloop.runtime.loop import Playback
    from phaseloop.solvers.settings import Settings

    table, path = load_rig(rig).only(colour), Path(source)
    settings = Settings.among(locals())
    if solver == "citl":
        raise InputError("citl photographs every iteration, so it cannot play; use `solve`.")
    use_camera = camera or record
    if use_camera and not (table.camera and (table.simulation or not headless)):
        raise InputError("--camera and --record need a [camera] in the rig, and the SLM.")
    if focus is not None and not use_camera:
        raise InputError("--focus is the camera's; pass --camera or --record too.")
    if camera and preview is False:
        raise InputError("--camera shows the camera in the preview; drop --no-preview.")
    if preview is None and (camera or headless):
        preview = camera
    camera_plane = table.checked_plane(focus) if use_camera else None
    outputs = Outputs(not headless, monitor, preview, output, overwrite, camera_plane, record)
    has_depth_options = depth or depth_unit or depth_scale != 1
    if patterns or solved_patterns(path):
        if has_depth_options or settings != Settings(device=device):
            raise InputError(
                f"{source} holds finished patterns; drop the depth and solver options."
            )
        chosen = sources.pattern_source(path, table)
    elif sources.WEBCAM_NAME.fullmatch(source):
        if has_depth_options or loop or keep_time:
            raise InputError("A webcam takes no depth options, --loop or --keep-time.")
        chosen = sources.webcam_source(source)
    else:
        chosen = sources.clip_source(path, depth, depth_unit, depth_scale)
    if loop:
        chosen = replace(chosen, frames=chosen.repeated)
    playback = Playback(chosen.fps if fps is None else fps, frames, chosen.live, keep_time)
    run_live("play", source, chosen, table, settings, playback, outputs)
