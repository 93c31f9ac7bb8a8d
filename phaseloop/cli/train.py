from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from phaseloop.cli import options

app = typer.Typer(help="Train a network.", no_args_is_help=True, rich_markup_mode=None)

Epochs = Annotated[int, Option(min=1)]
LearningRate = Annotated[float, Option(min=0)]
Width = Annotated[int, Option(min=1, max=64, help="The U-Net's first features.")]
Levels = Annotated[int, Option(min=1, max=6, help="The U-Net's halvings.")]
Seed = Annotated[int, Option(min=0)]
Bfloat16 = Annotated[
    bool, Option("--bfloat16", help="Quicker on a GPU, and on a CPU that has the instructions.")
]


@app.command()
def network(
    rig: options.RigName = "paper-vr",
    colour: options.Colour = None,
    calibration: options.Calibration = None,
    lit_margin: options.LitMargin = False,
    pictures: Annotated[
        Path | None, Option(help="A folder of pictures to train on. [default: generated]")
    ] = None,
    scenes: Annotated[int, Option(min=1, help="In each epoch.")] = 500,
    epochs: Epochs = 4,
    width: Width = 8,
    levels: Levels = 2,
    learning_rate: LearningRate = 2e-3,
    seed: Seed = 0,
    device: options.Device = None,
    output: options.Output = None,
    overwrite: options.Overwrite = False,
) -> None:
    """The feed-forward solver, for one rig and its calibration."""
    import torch

    from phaseloop.calib.training_set import training_pictures
    from phaseloop.cli.console import gpu_notes
    from phaseloop.cli.training import TrainingRun
    from phaseloop.models.training import Plan
    from phaseloop.rig import load_rig
    from phaseloop.solvers.network import made_for, new_correctors
    from phaseloop.solvers.network_training import train_network
    from phaseloop.solvers.pipeline import Pipeline
    from phaseloop.solvers.settings import Settings

    table, files = load_rig(rig).only(colour), training_pictures(pictures)
    settings = Settings("dpac", device=device, lit_margin=lit_margin, calibration=calibration)
    pipeline = Pipeline(table, settings)
    about = {
        "scenes": scenes, "epochs": epochs, "width": width, "levels": levels, "seed": seed,
        "learning_rate": learning_rate, "pictures": len(files),
        "made_for": made_for(table, pipeline.calibration, lit_margin),
    }  # fmt: skip
    run, notes = TrainingRun("network", about, output, overwrite, files), gpu_notes(device)
    torch.manual_seed(seed)
    correctors = new_correctors(pipeline.known, width, levels, "auto")
    with run.progress() as progress:
        history = train_network(
            pipeline, correctors, scenes, Plan(epochs, seed=seed), learning_rate=learning_rate,
            pictures=files, checkpoint=run.checkpoint, progress=progress,
        )  # fmt: skip
    run.finish(correctors.state_dict(), history, notes)


def _add_focus_network(name: str, summary: str, levels: int, holograms: int, epochs: int) -> None:
    """The defaults made the shipped weights."""

    @app.command(name, help=summary)
    def command(
        holograms: Annotated[int, Option(min=1, help="How many to generate.")] = holograms,
        epochs: Epochs = epochs,
        width: Width = 8,
        levels: Levels = levels,
        learning_rate: LearningRate = 2e-3,
        seed: Seed = 0,
        bfloat16: Bfloat16 = False,
        device: options.Device = None,
        output: options.Output = None,
        overwrite: options.Overwrite = False,
    ) -> None:
        import torch

        from phaseloop.analysis.networks import FocusNetwork
        from phaseloop.analysis.teaching import teach
        from phaseloop.cli.console import gpu_notes
        from phaseloop.cli.training import TrainingRun
        from phaseloop.kernels.backend import choose_device
        from phaseloop.models.training import Plan

        settings = {"holograms": holograms, "epochs": epochs, "width": width, "levels": levels}
        about = settings | {"learning_rate": learning_rate, "seed": seed, "bfloat16": bfloat16}
        torch.manual_seed(seed)
        network = FocusNetwork(name, width, levels).to(choose_device(device))
        run = TrainingRun(name, about, output, overwrite)
        notes = gpu_notes(device)
        with run.progress() as progress:
            history = teach(
                network, holograms, Plan(epochs, seed=seed), learning_rate=learning_rate,
                bfloat16=bfloat16, checkpoint=run.checkpoint, progress=progress,
            )  # fmt: skip
        run.finish({k: v.half() for k, v in network.state_dict().items()}, history, notes)


_add_focus_network("patchnet", "Depth from each plane of a hologram.", 3, 2000, 4)
_add_focus_network("hseg", "Depth from each row's slice through the planes.", 4, 3000, 6)
