from pathlib import Path
from typing import Annotated

from typer import Argument

from phaseloop.cli import options
from phaseloop.errors import InputError


def reconstruct(
    pattern: Annotated[Path, Argument(help="An 8-bit phase pattern.")],
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    calibration: options.Calibration = None,
    device: options.Device = None,
    backend: options.Backend = "auto",
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Simulate what a pattern shows at each plane."""
    import torch

    from phaseloop.cli.console import gpu_notes, progress_bar
    from phaseloop.cli.pictures import plane_label, write_focal_stack
    from phaseloop.files.calibration import Calibration
    from phaseloop.files.output import REPORT_NAME, OutputFolder
    from phaseloop.files.patterns import read_pattern
    from phaseloop.files.png import write_png
    from phaseloop.files.report import write_report
    from phaseloop.kernels.backend import choose_device
    from phaseloop.models.prediction import Predictor
    from phaseloop.optics.views import exposed, to_srgb
    from phaseloop.rig import load_rig

    table = load_rig(rig).only(colour)
    levels = torch.from_numpy(read_pattern(pattern, table))
    if len(levels) != len(table.wavelengths):
        raise InputError(f"{pattern} is grey; say which laser it is for with --colour.")
    measured = Calibration(calibration, table) if calibration else None
    written = rf"(focal_stack|plane_\d+)\.png|{REPORT_NAME}"
    out = OutputFolder(output, "reconstruct", written, [pattern])
    out.require_empty(overwrite)
    notes = gpu_notes(device)
    with progress_bar() as bar:
        task = bar.add_task("simulating", total=table.plane_count + 1)
        stack = exposed(Predictor(table, measured, choose_device(device), backend)(levels), table)
        folder = out.create()
        pictures = write_focal_stack(folder, stack, table)
        for plane, amplitude in enumerate(stack.unbind(1)):
            bar.advance(task)
            write_png(folder / f"plane_{plane}.png", to_srgb(amplitude).cpu().numpy())
            pictures[f"plane_{plane}.png"] = plane_label(table, plane)
    report = {"source": str(pattern), "wavelengths_nm": table.optics.wavelengths_nm, "notes": notes}
    write_report(folder, f"Simulated views of {pattern.name}", report, pictures)
    print(f"Simulated views: {folder / 'report.html'}")
