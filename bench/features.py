"""Work that both the benchmarks and the survey time. Each function returns it ready to repeat.

Models have their first weights, which cost the same; networks have their default size.
"""

from dataclasses import replace
from functools import partial
from itertools import cycle, islice

import torch

from phaseloop import Calibration, Fit, Pipeline, Settings, reconstruct
from phaseloop.models.catalogue import MODELS, blueprint_of
from phaseloop.models.examples import Example, Mismatch
from phaseloop.solvers.modelled import ModelSolver


def start(workload, settings, warm=False):
    pipeline = Pipeline(workload.rig, settings)
    first, second = map(pipeline.targets, islice(workload.frames(), 2))
    targets = cycle([first, replace(second, amplitude=second.amplitude.roll(3, 2))])
    pipeline.begin(next(targets))
    pipeline.capture_graphs()
    return lambda: pipeline.begin(next(targets), follows=warm)


def reconstruction(workload):
    levels = Pipeline(workload.one_laser, Settings("dpac")).solve(workload.scene).levels
    return partial(reconstruct, levels, workload.one_laser)


def model_iteration(workload, name):
    solver = ModelSolver([_untrained(workload, name).requires_grad_(False)])
    solver.begin(workload.target)
    solver.capture_graphs()
    return solver.iterate


def training_step(workload, name):
    rig, mismatch = workload.one_laser, Mismatch(_untrained(workload, name), 30000)
    planes = tuple(range(rig.plane_count))[: mismatch.model.recipe().planes_a_step]
    counts = torch.randint(30000, (len(planes), *rig.region)).to(torch.uint16)
    example = Example(torch.randint(256, rig.shape, dtype=torch.uint8), planes, counts)
    optimiser = torch.optim.Adam(mismatch.parameters(), 1e-5, fused=True)

    def step():
        optimiser.zero_grad()
        mismatch(example).backward()
        optimiser.step()

    return step


def _untrained(workload, name):
    rig, device = workload.one_laser, workload.device
    blueprint = blueprint_of(Calibration("unwritten", rig, extend=True), rig.colours[0], device)
    return MODELS[name](replace(blueprint, size=Fit().size(device))).to(device)
