"""`calibrate` and its subcommands. Their work is in `calibrating.py`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from phaseloop.cli import options
from phaseloop.errors import InputError

app = typer.Typer(rich_markup_mode=None)

_STEPS = {
    "exposure": "Find each laser's exposure, and take the dark frame.",
    "timing": "Measure the display's latency and settling time.",
    "response": "Measure the phase of each grey level, and its sign.",
    "iris": "Measure the iris's size and centre.",
    "focus": "Find the lens's position for each plane.",
    "registration": "Map the SLM's pixels to the camera's, at each plane.",
    "white": "Measure the white balance.",
}
Folder = Annotated[
    Path | None,
    Option(
        "--output", "-o", help="A new folder, or a calibration to add to. [default: under runs/]"
    ),
]
Model = Annotated[str, Option(help="physical, cnnpropcnn, cnnprop, propcnn, hil, nh or asm.")]
Pictures = Annotated[
    Path | None, Option(help="A folder of pictures to make the patterns from. [default: generated]")
]
Size = Annotated[int | None, Option(help="[default: the paper's on a GPU; less on a CPU]")]


@app.callback(invoke_without_command=True)
def calibrate(
    context: typer.Context,
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    model: Model = "physical",
    patterns: Annotated[
        int | None, Option(help="For each colour. [default: 64; for a network, 8800]")
    ] = None,
    pictures: Pictures = None,
    monitor: options.Monitor = None,
    device: options.Device = None,
    output: Folder = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Measure everything anew.")] = False,
) -> None:
    """Measure the table and fit a model of it. Run it again to resume.

    A subcommand repeats one step, after any earlier ones that are missing.
    """
    if name := context.invoked_subcommand:
        if any(context.params[one.name] != one.default for one in context.command.params):
            raise InputError(f"Options go after the subcommand: phaseloop calibrate {name} ...")
        return
    from phaseloop.cli.calibrating import calibrate_all

    calibrate_all(rig, colour, model, patterns, pictures, monitor, device, output, overwrite)


def _step(name: str) -> Callable[..., None]:
    def command(
        rig: options.RigName = "paper-vr",
        colour: options.Colour = None,
        monitor: options.Monitor = None,
        device: options.Device = None,
        output: Folder = None,
    ) -> None:
        from phaseloop.cli.calibrating import repeat_step

        repeat_step(name, rig, colour, monitor, device, output)

    return command


for _name, _help in _STEPS.items():
    app.command(_name, help=_help)(_step(_name))


@app.command()
def capture(
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    patterns: Annotated[int, Option(help="For each colour, with those already there.")] = 64,
    pictures: Pictures = None,
    monitor: options.Monitor = None,
    device: options.Device = None,
    output: Folder = None,
) -> None:
    """Make the training patterns and photograph them, into the calibration's dataset/."""
    from phaseloop.cli.calibrating import calibrate_all

    calibrate_all(rig, colour, None, patterns, pictures, monitor, device, output, False)


@app.command()
def fit(
    dataset: Annotated[Path, Argument(help="Ours, or one recorded with the paper's code.")],
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    model: Model = "physical",
    epochs: Annotated[int | None, Option(help="At most. [default: by the model]")] = None,
    learning_rate: Annotated[float | None, Option(help="[default: by the model]")] = None,
    patience: Annotated[
        int | None, Option(help="Epochs with no gain. [default: a quarter, and at least 10]")
    ] = None,
    plane: Annotated[
        list[int] | None, Option(help="Train on this plane; may be repeated. [default: all]")
    ] = None,
    hold_out: Annotated[int | None, Option(help="A plane to score, and not train on.")] = None,
    planes_a_step: Annotated[int | None, Option(help="Fewer need less memory.")] = None,
    width: Size = None,
    levels: Size = None,
    target_width: Size = None,
    target_levels: Size = None,
    mixed_precision: Annotated[
        bool | None, Option(help="Run networks in bfloat16. [default: on a GPU]")
    ] = None,
    seed: int = 0,
    device: options.Device = None,
    output: Folder = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the model in -o.")] = False,
) -> None:
    """Fit a model to a data set; it needs no devices. Run it again to resume."""
    from phaseloop.cli.calibrating import fit_dataset
    from phaseloop.models.fitting import Fit

    settings = Fit(
        model, epochs, learning_rate, patience, tuple(plane) if plane else None, hold_out,
        planes_a_step, width, levels, target_width, target_levels, mixed_precision, seed,
    )  # fmt: skip
    fit_dataset(dataset, rig, colour, settings, device, output, overwrite)


@app.command("import")
def import_files(
    lut: Annotated[Path | None, Option(help="A look-up table: the level for each phase.")] = None,
    power: Annotated[Path | None, Option(help="The power measured at each grey level.")] = None,
    flatness: Annotated[Path | None, Option(help="A flatness map.")] = None,
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    output: Folder = None,
) -> None:
    """Take one laser's response or flatness from a vendor's file."""
    from phaseloop.cli.calibrating import import_measurements

    import_measurements(lut, power, flatness, rig, colour, output)
