"""Propagation, the solver, and the fused kernels one by one."""

from dataclasses import replace
from functools import partial

import pytest

from bench import features, peers
from bench.conftest import CONTENDERS
from phaseloop import Pipeline, Settings
from phaseloop.benchmark import operations, plain
from phaseloop.files.weights import write_weights
from phaseloop.kernels.cuda.program import Program
from phaseloop.kernels.streams import Graph
from phaseloop.solvers.fast import FastSolver
from phaseloop.solvers.network import made_for, new_correctors


@pytest.mark.parametrize("contender", CONTENDERS)
def test_iteration(timed, workload, contender):
    if contender == "plain PyTorch":
        work = plain.plain_iteration(operations.iteration_hop(workload), workload.target)
    else:
        work = (peers.odak_iteration if contender == "odak" else operations.iteration)(workload)
    timed("One iteration of one colour", contender, work)


@pytest.mark.parametrize("solver", ["gs", "sgd", "admm"])
def test_other_iterations(timed, workload, solver):
    work = operations.iteration(replace(workload, settings=Settings(solver)))
    timed(f"One iteration of one colour by `{solver}`", "phaseloop", work)


@pytest.mark.parametrize("way", ["cold", "warm", "by `network`"])
def test_colour_start(timed, workload, tmp_path, way):
    rig, settings = workload.rig, Settings()
    if "network" in way:  # untrained, which costs the same
        state = new_correctors(Pipeline(rig).known, 8, 2, "auto").state_dict()
        about = {"width": 8, "levels": 2, "made_for": made_for(rig, None, False)}
        write_weights(tmp_path / "weights.safetensors", "network", about, state)
        settings = Settings("network", weights=tmp_path)
    work = features.start(workload, settings, warm=way == "warm")
    timed(f"The start of a colour frame, {way}", "phaseloop", work)


def test_bare_ffts(timed, workload):
    grid, count = operations.iteration_hop(workload).grid, 2 * workload.rig.plane_count + 2
    work = plain.bare_ffts(grid, count, workload.device)
    timed(f"Its {count} bare {grid[1]}x{grid[0]} FFTs", "plain PyTorch", work)


@pytest.mark.parametrize("kernel", ["spread_keeping_rim", "residual", "gather_pricing_rim", "step"])
def test_fused_kernel(timed, workload, monkeypatch, kernel):
    solver, calls = FastSolver(workload.one_laser, workload.device), {}
    if not solver.fused:
        pytest.skip("needs a GPU")
    solver.begin(workload.target)
    for method in Program.rows, Program.columns:

        def remember(program, name, *arguments, method=method):
            calls[name] = partial(method, program, name, *arguments)
            calls[name]()

        monkeypatch.setattr(Program, method.__name__, remember)
    solver.iterate()
    timed(f"Kernel `{kernel}`", "phaseloop", Graph(workload.device, calls[kernel]))


@pytest.mark.parametrize("backend", ["auto", "torch"])
def test_start(timed, workload, backend):
    solver = FastSolver(workload.one_laser, workload.device, backend)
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
    field = operations.random_field(workload)
    if contender == "phaseloop":
        work = operations.propagation(workload)
    elif contender == "odak":
        work = partial(peers.odak_propagation(workload), field)
    else:
        work = plain.plain_propagation(operations.propagation_hop(workload), field)
    timed("`propagate`, one colour to every plane", contender, work)


def test_reconstruct(timed, workload):
    timed("`reconstruct`, one colour", "phaseloop", features.reconstruction(workload))
