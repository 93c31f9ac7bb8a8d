"""The same work in odak, if it is installed. It pads to twice the size."""

import pytest
import torch

from phaseloop.benchmark.operations import iteration_hop


def odak_propagation(workload):
    """A function from a field to its planes."""
    wave, rig = pytest.importorskip("odak.learn.wave"), workload.one_laser
    propagator = wave.propagator(
        resolution=list(rig.shape), wavelengths=rig.wavelengths, pixel_pitch=rig.pitch,
        distances=torch.tensor(rig.distances[0]), propagator_type="forward", device=workload.device,
    )  # fmt: skip
    return lambda field: [propagator(field, 0, plane) for plane in range(rig.plane_count)]


def odak_iteration(workload):
    """Its propagator under autograd, with Adam."""
    planes, target = odak_propagation(workload), workload.target
    phase = torch.rand(workload.rig.shape, device=workload.device, requires_grad=True)
    optimiser, window = torch.optim.Adam([phase], 0.02), iteration_hop(workload).window

    def work():
        optimiser.zero_grad()
        fields = enumerate(planes(torch.exp(1j * phase)))
        shown = sum(field.squeeze()[window].abs() * (target.plane == p) for p, field in fields)
        (shown - target.amplitude).square().mean().backward()
        optimiser.step()

    return work
