"""Patterns with their photographs, streamed from disk, and a model's error on them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from phaseloop.errors import InputError
from phaseloop.files.captures import Captured
from phaseloop.files.patterns import read_pattern
from phaseloop.files.pictures import read_grey
from phaseloop.kernels.hop import centred
from phaseloop.models import team
from phaseloop.models.model import Model
from phaseloop.models.training import streamed
from phaseloop.rig import Rig

_KEPT_BYTES = 2 * 2**30  # 64 patterns of a 1080p panel fit, and are then decoded only once

Register = Callable[[np.ndarray, int], np.ndarray]  # a photo and its plane -> in SLM pixels


@dataclass(frozen=True)
class Example:
    levels: Tensor  # (rows, columns) uint8
    planes: tuple[int, ...]
    counts: Tensor  # (planes, region rows, region columns) uint16


class Reader:
    """Decodes files, and keeps the first that fit in memory."""

    def __init__(self, rig: Rig, register: Register | None) -> None:
        self._rig, self._register = rig, register
        self._kept: dict[Path, np.ndarray] = {}
        self._room = _KEPT_BYTES

    def levels(self, file: Path) -> np.ndarray:
        return self._keeping(file, lambda: read_pattern(file, self._rig)[0])

    def counts(self, file: Path, plane: int) -> np.ndarray:
        def read() -> np.ndarray:
            photo, shape = read_grey(file), self._rig.shape
            if photo.dtype != np.uint16:
                raise InputError(f"{file} is not 16-bit grey, as a linear capture must be.")
            photo = self._register(photo, plane) if self._register else photo
            if photo.shape != shape:
                raise InputError(
                    f"{file} is {photo.shape[1]}x{photo.shape[0]}, so it is not in the SLM's "
                    f"{shape[1]}x{shape[0]} pixels; capture with --calibration."
                )
            return photo[centred(self._rig.region, shape)]

        return self._keeping(file, read)

    def _keeping(self, file: Path, read: Callable[[], np.ndarray]) -> np.ndarray:
        if file in self._kept:
            return self._kept[file]
        values = np.array(read())
        if values.nbytes < self._room:
            self._kept[file], self._room = values, self._room - values.nbytes
        return values


class Examples(Sequence[Example]):
    """Each has one pattern, at up to `together` of these planes."""

    def __init__(
        self, reader: Reader, found: list[Captured], planes: Sequence[int], together: int | None
    ) -> None:
        self._reader = reader
        self._items: list[tuple[Captured, tuple[int, ...]]] = []
        for one in found:
            present = tuple(plane for plane in planes if plane in one.photos)
            count = math.ceil(len(present) / (together or len(planes) or 1))
            self._items += [(one, present[start::count]) for start in range(count)]

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        one, planes = self._items[index]
        counts = np.stack([self._reader.counts(one.photos[plane], plane) for plane in planes])
        levels = torch.from_numpy(self._reader.levels(one.pattern))
        return Example(levels, planes, torch.from_numpy(counts))


class Mismatch(nn.Module):
    """The mean absolute error of amplitude. `white` is the counts of amplitude 1."""

    def __init__(self, model: Model, white: float) -> None:
        super().__init__()
        self.model, self.white = model, white

    def forward(self, example: Example) -> Tensor:
        return nn.functional.l1_loss(*self.pair(example))

    def pair(self, example: Example) -> tuple[Tensor, Tensor]:
        """The predicted amplitudes, and the photographed."""
        levels, counts = (t.to(self.model.device) for t in (example.levels, example.counts))
        return self.model.photograph(levels, example.planes), (counts.float() / self.white).sqrt_()

    @torch.no_grad()
    def psnr(self, examples: Examples, peak: float, most: int = 100) -> float:
        """The mean over the photographs of up to `most` patterns. `peak` is in counts."""
        chosen = range(0, len(examples), math.ceil(len(examples) / most))
        total = torch.zeros(2, device=self.model.device)
        for example in streamed(examples, chosen[team.rank() :: team.size()]):
            errors = torch.sub(*self.pair(example)).square().mean((1, 2)).clamp(min=1e-10)
            total[0] -= 10 * errors.log10().sum()
            total[1] += len(errors)
        decibels, count = team.summed(total).tolist()
        return round(decibels / count + 10 * math.log10(peak / self.white), 2)
