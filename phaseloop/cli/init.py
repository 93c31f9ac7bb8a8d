from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from phaseloop.errors import InputError


def init(
    file: Annotated[Path, Argument(help="The rig file to write.")],
    preset: Annotated[
        str, Option(help="paper-vr, paper-ar, neural-holography, 4k, small or simulated.")
    ] = "paper-vr",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file.")] = False,
) -> None:
    """Write a commented rig file, to edit for your own table."""
    from phaseloop.files.output import write_atomically
    from phaseloop.rig import preset_text

    text = preset_text(preset)
    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"{file} must be a file's name, in a folder that exists.")
    if file.exists() and not overwrite:
        raise InputError(f"{file} exists; choose another name, or pass --overwrite.")
    write_atomically(file, text.encode())
    print(f"Wrote {file}. Edit it, then pass it to any command with --rig.")
