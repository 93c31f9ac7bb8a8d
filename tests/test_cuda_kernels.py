"""The fused kernels against their twins: on the GPU if there is one, and otherwise emulated."""

import pytest
import torch

from phaseloop import propagate
from phaseloop.kernels.fft_sizes import LONGEST, SMALLEST_SHARED_BYTES, fast_length, radices
from phaseloop.kernels.fused import FusedPropagation
from phaseloop.kernels.fused_descent import FusedDescent, FusedFocus
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.layers import soft_layers
from phaseloop.kernels.plain import PlainPropagation
from phaseloop.kernels.plain_descent import PlainDescent, PlainFocus
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.transfer import frequencies, rim_weight
from phaseloop.optics.padding import solver_hop
from phaseloop.optics.reconstruct import paths
from phaseloop.optics.targets import Target
from phaseloop.rig import load_rig
from phaseloop.solvers.modelled import ModelSolver
from tests.support.reference import error
from tests.support.samples import CPU, flawed_model, make_rig

# The kernels may be this many times as far from float64 as the float32 twin is. Their twiddles are
# products of one sine, and their phases are float32 where the twin's are float64.
SLACK = 20


def test_the_standard_workload_gets_the_measured_kernel_sizes():
    for path in paths(load_rig("paper-vr")):
        rows, columns = map(radices, solver_hop(path).grid)
        assert (rows.outer, rows.middle, columns.outer, columns.middle) == (12, 8, 16, 8)
        assert rows.lines_per_block(SMALLEST_SHARED_BYTES) == 4


@pytest.mark.parametrize("planes_mm", [[0], [0, 8.2], [200], [-1000, 1000]])
@pytest.mark.parametrize("aperture", [None, 0.707])
def test_the_largest_panel_fits_the_fused_fft_at_any_distance(planes_mm, aperture):
    rig = make_rig((2464, 4160), (2464, 4160), planes_mm, {"pitch_um": 3.74}, aperture=aperture)
    assert max(solver_hop(paths(rig)[0]).grid) <= LONGEST


def test_every_length_fits_a_consumer_card():
    for length in {fast_length(n) for n in range(1, LONGEST + 1, 7)}:
        fft = radices(length)
        lines = fft.lines_per_block(SMALLEST_SHARED_BYTES)
        assert lines * fft.threads <= 1024 and lines * fft.shared_bytes <= SMALLEST_SHARED_BYTES


@pytest.mark.parametrize(
    "grid",
    [
        (1152, 32),
        (32, 2048),
        (2304, 80),
        (96, 4608),
        (300, 200),
        (32, 8400),
        (12096, 32),
        (896, 48),
        (1080, 1280),
        (32, 1920),
    ],
)
def test_the_fft_at_real_lengths(fast_kernels, grid):
    shape = min(grid[0] - 3, 900), min(grid[1] - 3, 4000)
    hop = Hop(shape, (5, shape[1] - 2), 0.08, (40.0,), 1.0, grid, 0.01)
    field = torch.randn(shape, dtype=torch.cfloat)
    want = PlainPropagation(hop, CPU, torch.cdouble).forward(field.cdouble())
    twin = PlainPropagation(hop, CPU, torch.cfloat).forward(field)
    with fast_kernels() as device:
        got = FusedPropagation(hop, device).forward(field.to(device))
    assert error(got, want) < SLACK * error(twin, want)


@pytest.mark.parametrize(
    ("pitch", "distances", "aperture"),
    [(6.4e-6, [i * 1e-4 - 3e-4 for i in range(11)], 0.6), (6.4e-6, [0.002, 1.0], None),
     (1e-6, [1e-4], None), (0.2e-6, [1e-6], None)],
)  # fmt: skip
def test_propagation_and_its_gradient(fast_kernels, pitch, distances, aperture):
    field = torch.randn(37, 23, dtype=torch.cfloat).T.conj()  # strided, and lazily conjugated
    weights = torch.randn(len(distances), 18, 30, dtype=torch.cfloat)

    def run(field, backend):
        field = field.detach().requires_grad_()
        planes = propagate(
            field, pitch, 520e-9, distances, aperture, region=(18, 30), backend=backend
        )
        (planes * weights.to(planes)).real.sum().backward()
        return planes, field.grad

    want = run(field.cdouble(), "torch")
    with fast_kernels() as device:
        got = run(field.to(device), "fused")
    # An iris's edge is a quarter of a bin wide, which magnifies float32's error in its radius.
    assert error(got[0], want[0]) < 1e-4 and error(got[1], want[1]) < 1e-4


def descend(kind, hop, amplitude, plane, dtype=torch.float32, device=CPU, boost=5):
    phase = torch.zeros(hop.shape, dtype=dtype, device=device)
    stages, schedule = kind(hop, phase, torch.zeros_like(phase)), Schedule(0.5, boost, device)
    amplitude, plane = amplitude.to(device, dtype), plane.to(device)
    canvas = torch.zeros_like(phase)
    canvas[hop.window] = amplitude
    stages.aim(amplitude, plane)
    stages.start(canvas, soft_layers(plane, len(hop.distances), hop.shape))
    phases = [phase.clone()]
    for _ in range(3):
        stages.iterate(schedule)
        phases.append(phase.clone())
        phase[::3] += 0.1
        stages.refresh()
    return torch.stack(phases).cpu(), float(schedule.last_loss)


