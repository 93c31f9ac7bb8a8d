"""The table of `phaseloop bench`, row by row."""

import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from phaseloop.benchmark import operations, plain
from phaseloop.benchmark.live import first_frame_seconds, live_run
from phaseloop.benchmark.workload import Workload
from phaseloop.kernels.streams import Work, finish
from phaseloop.optics.targets import Target
from phaseloop.solvers.pipeline import Pipeline

_BATCH_SECONDS = 0.005  # a GPU runs this long between waits, so that they do not count


@dataclass(frozen=True)
class Row:
    name: str
    seconds: float
    plain_seconds: float | None = None  # of the same work in plain PyTorch
    psnr_db: float | None = None  # simulated; the mean of the colours
    fps: float | None = None
    iterations: float | None = None


def median_seconds(work: Work, device: torch.device, seconds: float) -> float:
    """After one run to warm up, it repeats the work for about that long."""

    def run(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            work()
        finish(device)
        return (time.perf_counter() - began) / count

    run(1)
    times = [run(1)]
    count = 1 + int(_BATCH_SECONDS / times[0])
    while count * sum(times) < seconds:
        times.append(run(count))
    return statistics.median(times)


def operation_rows(workload: Workload, seconds: float) -> Iterator[Row]:
    def timed(work: Work) -> float:
        return median_seconds(work, workload.device, seconds)

    hop, planes = operations.iteration_hop(workload), workload.rig.plane_count
    ours = timed(operations.iteration(workload))
    comparable = not workload.settings.calibration
    peer = timed(plain.plain_iteration(hop, workload.target)) if comparable else None
    yield Row("One iteration of one colour", ours, peer)
    count, size = 2 * planes + 2, plain.iteration_bytes(hop)
    ffts = timed(plain.bare_ffts(hop.grid, count, workload.device))
    yield Row(f"Floor: its {count} bare {hop.grid[1]}x{hop.grid[0]} FFTs", ffts)
    yield Row(
        f"Floor: moving its {size / 1e6:,.0f} MB", timed(plain.bare_copy(size, workload.device))
    )
    ours, hop = timed(operations.propagation(workload)), operations.propagation_hop(workload)
    peer = timed(plain.plain_propagation(hop, operations.random_field(workload)))
    yield Row("`propagate`, one colour to every plane", ours, peer)


def hologram_rows(workload: Workload, counts: Sequence[int], seconds: float) -> Iterator[Row]:
    pipeline = Pipeline(workload.rig, workload.settings)
    pipeline.begin(target := pipeline.targets(workload.scene))
    pipeline.capture_graphs()
    for count in counts:
        work = operations.hologram(workload, pipeline, count)
        took = median_seconds(work, workload.device, seconds)
        psnr = _psnr(pipeline, pipeline.encoder.encode(pipeline.solver.phase), target)
        yield Row("A hologram, from a cold start", took, psnr_db=psnr, iterations=count)


def live_rows(workload: Workload, counts: Sequence[int], seconds: float) -> Iterator[Row]:
    yield from (live_row(workload, count, seconds) for count in (*filter(None, counts), None))
    yield Row("The first live frame, after imports", first_frame_seconds(workload))


def live_row(workload: Workload, iterations: int | None, seconds: float) -> Row:
    """The time is a frame's work, and the quality the last frame's."""
    loop = live_run(workload, iterations, seconds)
    pipeline, summary, shown = loop.pipeline, loop.telemetry.summary(), loop.shown
    assert shown and shown.target
    pace = f"at {1 / loop.period:g} Hz ({summary['late']} of {summary['frames']} late)"
    return Row(
        f"A live frame, {'unpaced' if iterations else pace}",
        1e-3 * summary["work_ms"]["median"],
        psnr_db=_psnr(pipeline, pipeline.encoder.unpack_frame(shown.pixels), shown.target),
        fps=summary["fps"],
        iterations=summary["iterations"]["median"],
    )


def _psnr(pipeline: Pipeline, levels: Tensor, target: Target) -> float:
    return round(statistics.fmean(pipeline.assess(levels, target).score.psnr_db), 2)
