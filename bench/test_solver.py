"""Propagation, the solver, and the fused kernels one by one."""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import pytest
import torch

from bench import peers
from bench.conftest import CONTENDERS, video_frames
from phaseloop import Pipeline, Settings, propagate
from phaseloop.files.weights import write_weights
from phaseloop.kernels.cuda.program import Program
from phaseloop.kernels.graph import capture
from phaseloop.optics.padding import accurate_hop, solver_hop
from phaseloop.optics.reconstruct import paths, reconstruct
from phaseloop.solvers.fast import FastSolver
from phaseloop.solvers.network import made_for, new_correctors


@pytest.mark.parametrize("contender", CONTENDERS)
def test_iteration(timed, workload, contender):
    rig, target = workload.green, workload.target
    if contender == "phaseloop":
        solver = FastSolver(rig, workload.device)
        solver.capture_graphs()
        solver.begin(target)
        work = solver.iterate
    else:
        peer = peers.odak_iteration if contender == "odak" else peers.plain_iteration
        work = peer(rig, solver_hop(paths(rig)[0]), target)
    timed("One iteration of one colour", contender, work)


@pytest.mark.parametrize("solver", ["gs", "sgd", "admm"])
def test_other_iterations(timed, workload, solver):
    pipeline = Pipeline(workload.green, Settings(solver))
    pipeline.begin(workload.target)
    pipeline.capture_graphs()
    timed(f"One iteration of one colour by `{solver}`", "phaseloop", pipeline.solver.iterate)


@pytest.mark.parametrize("way", ["cold", "warm", "by `network`"])
def test_colour_start(timed, workload, tmp_path, way):
    rig, settings = workload.rig, Settings()
    if "network" in way:  # untrained, which costs the same
        state = new_correctors(Pipeline(rig).known, 8, 2, "auto").state_dict()
        about = {"width": 8, "levels": 2, "made_for": made_for(rig, None, False)}
        write_weights(tmp_path / "weights.safetensors", "network", about, state)
        settings = Settings("network", weights=tmp_path)
    pipeline = Pipeline(rig, settings)
    targets = cycle(map(pipeline.targets, islice(video_frames(rig, workload.device), 2)))
    pipeline.begin(next(targets))
    pipeline.capture_graphs()
    row = f"The start of a colour frame, {way}"
    timed(row, "phaseloop", lambda: pipeline.begin(next(targets), follows=way == "warm"))


def test_bare_ffts(timed, workload):
    grid, count = solver_hop(paths(workload.green)[0]).grid, 2 * workload.rig.plane_count + 2
    field = torch.randn(grid, dtype=torch.cfloat, device=workload.device)

    def work():
        for _ in range(count):
            torch.fft.fft2(field)

    timed(f"Its {count} bare {grid[1]}x{grid[0]} FFTs", "plain PyTorch", work)


@pytest.mark.parametrize("kernel", ["spread_keeping_rim", "residual", "gather_pricing_rim", "step"])
def test_fused_kernel(timed, workload, monkeypatch, kernel):
    solver, calls = FastSolver(workload.green, workload.device), {}
    if not solver.fused:
        pytest.skip("needs a GPU")
    solver.begin(workload.target)
    for method in Program.rows, Program.columns:

        def remember(program, name, *arguments, method=method):
            calls[name] = partial(method, program, name, *arguments)
            calls[name]()

        monkeypatch.setattr(Program, method.__name__, remember)
    solver.iterate()
    timed(f"Kernel `{kernel}`", "phaseloop", capture(workload.device, calls[kernel]))


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_start(timed, workload, backend):
    solver = FastSolver(workload.green, workload.device, backend)
    if backend == "torch" and workload.device.type == "cpu":
        pytest.skip("on a CPU the twin is what runs")
    solver.capture_graphs()
    timed(
        "The start of one colour",
        CONTENDERS[backend == "torch"],
        lambda: solver.begin(workload.target),
    )


@pytest.mark.parametrize("contender", CONTENDERS)
def test_propagate(timed, workload, contender):
    rig = workload.green
    field = torch.exp(6j * torch.rand(rig.shape, device=workload.device))
    if contender == "phaseloop":
        work = partial(
            propagate, field, rig.pitch, rig.wavelengths[0], rig.distances[0], rig.apertures[0]
        )
    elif contender == "odak":
        work = partial(peers.odak_propagation(rig, workload.device), field)
    else:
        work = peers.plain_propagation(
            rig, accurate_hop(replace(paths(rig)[0], region=rig.shape)), field
        )
    timed("`propagate`, one colour to every plane", contender, work)


def test_reconstruct(timed, workload):
    levels = Pipeline(workload.green, Settings("dpac")).solve(workload.scene).levels
    timed("`reconstruct`, one colour", "phaseloop", lambda: reconstruct(levels, workload.green))