def random_target(rig):
    plane = torch.randint(rig.plane_count, rig.region, dtype=torch.uint8)
    plane[:9] = 0  # so that the other planes skip rows
    plane[plane == 5] = 4  # and a whole plane is skipped
    return 0.2 + 0.5 * torch.rand(rig.region), plane


RIGS = {
    "odd sizes": {"shape": (41, 67), "region": (30, 52), "planes_mm": [0, 1.1, -2.1]},
    "one plane, all of the SLM": {"shape": (32, 48), "region": (32, 48), "planes_mm": [1]},
    "32 planes": {"shape": (24, 40), "region": (20, 32), "planes_mm": [i / 16 for i in range(32)]},
    "far, no iris": {
        "shape": (41, 67),
        "region": (31, 52),
        "planes_mm": [30, 31],
        "aperture": None,
    },
    "wide iris": {"shape": (41, 67), "region": (31, 52), "aperture": 1.2},
}


@pytest.mark.parametrize("name", RIGS)
def test_the_start_and_the_steps(fast_kernels, name):
    rig = make_rig(**RIGS[name])
    problem = solver_hop(paths(rig)[0]), *random_target(rig)
    want, loss = descend(PlainDescent, *problem, torch.float64)
    twin, _ = descend(PlainDescent, *problem)
    with fast_kernels() as device:
        got, fused_loss = descend(FusedDescent, *problem, device=device)
    assert error(got, want) < SLACK * error(twin, want)
    assert error(got[3] - got[0], want[3] - want[0]) < 1e-3
    assert fused_loss == pytest.approx(loss, rel=1e-3)


@pytest.mark.parametrize("name", RIGS)
def test_the_twins_step_is_the_gradient_of_the_loss(name):
    rig = make_rig(**RIGS[name])
    hop, (amplitude, plane) = solver_hop(paths(rig)[0]), random_target(rig)
    phases, _ = descend(PlainDescent, hop, amplitude, plane, torch.float64, boost=0)
    optics, phase = PlainPropagation(hop, CPU, torch.cdouble), phases[0].clone().requires_grad_()
    band = (frequencies(hop, CPU)[0][:, 0] * hop.grid[1]).round().long()
    spectrum = torch.fft.fft2(torch.exp(1j * phase), hop.grid).T[band]
    loss = (rim_weight(hop, CPU) * spectrum.abs() ** 2).sum() / (hop.grid[0] * hop.grid[1])
    for index in range(rig.plane_count):
        full = spectrum.new_zeros(hop.grid[::-1]).index_put(
            (band,), spectrum * optics.transfer[index]
        )
        shown = torch.fft.ifft2(full.T, norm="forward")[hop.window].abs()
        loss = loss + ((shown - amplitude)[plane == index] ** 2).sum()
    (loss / 2).backward()
    assert error(phases[0] - phases[1], 0.5 * 1.25 * phase.grad) < 1e-6  # step, 1 + momentum


@pytest.mark.parametrize("name", ["odd sizes", "far, no iris"])
def test_each_pixel_at_its_own_plane(fast_kernels, name):
    rig = make_rig(**RIGS[name])
    hop, (_, plane) = solver_hop(paths(rig)[0]), random_target(rig)
    light, gradient = (torch.randn(size, dtype=torch.cfloat) for size in (rig.shape, rig.region))

    def run(optics, device):
        optics.aim(plane.to(device))
        shown, kept = optics.forward(light.to(device))
        return shown, optics.backward(gradient.to(device), kept)

    want = run(PlainFocus(hop, CPU, torch.cfloat), CPU)
    planes = PlainPropagation(hop, CPU, torch.cfloat).forward(light)
    assert torch.equal(want[0], planes.gather(0, plane.long()[None])[0])
    with fast_kernels() as device:
        got = run(FusedFocus(hop, device), device)
    assert error(got[0], want[0]) < 1e-4 and error(got[1], want[1]) < 1e-4


def test_steps_through_a_flawed_table(fast_kernels, tmp_path):
    """Two strips of the stencil each way, and a phase that presses on its limits."""
    rig = make_rig((37, 125), (30, 100))
    amplitude, plane = random_target(rig)

    def run(device):
        model = flawed_model(rig, tmp_path, device)
        solver = ModelSolver([model])
        solver.begin(Target(amplitude.to(device)[None], plane.to(device)))
        solver.nudge(torch.linspace(-2, 2, 125, device=device).expand(1, 37, -1))
        start = solver.phase.clone()
        solver.iterate(3)
        assert solver.fused == (device is not CPU) and (start == model.limits()[1]).any()
        return solver.phase - start, model(start[0], [2, 0]), solver.schedules[0].last_loss

    want = run(CPU)
    with fast_kernels() as device:
        got = run(torch.device(device))
    assert max(map(error, got, want)) < 2e-3
