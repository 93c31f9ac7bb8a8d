"""What commands print as they work, on standard error. Results go to standard output."""

import sys
from collections.abc import Iterable

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from phaseloop.kernels.backend import gpu_advice

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def progress_bar() -> Progress:
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def gpu_notes(device: object) -> list[str]:
    """Says at once if a GPU lies unused, unless the CPU was asked for."""
    advice = None if str(device) == "cpu" else gpu_advice()
    notes = [advice] if advice else []
    print_notes(notes)
    return notes
