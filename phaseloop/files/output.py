"""Output folders, and files that are either whole or absent."""

import json
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from phaseloop.errors import DeviceError, InputError

REPORT_NAME = r"report\.(json|html)"


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk, or any other refusal, into a sentence that names the file."""
    try:
        yield
    except OSError as error:
        raise DeviceError(f"{path} could not be written: {error.strerror}.") from error


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with writing(path):
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    write_atomically(path, json.dumps(content, indent=2, allow_nan=False).encode() + b"\n")


class OutputFolder:
    """Where a command writes. It is checked at once, but touched only when `create` is called.

    `written` matches the names of the command's own files, and `nested` has globs for those in
    subfolders. Overwriting removes only these, so that an earlier run's cannot pass for this one's.
    """

    def __init__(
        self,
        path: Path | None,
        command: str,
        written: str,
        inputs: Iterable[Path] = (),
        nested: Iterable[str] = (),
    ) -> None:
        self.path = path or _fresh_path(command)
        if any(place.is_file() for place in (self.path, *self.path.parents)):
            raise InputError(f"{self.path} cannot be a folder, as a file is in the way; change -o.")
        self._present = list(self.path.iterdir()) if self.path.exists() else []
        self._stale = [file for file in self._present if re.fullmatch(written, file.name)]
        self._stale += [file for pattern in nested for file in self.path.glob(pattern)]
        if clash := {file.resolve() for file in self._stale} & {file.resolve() for file in inputs}:
            raise InputError(f"{clash.pop()} is an input and would be overwritten; change -o.")

    def require_empty(self, overwrite: bool) -> None:
        if self._present and not overwrite:
            raise InputError(f"{self.path} is not empty; choose another -o, or pass --overwrite.")

    def create(self) -> Path:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.path} cannot be made: {error.strerror}; change -o.") from error
        for file in self._stale:
            file.unlink(missing_ok=True)
        return self.path


def _fresh_path(command: str) -> Path:
    name = f"{command}-{time.strftime('%Y%m%d-%H%M%S')}"
    while Path("runs", name).exists():
        name += "+"
    return Path("runs", name)
