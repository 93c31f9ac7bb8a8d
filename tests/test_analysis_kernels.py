"""The kernels of depth and motion against their definitions, and then against their twins."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from phaseloop import DepthMethod, MovingScene, Wavefront, recover, synthesise
from phaseloop.analysis.volume import Volume
from phaseloop.kernels.blocks import block_differences, match_blocks
from phaseloop.kernels.extremes import Extremes
from phaseloop.kernels.follow import followed
from phaseloop.kernels.measures import MEASURES, focus_measure
from phaseloop.kernels.roughness import roughness
from phaseloop.kernels.semi_global import HIGHEST, cheapest_planes
from phaseloop.kernels.votes import vote
from tests.support.reference import error, periodic
from tests.support.samples import CPU, noise

RGB = 640e-9, 532e-9, 473e-9


def windows(picture, size):
    padded = np.pad(picture, size // 2, "edge")
    return sliding_window_view(padded, (size, size)).reshape(*picture.shape, -1)


def defined_measure(picture, name, size):
    if name in ("glvn", "glva"):
        around = windows(picture, size)
        return around.var(2, ddof=1) / (around.mean(2) if name == "glvn" else 1)
    steps = abs(windows(picture, 3) - picture[..., None])
    detail = {
        "cont": steps.sum(2),
        "grat": steps[..., [5, 7]].max(2),
        "teng": sum(ndimage.sobel(picture, axis, mode="nearest") ** 2 for axis in (0, 1)),
        "lape": ndimage.laplace(picture, mode="nearest") ** 2,
    }[name]
    return windows(detail, size).mean(2)


@pytest.mark.parametrize(
    ("name", "shape", "size"),
    [*((name, (19, 23), 5) for name in MEASURES), ("glvn", (130, 250), 17), ("cont", (9, 8), 39)],
)
def test_focus_measures(fast_kernels, name, shape, size):
    planes = torch.rand(2, *shape)
    want = [defined_measure(plane, name, size) for plane in planes.double().numpy()]
    assert error(focus_measure(planes, name, size), want) < 2e-6
    with fast_kernels() as device:
        assert error(focus_measure(planes.to(device), name, size), want) < 1e-5


def test_darkness_has_no_variance(fast_kernels):
    with fast_kernels() as device:
        assert not focus_measure(torch.zeros(1, 9, 9, device=device), "glvn", 3).any()
    assert not focus_measure(torch.zeros(1, 9, 9), "glvn", 3).any()


@pytest.mark.parametrize("colours", [1, 3])
def test_roughness(fast_kernels, colours):
    fields = torch.randn(colours, 2, 11, 131, dtype=torch.cfloat)
    with fast_kernels() as device:
        got = roughness(fields.to(device), 0.3)
    assert error(got, roughness(fields, 0.3)) < 1e-5
    assert roughness(fields[:1].expand(3, -1, -1, -1), 0).max() < 1e-5  # grey texture is not rough


def test_extremes(fast_kernels):
    scores = torch.randint(40, (16, 23, 29)).float()

    def run(device):
        extremes = Extremes((23, 29), device)
        for slab in scores.to(device).split([1, 9, 6]):
            extremes.add(slab)
        return torch.stack([extremes.highest(), extremes.farthest_from_mean()]).cpu()

    highest, farthest = twin = run(CPU)
    deviation = (scores - scores.mean(0)).abs()
    assert torch.equal(highest.long(), scores.argmax(0))
    assert torch.equal(deviation.gather(0, farthest.long()[None])[0], deviation.amax(0))
    with fast_kernels() as device:
        assert torch.equal(run(device), twin)


@pytest.mark.parametrize("median", [False, True])
@pytest.mark.parametrize(("shape", "count", "size"), [((131, 5), 7, 3), ((7, 9), 200, 5)])
def test_votes(fast_kernels, median, shape, count, size):
    plane = (count - 1 - torch.randint(6, shape)).short()
    around = windows(plane.numpy(), size)
    votes = (around[..., None] == np.arange(count)).sum(2) + 0.5 * np.eye(count)[plane]
    want = np.median(around, 2) if median else votes.argmax(2)
    assert np.array_equal(vote(plane, count, size, median), want)
    with fast_kernels() as device:
        assert np.array_equal(vote(plane.to(device), count, size, median).cpu(), want)


@pytest.mark.parametrize(("count", "highest"), [(5, 60), (32, HIGHEST)])
def test_paths(fast_kernels, count, highest):
    costs, step, jump = torch.randint(highest, (6, 7, count)).short(), highest // 9, highest // 2
    apart = abs(np.arange(count) - np.arange(count)[:, None])
    prices, total = np.array([0, step, jump])[apart.clip(max=2)], np.zeros(costs.shape)
    for turns in range(4):
        path = np.zeros(np.rot90(total, turns).shape[1:])
        for line, sums in zip(*(np.rot90(a, turns) for a in (costs, total)), strict=True):
            sums += (path := line + (path[:, None] + prices).min(2))
    assert np.array_equal(cheapest_planes(costs, step, jump), total.argmin(2))
    with fast_kernels() as device:
        assert np.array_equal(cheapest_planes(costs.to(device), step, jump).cpu(), total.argmin(2))


@pytest.mark.parametrize(("shape", "reach"), [((37, 50), 16), ((16, 9), 1), ((20, 20), 27)])
def test_block_differences(fast_kernels, shape, reach):
    first, second = (torch.from_numpy(noise(*shape, seed=seed)) for seed in (0, 1))
    twin = block_differences(first, second, reach)
    a, b = (np.pad(picture.int(), 48, "edge") for picture in (first, second))
    for row, down, right in itertools.product(range(len(twin)), (-reach, 0, 1), (-1, reach)):
        y = 48 + 16 * row
        want = abs(a[y:, 48:][:16, :16] - b[y + down :, 48 + right :][:16, :16]).sum()
        assert twin[row, 0, reach + down, reach + right] == want
    with fast_kernels() as device:
        got = block_differences(first.to(device), second.to(device), reach)
    assert torch.equal(got.cpu(), twin)


def test_the_largest_difference_does_not_overflow():
    black = torch.zeros(16, 16, dtype=torch.uint8)
    assert (block_differences(black, black + 255, 1) == 255 * 256).all()


@pytest.mark.parametrize("threads", [1, 3, 16])
def test_a_flow_is_followed_however_its_rows_are_shared_out(monkeypatch, threads):
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    picture = torch.rand(2, 7, 9)
    moved = followed(picture, torch.tensor([2.0, 1]).expand(7, 9, 2), "bicubic")
    assert moved.shape == picture.shape and error(moved[:, :-1, :-2], picture[:, 1:, 2:]) < 1e-5


@pytest.mark.parametrize("move", [(3, -7), (-2.3, 0.4), (16, -16), (0, 0)])
def test_blocks_find_moves_finer_than_a_pixel(move):
    picture = ndimage.gaussian_filter(noise(112, 112) * 4.0, 1.5) - 384
    first, second = (
        torch.from_numpy(ndimage.shift(picture, shift[::-1], mode="wrap").clip(0, 255)).byte()
        for shift in ((0, 0), move)
    )
    errors = match_blocks(first, second, 16)[2:-2, 2:-2] - torch.tensor(move)
    assert errors.abs().mean() < 0.1
    assert not match_blocks(0 * first, 0 * second, 16).any()  # all tie, so nothing moves


@pytest.mark.parametrize(("shape", "pitch"), [((32, 48), 6.4e-6), ((48, 32), 0.35e-6)])
def test_the_volume_is_equation_1_and_peels(fast_kernels, shape, pitch):
    field = torch.randn(*shape, 3, dtype=torch.cfloat)
    distances, peeled = np.linspace(300, -100, 19) * pitch, torch.randint(-1, 19, shape)

    def run(device):
        volume = Volume(Wavefront.of(field.to(device), pitch, RGB), distances)
        assert volume.is_fused == (device is not CPU)
        walks = volume.amplitudes(), volume.fields(peeled.to(device))
        return [torch.cat([slab.abs().cpu() for _, slab in walk], -3) for walk in walks]

    twin = run(CPU)
    want = sum(abs(periodic(field[..., c], pitch, RGB[c], distances)) for c in range(3))
    assert error(twin[0] * field.abs().square().mean((0, 1)).sqrt().sum(), want) < 1e-5
    assert twin[1][:, -1].square().mean() < 0.6 * twin[1][:, 0].square().mean()
    with fast_kernels() as device:
        got = run(torch.device(device))
    assert error(got[0], twin[0]) < 1e-4 and error(got[1], twin[1]) < 1e-4


@pytest.mark.parametrize("method", [DepthMethod("glvn", 9, "voting", 3), DepthMethod()])
def test_whole_methods_agree_with_their_twins(fast_kernels, method):
    truth = MovingScene((32, 32), 0, 1e-3, seed=5).frame()
    hologram = synthesise(truth.picture, truth.depth, 6.4e-6, RGB, (0, 1e-3), 6)
    hologram = replace(hologram, region=(9, 12))  # the interpreter is slow
    want = recover(hologram, (0, 1e-3), 6, method, device="cpu").depth
    with fast_kernels() as device:
        got = recover(hologram, (0, 1e-3), 6, method, device=device, backend="fused").depth
    assert (got.cpu() == want).float().mean() > 0.98
