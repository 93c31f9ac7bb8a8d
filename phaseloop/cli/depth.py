from pathlib import Path
from typing import Annotated

from typer import Argument

from phaseloop.cli import analysis_options as shared
from phaseloop.cli import options


def depth(
    hologram: Annotated[Path, Argument(help="A .npy or .mat file, a picture, or a pair's first.")],
    pitch_um: shared.PitchUm = None,
    wavelengths_nm: shared.WavelengthsNm = None,
    z_mm: shared.ZMm = None,
    planes: shared.Planes = 64,
    method: shared.Method = "semi-global",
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
    """Recover depth and an all-in-focus picture from a hologram."""
    given = dict(locals())
    from phaseloop.cli.analysing import Analysis
    from phaseloop.cli.analysis_reports import report_depth

    report_depth(Analysis.of(given), hologram, truth, output, overwrite)
