"""Solving through a model, and training one. Weights are as they start, which costs the same."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from phaseloop import Calibration, Fit
from phaseloop.files.calibration import Warp
from phaseloop.models.catalogue import MODELS, blueprint_of
from phaseloop.models.examples import Example, Mismatch
from phaseloop.optics.warp import Resampler
from phaseloop.solvers.modelled import ModelSolver

NAMES = "physical", "cnnpropcnn"


def untrained(workload, name, tmp_path):
    """Networks have their default size: the paper's on a GPU."""
    rig, device = workload.one_laser, workload.device
    blueprint = blueprint_of(Calibration(tmp_path, rig, extend=True), rig.colours[0], device)
    return MODELS[name](replace(blueprint, size=Fit().size(device))).to(device)


@pytest.mark.parametrize("name", NAMES)
def test_iteration(timed, workload, tmp_path, name):
    solver = ModelSolver([untrained(workload, name, tmp_path).requires_grad_(False)])
    solver.begin(workload.target)
    solver.capture_graphs()
    timed(f"One iteration of one colour through `{name}`", "phaseloop", solver.iterate)


@pytest.mark.parametrize("name", NAMES)
def test_training_step(timed, workload, tmp_path, name):
    rig, mismatch = workload.one_laser, Mismatch(untrained(workload, name, tmp_path), 30000)
    planes = tuple(range(rig.plane_count))[: mismatch.model.recipe().planes_a_step]
    counts = torch.randint(30000, (len(planes), *rig.region)).to(torch.uint16)
    example = Example(torch.randint(256, rig.shape, dtype=torch.uint8), planes, counts)
    optimiser = torch.optim.Adam(mismatch.parameters(), 1e-5, fused=True)

    def step():
        optimiser.zero_grad()
        mismatch(example).backward()
        optimiser.step()

    timed(f"A training step of `{name}`, {len(planes)} planes", "phaseloop", step)


def test_registering(timed, workload):
    terms = [(0, 0, 960.0, 600.0), (1, 0, 900.0, 9.0), (0, 1, -9.0, 900.0), (3, 0, 5.0, 0.0)]
    resampler = Resampler(
        Warp(camera=(1200, 1920), terms=terms), workload.rig.shape, workload.device
    )
    photo = np.random.default_rng(0).integers(0, 65535, (1200, 1920), np.uint16)
    timed("A 1920x1200 photo into the SLM's pixels", "phaseloop", lambda: resampler(photo))
