"""What phaseloop is timed beside: the same work in careful plain PyTorch, and in odak."""

import math

import pytest
import torch

from phaseloop.kernels.graph import capture


def transfers(rig, grid, device):
    fy, fx = (torch.fft.fftfreq(n, rig.pitch, dtype=torch.float64, device=device) for n in grid)
    f2, wavelength = fy[:, None] ** 2 + fx**2, rig.wavelengths[0]
    passed = f2 <= ((rig.apertures[0] or 2) / (2 * rig.pitch)) ** 2
    axial = 2 * math.pi * ((wavelength**-2 - f2).sqrt() - 1 / wavelength)
    return torch.stack([(torch.exp(1j * axial * z) * passed).cfloat() for z in rig.distances[0]])


def batches(stack):
    """All planes at once suits a GPU; one at a time suits a CPU's cache."""
    return stack.split(len(stack) if stack.is_cuda else 1)


def plain_propagation(rig, hop, field):
    """On the same grid as ours, with stored transfer functions."""
    stack, (rows, columns) = transfers(rig, hop.grid, field.device), rig.shape

    def work():
        spectrum = torch.fft.fft2(field, hop.grid)
        return torch.cat(
            [torch.fft.ifft2(spectrum * h)[:, :rows, :columns] for h in batches(stack)]
        )

    return work


def plain_iteration(rig, hop, target):
    """On the same tight grid, with a hand-written adjoint; a CUDA graph on a GPU."""
    device, (rows, columns), window = target.plane.device, rig.shape, (..., *hop.window)
    stack = transfers(rig, hop.grid, device)
    masks = torch.stack([target.plane == p for p in range(rig.plane_count)]).float()
    phase, velocity = torch.rand(2, *rig.shape, device=device)
    padded = torch.zeros_like(batches(stack)[0])

    def work():
        field = torch.complex(phase.cos(), phase.sin())
        spectrum, total = torch.fft.fft2(field, hop.grid), 0
        for h, mask in zip(batches(stack), batches(masks), strict=True):
            shown = torch.fft.ifft2(spectrum * h)[window]
            inverse = (shown.real.square() + shown.imag.square() + 1e-18).rsqrt()
            padded[window] = shown * (mask * (1 - target.amplitude * inverse))
            total = total + (torch.fft.fft2(padded) * h.conj()).sum(0)
        gradient = (torch.fft.ifft2(total)[:rows, :columns] * field.conj()).imag
        phase.sub_(gradient + 0.9 * velocity.mul_(0.9).add_(gradient), alpha=0.3)

    work()
    return capture(device, work) if device.type == "cuda" else work


def odak_propagation(rig, device):
    """A function from a field to its planes. odak pads to twice the size."""
    wave = pytest.importorskip("odak.learn.wave")
    propagator = wave.propagator(
        resolution=list(rig.shape), wavelengths=rig.wavelengths, pixel_pitch=rig.pitch,
        distances=torch.tensor(rig.distances[0]), propagator_type="forward", device=device,
    )  # fmt: skip
    return lambda field: [propagator(field, 0, plane) for plane in range(rig.plane_count)]


def odak_iteration(rig, hop, target):
    """Its propagator under autograd, with Adam."""
    planes = odak_propagation(rig, target.plane.device)
    phase = torch.rand(rig.shape, device=target.plane.device, requires_grad=True)
    optimiser = torch.optim.Adam([phase], 0.02)

    def work():
        optimiser.zero_grad()
        fields = enumerate(planes(torch.exp(1j * phase)))
        shown = sum(field.squeeze()[hop.window].abs() * (target.plane == p) for p, field in fields)
        (shown - target.amplitude).square().mean().backward()
        optimiser.step()

    return work
