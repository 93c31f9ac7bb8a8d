from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import analysis_options as shared
from phaseloop.cli import options


def flow(
    holograms: Annotated[list[Path], Argument(help="Two or more, in order, or their folder.")],
    pitch_um: shared.PitchUm = None,
    wavelengths_nm: shared.WavelengthsNm = None,
    z_mm: shared.ZMm = None,
    planes: shared.Planes = 64,
    method: shared.Method = "semi-global",
    matcher: Annotated[str, Option(help="dis, blocks or flowformer.")] = "dis",
    reach: Annotated[int, Option(help="How far blocks are sought, in pixels.")] = 16,
    checkpoint: Annotated[Path | None, Option(help="FlowFormer's, for ptlflow.")] = None,
    polish: Annotated[bool, Option(help="Improve the flow with depth and confidence.")] = True,
    denoise: Annotated[
        bool | None, Option(help="Blur speckle before matching. [default: for blocks]")
    ] = None,
    window: shared.Window = None,
    refine: shared.Refine = None,
    refine_window: shared.RefineWindow = None,
    cue: shared.Cue = None,
    weights: shared.Weights = None,
    rig: shared.RigName = None,
    colour: options.Colour = None,
    phase: shared.Phase = None,
    imaginary: shared.Imaginary = None,
    variable: shared.Variable = None,
    full_turn: shared.FullTurn = None,
    offset: shared.Offset = None,
    off_axis: shared.OffAxis = False,
    sideband: shared.Sideband = None,
    truth: shared.Truth = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find the 3D motion from each hologram to the next."""
    given = dict(locals())
    from phaseloop.analysis.motion import FlowMethod
    from phaseloop.cli.analysing import Analysis
    from phaseloop.cli.analysis_reports import report_flow

    matching = FlowMethod(matcher, polish, denoise, reach, checkpoint)
    report_flow(Analysis.of(given), matching, holograms, truth, output, overwrite)
