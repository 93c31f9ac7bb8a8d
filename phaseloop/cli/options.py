"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

RigName = Annotated[str, Option("--rig", help="A rig file, or a preset's name.")]
Laser = Literal["red", "green", "blue"]
Colour = Annotated[
    Laser | None,
    Option("--colour", "--color", help="Use only this laser."),
]
Output = Annotated[
    Path | None, Option("--output", "-o", help="A new or empty folder. [default: under runs/]")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier run's files in -o.")]
Device = Annotated[
    Literal["cpu", "cuda"] | None, Option(help="[default: the GPU, if there is one]")
]
Backend = Annotated[
    Literal["auto", "fused", "torch"], Option(help="Insist on the fused kernels or on PyTorch.")
]
Monitor = Annotated[
    str | None, Option(help="The SLM's monitor, by name. [default: the only one of its size]")
]

Calibration = Annotated[
    Path | None, Option(help="A folder that `phaseloop calibrate` made for this rig.")
]

Depth = Annotated[
    Path | None, Option(help="A depth map, or a folder or video that matches the frames.")
]
DepthUnit = Annotated[
    Literal["m", "mm", "diopter", "relative"] | None,
    Option(help="Needed with depth. In relative, larger is nearer."),
]
DepthScale = Annotated[float, Option(help="Multiplies the stored depth values.")]
Plane = Annotated[
    int | None, Option(help="The plane, from 0, for a picture with no depth. [default: the middle]")
]
Framing = Annotated[
    Literal["cover", "contain"], Option(help="Crop the picture to the region, or add black bars.")
]

Solver = Annotated[
    str, Option(help="fast, dpac, gs, sgd, admm, network, or citl (camera in the loop).")
]
Iterations = Annotated[
    int | None,
    Option(help="Exactly this many. [default: the solver's own; live, what fits]"),
]
LitMargin = Annotated[
    bool, Option("--lit-margin", help="Light the margin too; for tables with a field stop.")
]
Brightness = Annotated[
    float | None,
    Option(help="Of white, over the illumination. [default: 1; gs, sgd and admm fit it]"),
]
Cold = Annotated[bool, Option("--cold", help="Start no frame from the last.")]
RoundAfterwards = Annotated[
    bool, Option("--round-afterwards", help="Solve as if a panel with few levels had many.")
]
Antialias = Annotated[float | None, Option(help="For dpac: the sigma of a blur, in pixels.")]
Weights = Annotated[
    Path | None, Option(help="From `phaseloop train network`: for network, or as fast's start.")
]

Headless = Annotated[bool, Option("--headless", help="Open no window.")]
Seconds = Annotated[float | None, Option(min=0, help="[default: until Esc or Ctrl-C]")]
Frames = Annotated[int | None, Option(help="Stop after this many frames.")]
Fps = Annotated[float | None, Option(help="Frames a second. Fewer leave time for more iterations.")]
