"""The Triton kernels against their twins: on the GPU if there is one, and otherwise interpreted."""

import math

import pytest
import torch

from phaseloop.kernels.carry import carry
from phaseloop.kernels.layers import LAYER_UNIT, soft_layers
from phaseloop.kernels.planes import assign_planes
from phaseloop.kernels.quantise import quantise
from phaseloop.kernels.resize import to_amplitude
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.trust import block_trust
from tests.support.samples import CPU


@pytest.mark.parametrize(
    ("columns", "size"), [(300, (5, 300)), (90, (2, 41)), (30, (8, 260)), (2, (3, 1)), (1, (1, 4))]
)
@pytest.mark.parametrize(("dtype", "linear"), [(torch.uint8, False), (torch.float32, True)])
def test_resize(fast_kernels, columns, size, dtype, linear):
    whole = torch.randint(256, (15, 303, 4)).to(dtype)
    if linear:
        whole = whole / 200 - 0.1
        whole[4, 7] = math.nan
    want = to_amplitude(whole[1:6, 2 : 2 + columns, :2], size, linear)
    with fast_kernels() as device:
        got = to_amplitude(whole.to(device)[1:6, 2 : 2 + columns, :2], size, linear)
    torch.testing.assert_close(got.cpu() ** 2, want**2, atol=1e-4, rtol=0)


@pytest.mark.parametrize("holes", [0, 0.3, 0.98, 1])
def test_planes(fast_kernels, holes):
    diopters, planes = 3 * torch.rand(19, 21) - 0.5, torch.tensor([1.0, 0.0, 2.1, 0.4])
    diopters[torch.rand(19, 21) < holes] = math.nan
    want = assign_planes(diopters, planes, 2)
    with fast_kernels() as device:
        assert torch.equal(assign_planes(diopters.to(device), planes.to(device), 2).cpu(), want)


def test_layers(fast_kernels):
    plane = (
        torch.randint(3, (9, 20), dtype=torch.uint8).repeat_interleave(5, 0).repeat_interleave(5, 1)
    )
    want = soft_layers(plane, 3, (61, 113))
    assert (want.sum(0) - LAYER_UNIT).abs().max() <= 1
    with fast_kernels() as device:
        assert torch.equal(soft_layers(plane.to(device), 3, (61, 113)).cpu(), want)


@pytest.mark.parametrize(
    ("colours", "flips", "sources", "flat"),
    [(3, (False, False), (0, 1, 2), True), (3, (True, False), (2, 0, 1), False),
     (1, (False, True), (0, 0, 0), False)],
)  # fmt: skip
def test_quantise(fast_kernels, colours, flips, sources, flat):
    # At the middles of slices, so that rounding cannot tip a value into the next.
    phase = (torch.randint(-9000, 9000, (colours, 5, 531)) + 0.5) * (2 * math.pi / 4096)
    offsets = None if flat else torch.randint(-256, 256, phase.shape) / 256
    tables = torch.randint(256, (colours, 4096), dtype=torch.uint8)

    def run(device):
        frame = torch.zeros(5, 531, 4, dtype=torch.uint8, device=device)
        moved = None if flat else offsets.to(device)
        quantise(phase.to(device), tables.to(device), moved, flips, sources, frame)
        return frame.cpu()

    want = run(CPU)
    with fast_kernels() as device:
        assert torch.equal(run(device), want)


def test_schedule(fast_kernels):
    def run(device):
        schedule, states = Schedule(0.8, 5, device), []
        for loss in [9, 8, 8.5, *torch.linspace(7, 1, 70).tolist()]:
            schedule.loss += loss / len(schedule.loss)
            schedule.advance()
            states.append(schedule.state.cpu().clone())
        return torch.stack(states)

    want = run(CPU)
    torch.testing.assert_close(want[:4, 0], torch.tensor([0.8, 0.8, 0.56, 0.56]))
    torch.testing.assert_close(want[[0, 1, 2, 3, -1], 1], torch.tensor([0.25, 0.4, 0, 0.25, 0.95]))
    assert want[:4, 2].tolist() == [5, 5, 0, 0]
    with fast_kernels() as device:
        torch.testing.assert_close(run(device), want)


@pytest.mark.parametrize("shape", [(11, 131), (2, 2)])
def test_carry(fast_kernels, shape):
    values, carriers = torch.randn(2, 3, *shape), torch.randn(3, *shape).sign()
    flow, trust = 4 * torch.randn(*shape, 2), torch.rand(shape)

    def run(device, dtype=torch.float32):
        given = [part.to(device, dtype, copy=True) for part in (values, carriers, flow, trust)]
        carry(*given)
        return given[0].cpu().double()

    want, twin = run(CPU, torch.float64), run(CPU)
    with fast_kernels() as device:
        assert (run(device) - want).abs().max() < 4 * (twin - want).abs().max()


def test_trust_follows_the_flow_and_falls_with_new_detail_or_planes(fast_kernels):
    last, flow = torch.randn(2, 35, 75), torch.tensor([2.0, 0]) + 0.02 * torch.randn(35, 75, 2)
    guide = last.roll(-2, 2)
    guide[0, :, 16:32] += 1.4 * torch.randn(35, 16)
    guide[1, :, 32:40] += 1
    want = block_trust(guide, last, flow)
    assert (want[:, [0, 3]] == 1).all() and (want[:, 2] == 0.5).all()
    assert 0.4 < want[:, 1].mean() < 0.9
    with fast_kernels() as device:
        got = block_trust(*(part.to(device) for part in (guide, last, flow)))
    torch.testing.assert_close(got.cpu(), want, atol=1e-4, rtol=0)
