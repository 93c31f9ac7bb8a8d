from pathlib import Path
from typing import Annotated

from typer import Argument

from phaseloop.cli import options


def firmware(
    folder: Annotated[Path, Argument(help="Where to put the sketch's folder.")] = Path(),
    overwrite: options.Overwrite = False,
) -> None:
    """Write out the Arduino Uno's sketch, and say how to flash it."""
    from importlib import resources

    from phaseloop.files.output import OutputFolder, write_atomically

    out = OutputFolder(folder / "phaseloop_uno", "firmware", "")
    out.require_empty(overwrite)
    sketch = out.create()
    for file in (resources.files("phaseloop.drivers") / "firmware" / "phaseloop_uno").iterdir():
        write_atomically(sketch / file.name, file.read_bytes())
    print(
        f"Wrote {sketch}. With the lasers' power off, open phaseloop_uno.ino in the Arduino IDE, "
        "choose the board Arduino Uno, and upload. Or, in that folder:\n"
        "  arduino-cli compile --fqbn arduino:avr:uno --upload --port PORT\n"
        "Pins: D2 SLM sync; D4, D5, D6 red, green, blue laser (each with a 10k pull-down); "
        "D7 camera trigger; D10, D11, D12 lens CLK, DCL, DLC. See docs/hardware.md."
    )
