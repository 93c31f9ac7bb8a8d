from typing import Annotated

from typer import Option

from phaseloop.cli import options

_CPU_FPS = 8
_HEADLESS_SECONDS = 6


def demo(
    headless: options.Headless = False,
    frames: options.Frames = None,
    fps: options.Fps = None,
    rig: Annotated[str | None, Option(help="[default: paper-vr on a GPU, small on a CPU]")] = None,
    colour: options.Colour = None,
    monitor: Annotated[str | None, Option(help="Also show the patterns on this SLM.")] = None,
    iterations: options.Iterations = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Run the live loop on a built-in moving 3D scene. It needs no hardware and no files."""
    from phaseloop.cli.console import print_notes
    from phaseloop.cli.live import Outputs, run_live
    from phaseloop.cli.screens import has_screen
    from phaseloop.kernels.backend import choose_device
    from phaseloop.rig import load_rig
    from phaseloop.runtime.demo_scene import demo_scenes
    from phaseloop.runtime.loop import Playback
    from phaseloop.runtime.sources import Source
    from phaseloop.solvers.settings import Settings

    processor = choose_device(device)
    on_gpu = processor.type == "cuda"
    table = load_rig(rig or ("paper-vr" if on_gpu else "small")).only(colour)
    if not headless and not monitor and not has_screen(table.region):
        print_notes(["Running headless. There is no screen with OpenGL 3.3."])
        headless = True
    rate = (table.slm.refresh_hz if on_gpu else _CPU_FPS) if fps is None else fps
    playback = Playback(rate, frames)
    if headless and frames is None:
        playback = Playback(rate, max(1, round(_HEADLESS_SECONDS * rate)))
    source = Source(lambda: demo_scenes(table.region, rate, processor))
    settings = Settings(iterations=iterations, device=device, backend=backend)
    preview = False if headless else None if monitor else True
    outputs = Outputs(bool(monitor) and not headless, monitor, preview, output, overwrite)
    run_live("demo", "the built-in scene", source, table, settings, playback, outputs)
