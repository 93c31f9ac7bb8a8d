"""Options that `depth` and `flow` share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option


def _option(help: str, *names: str) -> Any:
    return Option(*names, help=help, show_default=False)


PitchUm = Annotated[float | None, _option("The hologram's pixel pitch.")]
WavelengthsNm = Annotated[str | None, _option("One, or three with commas, in the file's order.")]
ZMm = Annotated[str | None, _option("MIN:MAX, the distances to search. [with --rig: its planes]")]
Planes = Annotated[int, Option(help="How many distances, both ends included.")]
RigName = Annotated[str | None, _option("The files are phase patterns for this rig.", "--rig")]

Phase = Annotated[
    list[Path] | None, _option("The phase that goes with an amplitude. [default: by its name]")
]
Imaginary = Annotated[
    list[Path] | None, _option("The part that goes with a real part. [default: by its name]")
]
Variable = Annotated[str | None, _option("In a .mat file. [default: its only complex matrix]")]
FullTurn = Annotated[
    float | None, _option("The stored phase that means 2 pi. [for integers: 255 or 65535]")
]
Offset = Annotated[float | None, _option("The stored phase, or real or imaginary part, for 0.")]
OffAxis = Annotated[bool, Option("--off-axis", help="A camera's picture of off-axis fringes.")]
Sideband = Annotated[
    str | None, _option("DOWN,RIGHT: its bins from the spectrum's centre. [default: found, above]")
]

Method = Annotated[
    str,
    Option(
        help="semi-global; a focus measure: glvn, cont, grat, teng, lape or glva; a network: "
        "patchnet or hseg; or autofocus, for one distance."
    ),
]
Window = Annotated[int | None, _option("Of a focus measure. [default: 17 or 13]")]
Refine = Annotated[
    str | None,
    _option(
        "voting, median, mean, gaussian or none. [default: voting after measures and networks]"
    ),
]
RefineWindow = Annotated[int | None, _option("[default: 21 after measures, else 9]")]
Cue = Annotated[str | None, _option("speckle, phase or sharpness. [default: from the spectrum]")]
Weights = Annotated[Path | None, _option("From `phaseloop train`. [default: the shipped ones]")]
Truth = Annotated[Path | None, _option("A .npy like the result, to report the error against.")]
