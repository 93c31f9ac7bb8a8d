import math

import numpy as np
import pytest

from phaseloop.runtime.pacing import Budget, Pacer
from phaseloop.runtime.telemetry import KEPT_FRAMES, Telemetry


def flips(period, refresh, measured, count, stalls=()):
    """A display that flips at multiples of `refresh`, or at once. Returns flips and late frames."""
    pacer, now, times, late = Pacer(period, measured), 0.001, [], []
    for frame in range(count):
        now += 0.001 + (3 * period if frame in stalls else 0)
        due = pacer.due(now)
        now = max(now, pacer.submit_time(due))
        now = math.ceil(now / refresh) * refresh if refresh else now
        late += [frame] * pacer.shown(due, now)
        times.append(now)
    return np.array(times), late


@pytest.mark.parametrize(
    ("fps", "refresh"), [(60, None), (60, 1 / 59.94), (30, 1 / 60.05), (24, 1 / 60), (25, 1 / 60)]
)
def test_frames_keep_their_rate_and_only_a_stall_is_late(fps, refresh):
    measured = refresh and refresh * 1.002
    times, late = flips(1 / fps, refresh, measured, 5000)
    assert late == [] and np.diff(times).mean() == pytest.approx(1 / fps, rel=0.002)
    times, late = flips(1 / fps, refresh, measured, 100, stalls=[40])
    assert late == [40] and np.diff(times).min() > 0.75 / fps


def test_a_slow_live_source_is_not_the_loops_lateness():
    pacer = Pacer(0.01, None)
    pacer.shown(pacer.due(0), 0)
    assert not pacer.shown(pacer.due(1.005, live_arrival=1.0), 1.01)
    assert pacer.shown(pacer.due(2.05, live_arrival=2.0), 2.05)


def test_iterations_fit_the_period_and_follow_their_cost():
    budget = Budget(1 / 60, 32)
    for cost, fitting in (0.65e-3, 20), (2e-3, 6), (1e-5, 32), (1, 1):
        for _ in range(12):
            budget.record(5, 5 * cost)
        assert budget.iterations(spent=1e-3) == fitting
    for seconds in [1e-3] * 11 + [0.5]:
        budget.record(1, seconds)
    assert budget.iterations(0) == 14


def test_telemetry_counts_every_frame_but_keeps_only_the_latest():
    telemetry = Telemetry()
    for frame in range(KEPT_FRAMES + 100):
        telemetry.record(frame, frame / 50, 0.01, 0.03, 8, frame < 3)
    summary = telemetry.summary()
    assert (summary["frames"], summary["late"], summary["fps"]) == (KEPT_FRAMES + 100, 3, 50)
    assert telemetry.recent()["id"][[0, -1]].tolist() == [100, KEPT_FRAMES + 99]
