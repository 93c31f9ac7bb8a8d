"""The operations that are timed. Each function prepares one, and returns it ready to repeat."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from phaseloop.benchmark.workload import Workload
from phaseloop.kernels.hop import Hop
from phaseloop.kernels.streams import Work
from phaseloop.optics.padding import accurate_hop, solver_hop
from phaseloop.optics.propagate import propagate
from phaseloop.optics.reconstruct import paths
from phaseloop.solvers.pipeline import Pipeline


def iteration(workload: Workload) -> Work:
    pipeline = Pipeline(workload.one_laser, workload.settings)
    pipeline.begin(workload.target)
    pipeline.capture_graphs()
    pipeline.begin(workload.target)
    return pipeline.solver.iterate


def iteration_hop(workload: Workload) -> Hop:
    return solver_hop(paths(workload.one_laser)[0])


def propagation(workload: Workload) -> Work:
    rig, backend = workload.one_laser, workload.settings.backend
    optics = rig.pitch, rig.wavelengths[0], rig.distances[0], rig.apertures[0]
    return partial(propagate, random_field(workload), *optics, backend=backend)


def propagation_hop(workload: Workload) -> Hop:
    return accurate_hop(replace(paths(workload.one_laser)[0], region=workload.rig.shape))


def random_field(workload: Workload) -> Tensor:
    return torch.exp(6j * torch.rand(workload.rig.shape, device=workload.device))


def hologram(workload: Workload, pipeline: Pipeline, iterations: int) -> Callable[[], Tensor]:
    """From a scene on the device to grey levels, with a cold start."""

    def work() -> Tensor:
        pipeline.begin(pipeline.targets(workload.scene))
        list(pipeline.iterating(iterations))
        return pipeline.encoder.encode(pipeline.solver.phase)

    return work
