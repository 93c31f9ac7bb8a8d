"""The record that lets an interrupted run go on where it stopped."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from phaseloop.files.output import write_atomically, writing

JOURNAL_NAME = "unfinished.jsonl"


class Journal:
    """A line that identifies the run by its settings and inputs, then a line for each step done."""

    def __init__(self, folder: Path, settings: object, inputs: Iterable[Path]) -> None:
        self._path = folder / JOURNAL_NAME
        stamps = [
            (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns) for file in inputs
        ]
        self._identity = {"run": hashlib.sha256(repr((settings, stamps)).encode()).hexdigest()}
        lines = self._path.read_bytes().split(b"\n")[:-1] if self._path.exists() else []
        self.resumable = lines[:1] == [json.dumps(self._identity).encode()]
        self.done: list[Any] = [json.loads(line) for line in lines[1:]] if self.resumable else []

    def begin(self, done: list[Any]) -> None:
        """Starts after these steps. Writing them anew drops any half-written line."""
        self.done = done
        lines = (json.dumps(entry) + "\n" for entry in (self._identity, *done))
        write_atomically(self._path, "".join(lines).encode())

    def add(self, step: Any) -> None:
        with writing(self._path), self._path.open("a", encoding="utf-8", newline="\n") as file:
            file.write(json.dumps(step) + "\n")
        self.done.append(step)

    def finish(self) -> None:
        self._path.unlink()
