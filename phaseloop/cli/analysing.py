"""What `depth` and `flow` share: from options and files to recovered scenes."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import torch

from phaseloop.analysis.depth import DepthMethod, Recovery, recover
from phaseloop.analysis.loading import read_hologram
from phaseloop.analysis.volume import plane_distances
from phaseloop.analysis.wavefront import Wavefront, check_optics
from phaseloop.cli.console import progress_bar
from phaseloop.errors import InputError
from phaseloop.files.fields import Storage, field_files
from phaseloop.files.patterns import pattern_files, read_pattern
from phaseloop.kernels.backend import Backend, choose_device
from phaseloop.rig import load_rig


@dataclass
class Analysis:
    """The options by their own names; it checks them all before a file is read."""

    pitch_um: float | None
    wavelengths_nm: str | None
    z_mm: str | None
    planes: int
    rig: str | None
    colour: str | None
    phase: list[Path] | None
    imaginary: list[Path] | None
    variable: str | None
    full_turn: float | None
    offset: float | None
    off_axis: bool
    sideband: str | None
    method: DepthMethod
    device: str | None
    backend: Backend

    @staticmethod
    def of(given: dict[str, Any]) -> "Analysis":
        """From a command's arguments."""
        own = {field.name: given[field.name] for field in fields(Analysis)}
        names = "method", "window", "refine", "refine_window", "cue", "weights"
        own["method"] = DepthMethod(*(given[name] for name in names))
        return Analysis(**own)

    def __post_init__(self) -> None:
        self._rig = load_rig(self.rig).only(self.colour) if self.rig else None
        if self._rig:
            stored = self.pitch_um, self.wavelengths_nm, self.phase, self.imaginary, self.variable
            if any((*stored, self.full_turn, self.offset, self.off_axis, self.sideband)):
                raise InputError("--rig says how its patterns are stored; drop the other options.")
            self._pitch, self._lengths = self._rig.pitch, list(self._rig.wavelengths)
            own = self._rig.distances[len(self._lengths) // 2]
            margin = max(0.05 * (max(own) - min(own)), 0.5e-3)
            self._range = min(own) - margin, max(own) + margin
        elif self.colour:
            raise InputError("--colour chooses a laser of --rig; pass that too.")
        elif self.pitch_um is None or not (self.wavelengths_nm and self.z_mm):
            raise InputError(
                "A hologram's file does not give its optics. Pass --pitch-um, --wavelengths-nm and "
                "--z-mm, or --rig for a phase pattern."
            )
        else:
            self._pitch = self.pitch_um / 1e6
            lengths = _numbers(self.wavelengths_nm, ",", "--wavelengths-nm", "640,532,473", (1, 3))
            self._lengths = [length / 1e9 for length in lengths]
            check_optics(self._pitch, self._lengths)
        if self.z_mm:
            low, high = sorted(_numbers(self.z_mm, ":", "--z-mm", "0.5:6.8", (2,)))
            self._range = low / 1e3, high / 1e3
        plane_distances(self._range, self.planes)
        self._bins: bool | tuple[int, int] = self.off_axis
        if self.sideband:
            down, right = _numbers(self.sideband, ",", "--sideband", "-238,-308", (2,))
            self._bins = round(down), round(right)
        self._device = choose_device(self.device)

    def files(self, paths: list[Path]) -> list[Path]:
        """With each folder opened."""
        inside = pattern_files if self._rig else field_files
        files = [file for path in paths for file in (inside(path) if path.is_dir() else [path])]
        for name, seconds in ("--phase", self.phase), ("--imaginary", self.imaginary):
            if seconds and len(seconds) != len(files):
                raise InputError(f"Give {name} once for each of the {len(files)} holograms.")
        for file in (*files, *(self.phase or ()), *(self.imaginary or ())):
            if not file.is_file():
                raise InputError(f"There is no file {file}.")
        return files

    def inputs(self, files: list[Path]) -> list[Path]:
        named = (Storage().second_file(file)[0] for file in files)
        return [*files, *filter(None, named), *(self.phase or ()), *(self.imaginary or ())]

    def recoveries(self, files: list[Path]) -> Iterator[Recovery]:
        with progress_bar() as bar:
            walks = 2 + (self.method.name == "semi-global")  # mostly; the last makes the picture
            task = bar.add_task("reconstructing", total=walks * self.planes * len(files))
            for index, file in enumerate(files):
                bar.update(task, completed=walks * self.planes * index)
                recovery = recover(
                    self._read(file, index), self._range, self.planes, self.method,
                    device=self._device, backend=self.backend,
                    progress=lambda planes: bar.advance(task, planes),
                )  # fmt: skip
                recovery.confidence  # noqa: B018
                yield recovery

    def report(self, recovery: Recovery) -> dict[str, Any]:
        trusted = trust(recovery)
        depths, order = recovery.depth.flatten().sort()
        running = trusted.flatten()[order].double().cumsum(0)
        name, window = self.method.refinement
        return {
            "method": self.method.name,
            "refinement": name if name == "none" else f"{name} {window}x{window}",
            "cue": recovery.cue.name,
            "peeled": recovery.peeled,
            "pitch_um": round(self._pitch * 1e6, 6),
            "wavelengths_nm": [round(length * 1e9, 6) for length in self._lengths],
            "z_mm": [round(z * 1e3, 6) for z in self._range],
            "planes": self.planes,
            "focus_m": round(float(depths[torch.searchsorted(running, running[-1] / 2)]), 9),
            "confidence": round(float(trusted.mean()), 3),
            "device": self._device.type,
            "backend": recovery.backend,
        }

    def _read(self, file: Path, index: int) -> Wavefront:
        if self._rig:
            levels = torch.from_numpy(read_pattern(file, self._rig))
            if len(levels) != len(self._lengths):
                raise InputError(f"{file} is grey; say which laser it is for with --colour.")
            return Wavefront.of_pattern(levels.to(self._device), self._rig)
        return read_hologram(
            file, self._pitch, self._lengths, phase=self.phase[index] if self.phase else None,
            imaginary=self.imaginary[index] if self.imaginary else None, variable=self.variable,
            full_turn=self.full_turn, offset=self.offset, off_axis=self._bins,
        )  # fmt: skip


def trust(recovery: Recovery) -> torch.Tensor:
    """Each pixel's confidence, weighted by its brightness."""
    light = recovery.image.square().sum(0)
    return (recovery.confidence + 1e-6) * (light / light.mean().clamp(1e-30) + 1e-6)


def _numbers(
    text: str, between: str, option: str, example: str, counts: tuple[int, ...]
) -> list[float]:
    try:
        numbers = [float(part) for part in text.replace("\N{MINUS SIGN}", "-").split(between)]
    except ValueError:
        numbers = []
    if len(numbers) not in counts or not all(abs(number) < 1e12 for number in numbers):
        raise InputError(f"{option} takes numbers like {example}, not {text!r}.")
    return numbers
