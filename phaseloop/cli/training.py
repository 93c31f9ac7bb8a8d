"""The output folder and progress bar of `train`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch import Tensor

from phaseloop.cli.console import progress_bar
from phaseloop.files import plots
from phaseloop.files.journal import JOURNAL_NAME, Journal
from phaseloop.files.output import OutputFolder, write_atomically
from phaseloop.files.report import write_report
from phaseloop.files.weights import WEIGHTS_NAME, write_weights
from phaseloop.models.training import History, Progress

_CHECKPOINT = "checkpoint.safetensors"
_WRITTEN = WEIGHTS_NAME, _CHECKPOINT, JOURNAL_NAME, "loss.png", "report.json", "report.html"


class TrainingRun:
    """The same command, with the same -o, resumes after its last whole epoch."""

    def __init__(
        self,
        network: str,
        about: dict[str, Any],
        output: Path | None,
        overwrite: bool,
        inputs: Iterable[Path] = (),
    ) -> None:
        self._network, self._about = network, about
        out = OutputFolder(output, f"train-{network}", "|".join(map(re.escape, _WRITTEN)))
        self._folder, self.checkpoint = out.path, out.path / _CHECKPOINT
        self._journal = Journal(out.path, (network, about), inputs)
        if overwrite or not self._journal.resumable:
            out.require_empty(overwrite)
            out.create()
            self._journal.begin([])

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        with progress_bar() as bar:
            task = bar.add_task("preparing", total=1)

            def tell(share: float, history: History) -> None:
                detail = f"epoch {len(history.training)}, validation {history.validation[-1]:.4g}"
                bar.update(task, completed=share, description=detail)

            yield tell

    def finish(self, state: dict[str, Tensor], history: History, notes: list[str]) -> None:
        folder = self._folder
        write_weights(folder / WEIGHTS_NAME, self._network, self._about, state)
        figure, (axes,) = plots.panels(1)
        plots.losses(axes, history.training, history.validation, "loss")
        write_atomically(folder / "loss.png", plots.png(figure))
        first, best = history.validation[0], min(history.validation)
        losses = {"first_validation_loss": first, "validation_loss": best}
        report = self._about | losses | {"notes": notes}
        write_report(folder, f"Training of {self._network}", report, {"loss.png": "Each epoch"})
        self.checkpoint.unlink(missing_ok=True)
        self._journal.finish()
        print(f"Weights: {folder / WEIGHTS_NAME}")
