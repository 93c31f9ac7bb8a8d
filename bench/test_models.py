"""Solving through a model, training one, and registering its photographs."""

import numpy as np
import pytest

from bench import features
from phaseloop.files.calibration import Warp
from phaseloop.optics.warp import Resampler

NAMES = "physical", "cnnpropcnn"


@pytest.mark.parametrize("name", NAMES)
def test_iteration(timed, workload, name):
    work = features.model_iteration(workload, name)
    timed(f"One iteration of one colour through `{name}`", "phaseloop", work)


@pytest.mark.parametrize("name", NAMES)
def test_training_step(timed, workload, name):
    timed(f"A training step of `{name}`", "phaseloop", features.training_step(workload, name))


def test_registering(timed, workload):
    terms = [(0, 0, 960.0, 600.0), (1, 0, 900.0, 9.0), (0, 1, -9.0, 900.0), (3, 0, 5.0, 0.0)]
    resampler = Resampler(
        Warp(camera=(1200, 1920), terms=terms), workload.rig.shape, workload.device
    )
    photo = np.random.default_rng(0).integers(0, 65535, (1200, 1920), np.uint16)
    timed("A 1920x1200 photo into the SLM's pixels", "phaseloop", lambda: resampler(photo))
