"""Depth and motion, on a 1024x1024 colour hologram with 256 planes, and on 1080p pictures."""

import pytest
import torch
from torch.nn.functional import avg_pool2d, pad

from phaseloop import MovingScene, motion, recover, synthesise
from phaseloop.kernels.blocks import match_blocks

PITCH, WAVELENGTHS, RANGE = 6.4e-6, (640e-9, 532e-9, 473e-9), (0.5e-3, 10.7e-3)


@pytest.fixture(scope="module")
def case(request, workload):
    side, planes = (64, 16) if request.config.option.rig == "small" else (1024, 256)
    truth = MovingScene((side, side), *RANGE, seed=2).frame()
    picture = torch.from_numpy(truth.picture).to(workload.device)
    return synthesise(picture, truth.depth, PITCH, WAVELENGTHS, RANGE, planes), planes


def window_mean(planes, size):
    padded = pad(planes, (size // 2,) * 4, "replicate")
    return avg_pool2d(avg_pool2d(padded, (size, 1), 1), (1, size), 1)


def plain_glvn(field, count, at_once):
    """Equations 1, 3 and 8 as one would write them, with separable windows."""
    f = torch.fft.fftfreq(field.shape[1], PITCH, dtype=torch.float64, device=field.device)
    inverse = 1 / f.new_tensor(WAVELENGTHS)[:, None, None]
    axial = (2 * torch.pi * ((inverse**2 - f**2 - f[:, None] ** 2).sqrt() - inverse)).float()
    spectrum, scores = torch.fft.fft2(field), axial.new_empty(count, *field.shape[1:])
    distances = torch.linspace(*RANGE, count, device=field.device)[:, None, None, None]
    for z, score in zip(distances.split(at_once), scores.split(at_once), strict=True):
        amplitude = torch.fft.ifft2(spectrum * torch.exp(1j * z * axial)).abs().mean(1)
        mean = window_mean(amplitude, 17)
        score.copy_((window_mean(amplitude**2, 17) - mean**2) / mean)
    plane = scores.sub_(scores.mean(0)).abs_().argmax(0)
    candidates = torch.arange(count, device=field.device)[:, None, None]
    for some, votes in zip(candidates.split(at_once), scores.split(at_once), strict=True):
        votes.copy_(window_mean((plane == some).float(), 21))
    return scores.argmax(0)


def plain_blocks(first, second, reach):
    first, (rows, columns) = first.float()[None], first.shape
    padded, span = pad(second.float()[None], (reach,) * 4, "replicate"), range(2 * reach + 1)
    shifted = (padded[:, y : y + rows, x : x + columns] for y in span for x in span)
    return torch.cat([avg_pool2d((one - first).abs(), 16) for one in shifted]).argmin(0)


@pytest.mark.parametrize("method", ["glvn", "semi-global", "patchnet", "hseg"])
def test_depth(timed, case, method):
    hologram, planes = case
    timed(f"Depth by {method}", "phaseloop", lambda: recover(hologram, RANGE, planes, method), True)


def test_plain_glvn(timed, case):
    hologram, planes = case
    at_once = 16 if hologram.field.is_cuda else 1
    timed(
        "Depth by glvn", "plain PyTorch", lambda: plain_glvn(hologram.field, planes, at_once), True
    )


def test_bare_transforms(timed, case):
    hologram, planes = case

    def transforms():
        for _ in range(planes):
            for colour in hologram.field:
                torch.fft.ifft2(colour, norm="forward")

    timed("Its bare FFTs", "plain PyTorch", transforms, True)


def test_picture_and_motion(timed, case):
    hologram, planes = case
    found = recover(hologram, RANGE, planes, "glvn")
    assert found.confidence.mean() > 0
    timed("Motion between two recovered scenes", "phaseloop", lambda: motion(found, found), True)


@pytest.mark.parametrize("contender", ["phaseloop", "plain PyTorch"])
def test_blocks(timed, workload, contender):
    first = workload.scene.picture[..., 1].contiguous()
    match, second = match_blocks if contender == "phaseloop" else plain_blocks, first.roll(3, 1)
    long = contender != "phaseloop" or not first.is_cuda
    timed("Block matching, +-16 pixels", contender, lambda: match(first, second, 16), long)
