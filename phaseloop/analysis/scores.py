"""The errors that Madali et al. report. Pixels whose truth is NaN or infinite are left out."""

import numpy as np
import torch
from torch import Tensor

from phaseloop.errors import InputError

Values = Tensor | np.ndarray


def depth_errors(depth: Values, truth: Values, spacing: float) -> dict[str, float]:
    """The mean absolute error (Eq. 13), and the share of pixels within one plane."""
    error = _known(depth, truth).abs()
    return {
        "mae_m": float(error.mean()),
        "mae_planes": float(error.mean() / spacing),
        "within_one_plane": float((error <= 1.001 * spacing).double().mean()),
    }


def motion_errors(flow: Values, truth: Values, spacing: float) -> dict[str, float]:
    """The average endpoint error across the picture (Eq. 14), and along the axis (Eq. 15)."""
    error = _known(flow, truth)
    axial = float(error[:, 2].abs().mean())
    lateral = float(error[:, :2].norm(dim=1).mean())
    return {"aee_px": lateral, "axial_m": axial, "axial_planes": axial / spacing}


def _known(found: Values, truth: Values) -> Tensor:
    found, truth = (torch.as_tensor(values).cpu().double() for values in (found, truth))
    if found.shape != truth.shape:
        raise InputError(f"The truth is {tuple(truth.shape)}, not {tuple(found.shape)}.")
    known = torch.atleast_3d(truth).isfinite().all(2)
    if not known.any():
        raise InputError("The truth has no finite values.")
    return (found - truth)[known]
