"""The holograms that depth is timed on, and the same work in plain PyTorch."""

import torch
from torch.nn.functional import avg_pool2d, pad

from phaseloop import MovingScene, synthesise
from phaseloop.benchmark.plain import bare_ffts

PITCH, WAVELENGTHS, RANGE = 6.4e-6, (640e-9, 532e-9, 473e-9), (0.5e-3, 10.7e-3)


def hologram(shape, planes, device):
    truth = MovingScene(shape, *RANGE, seed=2).frame()
    picture = torch.from_numpy(truth.picture).to(device)
    return synthesise(picture, truth.depth, PITCH, WAVELENGTHS, RANGE, planes)


def bare_transforms(hologram, planes):
    field = hologram.field
    return bare_ffts(field.shape[1:], len(field) * planes, field.device)


def plain_glvn(hologram, count):
    """Equations 1, 3 and 8 as one would write them, with separable windows."""
    field, device = hologram.field, hologram.field.device
    fy, fx = (
        torch.fft.fftfreq(n, PITCH, dtype=torch.double, device=device) for n in field[0].shape
    )
    inverse, at_once = 1 / fx.new_tensor(WAVELENGTHS)[:, None, None], 16 if field.is_cuda else 1
    axial = (2 * torch.pi * ((inverse**2 - fx**2 - fy[:, None] ** 2).sqrt() - inverse)).float()
    spectrum, scores = torch.fft.fft2(field), axial.new_empty(count, *field.shape[1:])
    distances = torch.linspace(*RANGE, count, device=device)[:, None, None, None]
    for z, score in zip(distances.split(at_once), scores.split(at_once), strict=True):
        amplitude = torch.fft.ifft2(spectrum * torch.exp(1j * z * axial)).abs().mean(1)
        mean = _window_mean(amplitude, 17)
        score.copy_((_window_mean(amplitude**2, 17) - mean**2) / mean)
    plane = scores.sub_(scores.mean(0)).abs_().argmax(0)
    candidates = torch.arange(count, device=device)[:, None, None]
    for some, votes in zip(candidates.split(at_once), scores.split(at_once), strict=True):
        votes.copy_(_window_mean((plane == some).float(), 21))
    return scores.argmax(0)


def plain_blocks(first, second, reach):
    first, (rows, columns) = first.float()[None], first.shape
    padded, span = pad(second.float()[None], (reach,) * 4, "replicate"), range(2 * reach + 1)
    shifted = (padded[:, y : y + rows, x : x + columns] for y in span for x in span)
    return torch.cat([avg_pool2d((one - first).abs(), 16) for one in shifted]).argmin(0)


def _window_mean(planes, size):
    padded = pad(planes, (size // 2,) * 4, "replicate")
    return avg_pool2d(avg_pool2d(padded, (size, 1), 1), (1, size), 1)
