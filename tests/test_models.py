"""The models, and the training loop."""

from dataclasses import replace

import pytest
import torch
from torch import nn

from phaseloop import Calibration, DeviceError, propagate
from phaseloop.files.calibration import NetworkSize
from phaseloop.files.threads import read_ahead
from phaseloop.models.catalogue import MODELS, blueprint_of
from phaseloop.models.filters import filter_along
from phaseloop.models.maps import PerPlane
from phaseloop.models.model import Guess
from phaseloop.models.training import Plan, train
from phaseloop.models.unet import UNet
from tests.support.samples import CPU, make_rig

RIG = make_rig((45, 62), (33, 50))
SMALL = NetworkSize(width=4, levels=3, target_width=2, target_levels=2)


def build(name, device=CPU, **changes):
    blueprint = blueprint_of(Calibration("none", RIG, extend=True), "green", device)
    return MODELS[name](replace(blueprint, size=SMALL, **changes)).to(device)


def smooth_phase():
    return (
        torch.pi
        + nn.functional.interpolate(torch.randn(1, 1, 6, 8), RIG.shape, mode="bicubic")[0, 0]
    )


def test_the_default_u_nets_have_as_many_weights_as_the_published_ones():
    size = NetworkSize()
    with torch.device("meta"):
        networks = UNet(2, size.width, size.levels), UNet(2, size.target_width, size.target_levels)
    assert [sum(p.numel() for p in n.parameters()) for n in networks] == [65_455_714, 1_290_442]


@pytest.mark.parametrize("name", MODELS)
def test_every_model_starts_near_ideal_optics_and_all_of_it_learns(name):
    model, phase = build(name), smooth_phase().requires_grad_()
    ideal = propagate(
        torch.exp(1j * phase.detach()), RIG.pitch, RIG.wavelengths[0], RIG.distances[0][1:],
        RIG.apertures[0], region=RIG.region,
    )  # fmt: skip
    field, amplitude = model.field(phase, [1, 2]), model(phase, [1, 2])
    assert (amplitude - ideal.abs()).norm() < 0.1 * ideal.norm()
    for ours, true in zip(field, ideal, strict=True):  # each plane's shared phase is arbitrary
        assert (ours * true.conj()).sum().abs() > 0.99 * ours.norm() * true.norm()
    (gradient,) = torch.autograd.grad(amplitude.square().mean(), phase)
    assert gradient.abs().max() > 0
    model.photograph(torch.randint(256, RIG.shape, dtype=torch.uint8), [0, 2]).mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in model.parameters())


@pytest.mark.parametrize("name", ["physical", "asm"])
def test_a_models_gradient_is_its_finite_difference(name):
    model, phase, weights = build(name), smooth_phase(), torch.randn(2, *RIG.region)

    def value(phase):
        return (model(phase, [0, 2]).double() * weights).sum()

    (gradient,) = torch.autograd.grad(value(phase.requires_grad_()), phase)
    step = 0.01 * gradient / gradient.abs().max()
    with torch.no_grad():
        change = (value(phase + step) - value(phase - step)) / 2
    assert float(change) == pytest.approx(float((gradient * step).sum()), rel=0.01)


def test_a_large_panel_is_worked_in_pieces_with_the_same_result(monkeypatch):
    model, phase = build("physical", guess=Guess(crosstalk=0.6)), 6 * torch.rand(RIG.shape)
    whole = model(phase, [0, 2])
    monkeypatch.setattr("phaseloop.models.pieces.PIECE_PIXELS", 100)
    torch.testing.assert_close(model(phase, [0, 2]), whole, atol=1e-5, rtol=0)


def test_networks_run_in_mixed_precision():
    model, phase, types = build("cnnpropcnn"), smooth_phase(), []
    model.slm_network.register_forward_hook(lambda _, __, result: types.append(result.dtype))
    exact, model.mixed_precision = model(phase, [1]), True
    assert 0 < (model(phase, [1]) - exact).abs().mean() < 0.01
    assert types == [torch.float32, torch.bfloat16]


def test_models_propagate_on_the_fused_kernels(fast_kernels):
    phase = smooth_phase()

    def run(device, backend):
        leaf = phase.to(device).clone().requires_grad_()
        amplitude = build("asm", device, backend=backend)(leaf, [0, 2])
        return amplitude.detach().cpu(), torch.autograd.grad(amplitude.sum(), leaf)[0].cpu()

    with fast_kernels() as device:
        fused = run(device, "fused")
    torch.testing.assert_close(fused, run(CPU, "torch"), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("axis", [-1, -2])
def test_a_filters_gradients(axis):
    picture, taps = torch.randn(2, 4, 6).double(), torch.randn(5).double()
    assert torch.autograd.gradcheck(
        lambda *both: filter_along(*both, axis), (picture.requires_grad_(), taps.requires_grad_())
    )


def test_a_plane_that_was_not_trained_follows_the_others():
    offsets = PerPlane([0, 1, 3, 4], [0, 1, 3], 1.0)
    offsets.values.data = torch.tensor([1.0, 3, 9])
    assert offsets().tolist() == pytest.approx([1, 3, 7, 9], abs=1e-5)


class Line(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(1)
        self.layer = nn.Conv2d(2, 2, 2).to(memory_format=torch.channels_last)

    def forward(self, example):
        return (self.layer(example[0]) - example[1]).square().mean()


def trained(examples, validation, plan, rate=0.05, **options):
    line = Line()
    groups = [{"params": list(line.parameters()), "lr": rate}]
    return line, train(line, groups, examples, validation, plan, **options)


def test_an_interrupted_training_resumes_to_the_same_weights(tmp_path):
    examples = [(x, x.sum()) for x in torch.randn(12, 1, 2, 2, 2)]

    def interrupt(share, history):
        if share > 0.55:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trained(examples, examples, Plan(6), checkpoint=tmp_path / "c", progress=interrupt)
    shares = []
    resumed, history = trained(
        examples,
        examples,
        Plan(6),
        checkpoint=tmp_path / "c",
        progress=lambda s, _: shares.append(s),
    )
    whole, same_history = trained(examples, examples, Plan(6))
    assert shares[0] == 0.5 and history == same_history
    assert history.validation[-1] < history.validation[0] / 2
    assert torch.equal(resumed.layer.weight, whole.layer.weight)


def test_training_stops_early_and_keeps_the_weights_that_validated_best():
    zero = torch.zeros(1, 2, 2, 2)
    line, history = trained([(zero, 9.0)] * 5, [(zero, 1.0)], Plan(100, patience=3))
    assert 3 < len(history.training) < 30 and history.since_best() == 3
    assert line((zero, 1.0)).item() == pytest.approx(min(history.validation))
    with pytest.raises(DeviceError, match="diverged"):
        trained([(zero, torch.nan)], [(zero, 1.0)], Plan(2))


def test_examples_are_read_only_a_little_ahead():
    read = []

    class Endless:
        def __getitem__(self, index):
            read.append(index)
            return index

    stream = read_ahead(Endless().__getitem__, range(10**6), 8)
    assert [next(stream) for _ in range(5)] == [0, 1, 2, 3, 4] and len(read) < 20
