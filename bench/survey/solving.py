"""One scene on many rigs."""

import math
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from bench import features
from bench.peers import odak_iteration
from bench.survey import command
from phaseloop import Settings, load_rig
from phaseloop.benchmark import operations
from phaseloop.benchmark.rows import hologram_rows, live_row, median_seconds, operation_rows
from phaseloop.benchmark.workload import Workload
from phaseloop.files import plots

ITERATIONS, SECONDS = 2, 1.5
ODAK_PIXELS = 17e6  # times planes; autograd keeps several padded copies of each
RIGS = {  # width, height, pitch, planes
    "256x256, 8 planes": (256, 256, 6.4, 8),
    "1283x721, 8 planes": (1283, 721, 6.4, 8),
    "1080p, 1 plane": (1920, 1080, 6.4, 1),
    "1080p, 8 planes": (1920, 1080, 6.4, 8),
    "1080p, 32 planes": (1920, 1080, 6.4, 32),
    "4K, 8 planes": (3840, 2160, 3.74, 8),
    "1080p at 20 cm, no iris": "neural-holography",
}


def rig_file(folder, width, height, pitch, planes):
    (file := folder / "rig.toml").write_text(
        f"[slm]\nwidth = {width}\nheight = {height}\npitch_um = {pitch}\n[optics]\n"
        f"wavelengths_nm = [636.4, 517.7, 440.8]\naperture = 0.707\n"
        f"planes_mm = {np.linspace(8.2, 0, planes)[::-1].tolist()}\n"
        f"planes_diopters = {np.linspace(0, 2.17, planes).tolist()}\n"
        f"roi_width = {width * 7 // 8}\nroi_height = {height * 8 // 9}\n"
    )
    return file


def measure(name, picture, depth, folder):
    """The seconds in this rig's row of each table."""
    rig = RIGS[name] if isinstance(RIGS[name], str) else rig_file(folder, *RIGS[name])
    workload = Workload(load_rig(rig), Settings(), picture, depth, "relative")

    def timed(work):
        return median_seconds(work, workload.device, SECONDS)

    iteration, ffts, _, propagation = operation_rows(workload, SECONDS)
    fits = math.prod(workload.rig.shape) * workload.rig.plane_count < ODAK_PIXELS
    odak = timed(odak_iteration(workload)) if find_spec("odak") and fits else None
    (hologram,) = hologram_rows(workload, [ITERATIONS], SECONDS)
    options = "--depth", depth, "--depth-unit", "relative", "--rig", rig, "--iterations", ITERATIONS
    whole, report = command.run(folder, "solve", picture, *options)
    return {
        "Iteration": iteration.seconds, "plain PyTorch": iteration.plain_seconds, "odak": odak,
        "Bare FFTs": ffts.seconds, "`propagate`": propagation.seconds,
        "in plain PyTorch": propagation.plain_seconds,
    }, {
        "Python": hologram.seconds, "Live loop": live_row(workload, ITERATIONS, SECONDS).seconds,
        "`phaseloop solve`": whole, "Simulated PSNR, dB": f"{np.mean(report['psnr_db']):.1f}",
    }, {
        "Cold start": timed(features.start(workload, Settings(cold=True))),
        "Warm start": timed(features.start(workload, Settings(), warm=True)),
        "`sgd`": timed(operations.iteration(replace(workload, settings=Settings("sgd")))),
        "Through `physical`": timed(features.model_iteration(workload, "physical")),
        "Training it": timed(features.training_step(workload, "physical")),
        "`reconstruct`": timed(features.reconstruction(workload)),
    }  # fmt: skip


def chart(times):
    figure, (axes,) = plots.panels(1, height=4)
    for key, mark in ("Iteration", "o"), ("plain PyTorch", "s"), ("odak", "^"), ("Bare FFTs", "k|"):
        values = [1e3 * (row[key] or math.nan) for row in times.values()]
        axes.semilogx(values, list(times), mark, label=key.replace("Iteration", "phaseloop"))
    axes.set(xlabel="ms for one iteration of one colour")
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.9")
    figure.legend(ncols=4, loc="outside upper right", frameon=False)
    return plots.png(figure)
