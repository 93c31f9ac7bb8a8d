"""What commands print as they work, on standard error. Results go to standard output."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.progress import Progress, TimeElapsedColumn

from phaseloop.kernels.backend import gpu_advice

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A line that is rewritten in place. Only a terminal shows it."""
    if not console.is_terminal:
        yield lambda text: None
        return
    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield lambda text: live.update(text, refresh=True)


def progress_bar(moving: bool = True) -> Progress:
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    return Progress(
        *columns, console=console, transient=True, disable=not (moving and console.is_terminal)
    )


def print_notes(notes: Iterable[str]) -> None:
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def gpu_notes(device: object) -> list[str]:
    """Says at once if a GPU lies unused, unless the CPU was asked for."""
    advice = None if str(device) == "cpu" else gpu_advice()
    notes = [advice] if advice else []
    print_notes(notes)
    return notes
