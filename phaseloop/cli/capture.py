from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError


def capture(
    patterns: Annotated[
        Path, Argument(help="A pattern, a folder of them, or a data set's layout.")
    ],
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    plane: Annotated[
        list[int] | None, Option(help="Only this plane; may be repeated. [default: all]")
    ] = None,
    val: Annotated[float, Option(help="The share of a plain folder that goes to val.")] = 0.1,
    test: Annotated[float, Option(help="The share that goes to test.")] = 0.0,
    calibration: options.Calibration = None,
    monitor: options.Monitor = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Photograph each pattern at each plane, into a data set. Run it again to resume."""
    from phaseloop.calib.capture import Tally, remaining_shots, setup_of
    from phaseloop.calib.capture import capture as photograph
    from phaseloop.cli.console import print_notes, progress_bar
    from phaseloop.cli.tables import hands_free, rig_with_camera
    from phaseloop.files.calibration import Calibration
    from phaseloop.files.dataset import MANIFEST, NESTED_FILES, DataSet, find_patterns
    from phaseloop.files.output import OutputFolder
    from phaseloop.files.patterns import check_pattern
    from phaseloop.table import open_table

    whole = rig_with_camera(rig)
    colours = whole.only(colour).colours
    measured = Calibration(calibration, whole.only(colour)) if calibration else None
    planes = sorted({whole.checked_plane(one) for one in plane or range(whole.plane_count)})
    found = find_patterns(patterns, colours, val, test)
    for file in {pattern.file for pattern in found}:
        check_pattern(file, whole.shape)
    out = OutputFolder(output, "capture", MANIFEST, (p.file for p in found), NESTED_FILES)
    dataset = DataSet(out.path, len(whole.colours) > 1, setup_of(whole, colours, measured), found)
    differences = dataset.differences()
    if differences and not overwrite:
        raise InputError(
            f"{out.path} was captured with other settings ({', '.join(differences)}); "
            "choose another -o, or pass --overwrite."
        )
    resuming = differences == [] and not overwrite
    out.require_empty(overwrite or resuming)

    tally = Tally()
    with open_table(whole, monitor) as table, progress_bar(moving=hands_free(whole)) as bar:
        if not resuming:
            out.create()
        dataset.begin()
        shots = remaining_shots(whole, found, planes, dataset)
        total = len(found) * len(planes)
        task = bar.add_task("capturing", total=total, completed=total - len(shots))
        try:
            if shots:
                photograph(table, shots, dataset, tally, lambda: bar.advance(task), measured)
        finally:
            done = total - len(shots) + tally.captured
            retakes = ", ".join(f"{n} {kind}" for kind, n in tally.retakes.items() if n) or "none"
            again = "" if done == total else f" To resume, run it again with -o {out.path}"
            print(f"{done} of {total} captures are in {out.path}. Retaken: {retakes}.{again}")
    if tally.saturated:
        print_notes([f"{tally.saturated} captures have saturated pixels; lower exposure_ms."])
    if tally.by_marker:
        print_notes([f"{tally.by_marker} captures needed a marker: slower than the frame code."])
