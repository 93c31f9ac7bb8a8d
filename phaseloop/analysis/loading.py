"""From any kind of hologram file to a `Wavefront`."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from phaseloop.analysis.sideband import Sideband
from phaseloop.analysis.wavefront import Wavefront
from phaseloop.errors import InputError
from phaseloop.files.arrays import read_array
from phaseloop.files.fields import Storage, read_field


def read_hologram(
    path: str | Path,
    pitch: float,
    wavelengths: ArrayLike,
    *,
    phase: str | Path | None = None,
    imaginary: str | Path | None = None,
    variable: str | None = None,
    full_turn: float | None = None,
    offset: float | None = None,
    off_axis: bool | tuple[int, int] = False,
) -> Wavefront:
    """The keywords are the options of `phaseloop depth`; `off_axis` may be the sideband's bins."""
    path, seconds = Path(path), [Path(file) if file else None for file in (phase, imaginary)]
    storage = Storage(seconds[0], seconds[1], variable, full_turn, offset)
    if off_axis and storage != Storage(variable=variable):
        raise InputError("A camera's picture takes no second file, --full-turn or --offset.")
    if off_axis:
        picture = read_camera_hologram(path, variable)
    else:
        field = read_field(path, storage)
        if np.size(wavelengths) == 1 and (field == field[..., :1]).all():
            field = field[..., :1]  # grey, saved as colour
    try:
        if off_axis:
            sideband = Sideband.find(picture) if off_axis is True else Sideband(*off_axis)
            field = sideband.field(picture).numpy()
        return Wavefront.of(field, pitch, wavelengths)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def read_camera_hologram(path: Path, variable: str | None) -> np.ndarray:
    """(rows, columns) intensity. A colour camera's channels all saw the one laser, so they add."""
    values = read_array(path, variable)
    if np.iscomplexobj(values) or not np.isfinite(values).all():
        raise InputError(f"{path} is complex or not finite, so it is no camera's picture.")
    return values.sum(2, dtype=np.float32)
