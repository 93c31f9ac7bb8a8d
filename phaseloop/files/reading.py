"""What every reader shares: one kind of error, one size limit, and one order of files."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from phaseloop.errors import InputError

LONGEST_SIDE = 12000


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turns whatever a decoder raises into a sentence that names the file."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read as {kind} ({cause}); is it damaged?") from error


def check_size(path: Path, rows: int, columns: int) -> None:
    if not (0 < rows <= LONGEST_SIDE and 0 < columns <= LONGEST_SIDE):
        raise InputError(f"{path} is {columns}x{rows}; the limit is 1 to {LONGEST_SIDE} a side.")


def frame_files(folder: Path, suffixes: set[str]) -> list[Path]:
    """In natural order: frame 2 comes before frame 10."""

    def order(file: Path) -> list[str]:
        return [
            part.zfill(24) if part.isdigit() else part
            for part in re.split(r"(\d+)", file.name.lower())
        ]

    files = (file for file in folder.iterdir() if file.suffix.lower() in suffixes)
    return sorted((file for file in files if not file.name.startswith(".")), key=order)
