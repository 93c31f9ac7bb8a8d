"""What phaseloop is timed beside: the same work in careful plain PyTorch, and its floors."""

import math

import torch
from torch import Tensor

from phaseloop.kernels.hop import Hop
from phaseloop.kernels.streams import Graph, Work
from phaseloop.optics.targets import Target


def plain_propagation(hop: Hop, field: Tensor) -> Work:
    """On the same grid, with stored transfer functions."""
    transfers, (rows, columns) = _batches(_transfers(hop, field.device)), hop.shape

    def work() -> Tensor:
        spectrum = torch.fft.fft2(field, hop.grid)
        return torch.cat([torch.fft.ifft2(spectrum * h)[:, :rows, :columns] for h in transfers])

    return work


def plain_iteration(hop: Hop, target: Target) -> Work:
    """On the same tight grid, with a hand-written adjoint; a CUDA graph on a GPU."""
    device, (rows, columns), window = target.plane.device, hop.shape, (..., *hop.window)
    transfers = _batches(_transfers(hop, device))
    masks = _batches(torch.stack([target.plane == p for p in range(len(hop.distances))]).float())
    phase, velocity = torch.rand(2, *hop.shape, device=device)
    padded = torch.zeros_like(transfers[0])

    def work() -> None:
        field = torch.complex(phase.cos(), phase.sin())
        spectrum, parts = torch.fft.fft2(field, hop.grid), None
        for h, mask in zip(transfers, masks, strict=True):
            shown = torch.fft.ifft2(spectrum * h)[window]
            inverse = (shown.real.square() + shown.imag.square() + 1e-18).rsqrt()
            padded[window] = shown * (mask * (1 - target.amplitude * inverse))
            part = (torch.fft.fft2(padded) * h.conj()).sum(0)
            parts = part if parts is None else parts.add_(part)
        gradient = (torch.fft.ifft2(parts)[:rows, :columns] * field.conj()).imag
        phase.sub_(gradient + 0.9 * velocity.mul_(0.9).add_(gradient), alpha=0.3)

    work()
    return Graph(device, work) if device.type == "cuda" else work


def bare_ffts(grid: tuple[int, int], count: int, device: torch.device) -> Work:
    field = torch.randn(grid, dtype=torch.cfloat, device=device)

    def work() -> None:
        for _ in range(count):
            torch.fft.fft2(field)

    return work


def iteration_bytes(hop: Hop) -> int:
    """What the fused kernels read and write, if no cache helps. Every half image is written twice
    and read twice; the phase and its velocity once each; and the target is read."""
    lines = hop.shape[0] + len(hop.distances) * hop.region[0]
    return 4 * 8 * lines * hop.band + 16 * math.prod(hop.shape) + 4 * math.prod(hop.region)


def bare_copy(size: int, device: torch.device) -> Work:
    """Reads and writes that many bytes in all."""
    source, destination = torch.zeros(2, size // 8, device=device)
    return lambda: destination.copy_(source)


def _transfers(hop: Hop, device: torch.device) -> Tensor:
    fy, fx = (torch.fft.fftfreq(n, dtype=torch.float64, device=device) for n in hop.grid)
    f2 = fy[:, None] ** 2 + fx**2
    axial = 2 * math.pi * (hop.wavelength**-2 - f2).clamp(min=0).sqrt()
    passed = f2 <= hop.cutoff**2
    return torch.stack([(torch.exp(1j * axial * z) * passed).cfloat() for z in hop.distances])


def _batches(stack: Tensor) -> tuple[Tensor, ...]:
    """All planes at once suits a GPU; one at a time suits a CPU's cache."""
    return stack.split(len(stack) if stack.is_cuda else 1)
