"""Band-limited angular-spectrum propagation to many planes and wavelengths."""

import math
from itertools import cycle

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend
from phaseloop.kernels.hop import LightPath, Size
from phaseloop.kernels.linear import linear
from phaseloop.kernels.stages import kept_propagation
from phaseloop.optics.padding import accurate_hop


def propagate(
    field: Tensor | np.ndarray,
    pitch: float,
    wavelength: ArrayLike,
    distance: ArrayLike,
    aperture: ArrayLike | None = None,
    *,
    region: Size | None = None,
    backend: Backend = "auto",
) -> Tensor:
    """Multiplies the field's spectrum by exp(2 pi i z sqrt(1 / wavelength^2 - f^2)).

    Args:
        field: (..., rows, columns); with several wavelengths, (..., wavelengths, rows, columns),
            where that axis may be 1, or a single (rows, columns) field serves them all.
            It is dark outside. Gradients flow to it.
        pitch: of the pixels, in metres.
        wavelength: in metres: one, or a list.
        distance: in metres: one, a list of planes, or one such list for each wavelength.
        aperture: the iris's radius over the Nyquist frequency: one, or one for each wavelength.
        region: (rows, columns) of the centred part to return; by default all.
        backend: "fused" or "torch" insists on the CUDA kernels or on plain PyTorch.

    Returns:
        (..., [wavelengths,] [planes,] rows, columns). Each optional axis is there if a list was
        given for it. The type is complex128 for 64-bit input and complex64 otherwise.
    """
    field = torch.as_tensor(field)
    field = field.to(
        torch.cdouble if field.dtype in (torch.double, torch.cdouble) else torch.cfloat
    )
    if field.ndim < 2 or not field.numel():
        raise InputError(
            f"The field must have rows and columns; its shape is {tuple(field.shape)}."
        )
    shape = field.shape[-2], field.shape[-1]
    region = shape if region is None else (region[0], region[1])
    paths = _paths(shape, region, pitch, wavelength, distance, aperture)
    listed = np.ndim(wavelength) > 0
    if not listed or field.ndim == 2:
        field = field.unsqueeze(-3)
    if field.shape[-3] not in (1, len(paths)):
        raise InputError(f"There are {field.shape[-3]} fields for {len(paths)} wavelengths.")

    optics = [kept_propagation(accurate_hop(p), field.device, field.dtype, backend) for p in paths]
    batch = field.expand(*field.shape[:-3], len(paths), *shape).reshape(-1, *shape)
    planes = [linear(one, o.forward, o.adjoint) for one, o in zip(batch, cycle(optics))]
    result = planes[0] if len(planes) == 1 else torch.stack(planes)
    axes = [len(paths)] * listed + [len(paths[0].distances)] * (np.ndim(distance) > 0)
    return result.view(*field.shape[:-3], *axes, *region)


def _paths(
    shape: Size,
    region: Size,
    pitch: float,
    wavelength: ArrayLike,
    distance: ArrayLike,
    aperture: ArrayLike | None,
) -> list[LightPath]:
    wavelengths = np.atleast_1d(np.asarray(wavelength, float))
    distances = np.atleast_2d(np.asarray(distance, float))
    apertures = np.atleast_1d(np.asarray(math.inf if aperture is None else aperture, float))
    count = len(wavelengths)
    if not (0 < pitch < 1 and wavelengths.ndim == 1 and count and np.all(wavelengths > 0)):
        raise InputError(
            f"Pitch {pitch} and wavelength {wavelength!r} must be positive, in metres."
        )
    if wavelengths.max() > 100 * pitch:
        raise InputError(f"Wavelength {wavelength!r} is over 100 pitches; give both in metres.")
    if distances.ndim > 2 or len(distances) not in (1, count) or not distances.size:
        raise InputError("Give one distance, a list of them, or one list for each wavelength.")
    if not np.isfinite(distances).all():
        raise InputError(f"Distances must be finite, not {distance!r}.")
    if apertures.shape not in ((1,), (count,)) or not np.all(apertures > 0):
        raise InputError(f"Give one positive aperture, or one for each wavelength: {aperture!r}.")
    if not (0 < region[0] <= shape[0] and 0 < region[1] <= shape[1]):
        raise InputError(f"The region {region} must lie within the field {shape}.")
    return [
        LightPath.in_pixels(
            shape, region, float(pitch), float(wavelengths[i]),
            distances[i % len(distances)].tolist(), float(apertures[i % len(apertures)]),
        )
        for i in range(count)
    ]  # fmt: skip
