"""Photographed on the simulated table, with the calibrations that `bench.calibration` left."""

import time
from contextlib import contextmanager

import numpy as np

from bench.calibration import rigs
from bench.calibration.scenes import photographed, unseen_scenes
from bench.solvers.networks import trained
from bench.solvers.video import livingroom, panned
from phaseloop import Calibration, Photographer, Pipeline, Settings, open_table
from phaseloop.benchmark.presenting import markdown
from phaseloop.optics.metrics import score
from phaseloop.optics.reconstruct import all_in_focus
from tests.support.speckle import roughness

RIG = rigs.reduced(2027)


@contextmanager
def _camera(out):
    """From a hologram to its photographed PSNR and roughness."""
    with open_table(RIG) as opened:
        capture = Photographer(opened, Calibration(out / "few", RIG)).capture_at

        def judge(hologram):
            stack, plane = photographed(capture, hologram, RIG), hologram.target.plane.cpu()
            scored = score(all_in_focus(stack, plane), hologram.target.amplitude.cpu())
            return scored.psnr_db[0], roughness(stack[0], plane)

        yield judge


def _compared(data, out, ways):
    scenes, rows = unseen_scenes(data, RIG.region), []
    with _camera(out) as judge:
        for name, settings in ways.items():
            pipeline, holograms, seconds = Pipeline(RIG, settings), [], []
            for scene in scenes.values():
                target, start = pipeline.targets(scene), time.perf_counter()
                pipeline.begin(target)
                list(pipeline.iterating(pipeline.iterations))
                levels = pipeline.encoder.encode(pipeline.solver.phase).cpu()
                seconds.append(time.perf_counter() - start)
                holograms.append(pipeline.assess(levels, target))
            psnrs, rough = np.array([judge(hologram) for hologram in holograms]).T
            cells = (f"{psnr:.1f}" for psnr in (*psnrs, psnrs.mean()))
            rows.append([name, *cells, f"{rough.mean():.3f}", f"{np.median(seconds):.3g}"])
    return markdown(["", *scenes, "Mean", "Roughness", "Seconds"], rows)


def paper(data, out):
    names, model = ("fast", "sgd", "admm"), out / "cnnpropcnn"
    return _compared(data, out, {f"`{name}`": Settings(name, calibration=model) for name in names})


def network(data, out):
    model, physical = out / "cnnpropcnn", out / "physical"
    weights = trained(RIG, out / "network-cnnpropcnn", "--calibration", model)
    ways = {
        "`fast`, uncalibrated": Settings(),
        "`network`": Settings("network", calibration=model, weights=weights),
        "`fast`, 1 iteration": Settings(iterations=1, calibration=model),
        "`fast`, 4": Settings(iterations=4, calibration=model),
        "`fast`, 4 after `network`": Settings(iterations=4, calibration=model, weights=weights),
        "`fast` through `physical`, 1": Settings(iterations=1, calibration=physical),
        "`fast` through `physical`, 2": Settings(iterations=2, calibration=physical),
    }
    return _compared(data, out, ways)


def live(data, out):
    """The last frame of each clip, through `physical`."""
    piano = unseen_scenes(data, RIG.region)["piano"]
    clips = {
        "livingroom": livingroom(data),
        "piano": list(panned(piano, RIG.region, (1.4, 0.3), 8)),
    }
    ways = {"64, cold": (64, True), "12, cold": (12, True), "12, warm": (12, False)}
    rows = []
    with _camera(out) as judge:
        for name, (count, cold) in (ways | {"8, warm": (8, False)}).items():
            settings = Settings(iterations=count, cold=cold, calibration=out / "physical")
            pipelines = [(Pipeline(RIG, settings), scenes) for scenes in clips.values()]
            last = [[one.solve(s, follows=True) for s in scenes][-1] for one, scenes in pipelines]
            rows.append([name, *(f"{judge(hologram)[0]:.1f}" for hologram in last)])
    return markdown(["Iterations", *clips], rows)
