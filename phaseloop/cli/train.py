from typing import Annotated

import typer
from typer import Option

from phaseloop.cli import options

app = typer.Typer(help="Train a network.", no_args_is_help=True, rich_markup_mode=None)

Epochs = Annotated[int, Option(min=1)]
LearningRate = Annotated[float, Option(min=0)]
Seed = Annotated[int, Option(min=0)]
Bfloat16 = Annotated[
    bool, Option("--bfloat16", help="Quicker on a GPU, and on a CPU that has the instructions.")
]


def _add_focus_network(name: str, summary: str, levels: int, holograms: int, epochs: int) -> None:
    """The defaults made the shipped weights."""

    @app.command(name, help=summary)
    def command(
        holograms: Annotated[int, Option(min=1, help="How many to generate.")] = holograms,
        epochs: Epochs = epochs,
        width: Annotated[int, Option(min=1, max=64, help="The U-Net's first features.")] = 8,
        levels: Annotated[int, Option(min=1, max=6, help="The U-Net's halvings.")] = levels,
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
