"""What a pattern shows: the simulated light at each of the rig's planes."""

from dataclasses import replace

import torch
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.kernels.backend import Backend
from phaseloop.kernels.fields import phasor, power
from phaseloop.kernels.hop import LightPath
from phaseloop.kernels.stages import kept_propagation, propagation
from phaseloop.optics.encoding import Encoder
from phaseloop.optics.padding import accurate_hop, solver_hop
from phaseloop.rig import Rig


def paths(rig: Rig) -> list[LightPath]:
    """From the SLM to the planes, for each wavelength."""
    colours = zip(rig.wavelengths, rig.distances, rig.apertures, strict=True)
    return [LightPath.in_pixels(rig.shape, rig.region, rig.pitch, *colour) for colour in colours]


def reconstruct(
    levels: Tensor, rig: Rig, *, backend: Backend = "auto", encoder: Encoder | None = None
) -> Tensor:
    """(wavelengths, rows, columns) uint8 grey levels -> (wavelengths, planes, region rows, region
    columns) amplitudes, where the illumination is 1. It runs on the device that holds `levels`."""
    levels, expected = torch.as_tensor(levels), (len(rig.wavelengths), *rig.shape)
    if levels.shape != expected or levels.dtype != torch.uint8:
        raise InputError(
            f"This rig's patterns are uint8 {expected}, not {levels.dtype} {tuple(levels.shape)}."
        )
    phases = (encoder or Encoder(rig, levels.device)).decode(levels)
    stack = phases.new_zeros(len(phases), rig.plane_count, *rig.region)
    for planes, phase, path in zip(stack, phases, paths(rig), strict=True):
        optics = propagation(accurate_hop(path), phase.device, torch.cfloat, backend)
        optics.add_amplitudes(phasor(phase), planes)
    return stack


def all_in_focus(stack: Tensor, plane: Tensor) -> Tensor:
    """Each pixel of a stack at its own plane: (wavelengths, rows, columns)."""
    return stack.gather(1, plane.long().expand(len(stack), 1, -1, -1))[:, 0]


def glance(phases: Tensor, rig: Rig, plane: int) -> Tensor:
    """One plane's amplitudes on the solver's tight grid: quick, and good enough for the eye."""
    views = []
    for phase, path in zip(phases, paths(rig), strict=True):
        hop = replace(solver_hop(path), distances=(path.distances[plane],))
        optics = kept_propagation(hop, phase.device, torch.cfloat, "auto")
        views.append(power(optics.forward(phasor(phase))[0]).sqrt_())
    return torch.stack(views)
