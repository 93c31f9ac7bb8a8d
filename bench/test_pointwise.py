"""Each Triton kernel beside its twin. On a CPU, the twin is what runs."""

import math

import pytest
import torch

from phaseloop import Encoder
from phaseloop.kernels.backend import runs_triton
from phaseloop.kernels.carry import carry
from phaseloop.kernels.layers import soft_layers
from phaseloop.kernels.planes import assign_planes
from phaseloop.kernels.resize import to_amplitude
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.trust import block_trust
from tests.support.emulation import use_triton


@pytest.fixture(params=["phaseloop", "plain PyTorch"])
def both(request, workload, monkeypatch):
    if request.param == "plain PyTorch":
        if not runs_triton(workload.device):
            pytest.skip("needs a GPU")
        use_triton(monkeypatch, False)
    timed = request.getfixturevalue("timed")
    return lambda row, work: timed(row, request.param, work)


def test_resize(both, workload):
    both(
        "Picture to amplitude",
        lambda: to_amplitude(workload.scene.picture, workload.rig.region, False),
    )


def test_planes(both, workload):
    diopters = 2 * torch.rand(workload.rig.region, device=workload.device)
    diopters[diopters < 0.3] = math.nan
    planes = torch.tensor(workload.rig.optics.planes_diopters, device=workload.device)
    both("Depth with holes to planes", lambda: assign_planes(diopters, planes, 0))


def test_layers(both, workload):
    rig = workload.rig
    both("Soft plane masks", lambda: soft_layers(workload.target.plane, rig.plane_count, rig.shape))


def test_schedule(both, workload):
    both("Step schedule", Schedule(1, 0, workload.device).advance)


def test_quantise(both, workload):
    encoder, rig = Encoder(workload.rig, workload.device), workload.rig
    phase, frame = (
        6 * torch.rand(len(rig.colours), *rig.shape, device=workload.device),
        encoder.empty_frame(),
    )
    both("Quantise and pack", lambda: encoder.encode_frame(phase, frame))


def test_carry(both, workload):
    values = torch.ones(2, len(workload.rig.colours), *workload.rig.shape, device=workload.device)
    carriers, flow = values[0].clone(), values[:, 0].permute(1, 2, 0) * 1.3
    both("Moving a warm start", lambda: carry(values, carriers, flow, carriers[0]))


def test_trust(both, workload):
    guide, last, flow = torch.rand(3, 2, *workload.rig.shape, device=workload.device)
    both("Trusting its blocks", lambda: block_trust(guide, last, flow.permute(1, 2, 0)))
