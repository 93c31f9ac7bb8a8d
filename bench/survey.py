"""Times one scene on many rigs, through each interface, for docs/performance.md."""

import argparse
import json
import math
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bench.peers import odak_iteration
from phaseloop import Settings, load_rig
from phaseloop.benchmark.presenting import duration, markdown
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


def measure(rig, picture, depth, folder):
    workload = Workload(load_rig(rig), Settings(), picture, depth, "relative")
    iteration, ffts, _, propagation = operation_rows(workload, SECONDS)
    odak = None
    if find_spec("odak") and math.prod(workload.rig.shape) * workload.rig.plane_count < ODAK_PIXELS:
        odak = median_seconds(odak_iteration(workload), workload.device, SECONDS)
    (hologram,) = hologram_rows(workload, [ITERATIONS], SECONDS)
    options = "--depth", depth, "--depth-unit", "relative", "--rig", rig, "-o", folder / "out"
    command = sys.executable, "-m", "phaseloop", "solve", picture, *options, "--overwrite"
    began = time.perf_counter()
    subprocess.run([*command, "--iterations", str(ITERATIONS)], check=True, capture_output=True)
    whole = time.perf_counter() - began
    psnr = np.mean(json.loads((folder / "out" / "report.json").read_text())["psnr_db"])
    return {
        "Iteration": iteration.seconds, "plain PyTorch": iteration.plain_seconds, "odak": odak,
        "bare FFTs": ffts.seconds, "`propagate`": propagation.seconds,
        "in plain PyTorch": propagation.plain_seconds, "Hologram: Python": hologram.seconds,
        "live": live_row(workload, ITERATIONS, SECONDS).seconds, "`solve`": whole,
    }, psnr  # fmt: skip


def chart(times):
    figure, (axes,) = plots.panels(1, height=4)
    for key, mark in ("Iteration", "o"), ("plain PyTorch", "s"), ("odak", "^"), ("bare FFTs", "k|"):
        values = [1e3 * (row[key] or math.nan) for row in times.values()]
        axes.semilogx(values, list(times), mark, label=key.replace("Iteration", "phaseloop"))
    axes.set(xlabel="ms for one iteration of one colour")
    axes.invert_yaxis()
    axes.grid(axis="y", color="0.9")
    figure.legend(ncols=4, loc="outside upper right", frameon=False)
    return plots.png(figure)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("depth", type=Path, help="larger is nearer")
    parser.add_argument("--chart", type=Path, required=True)
    arguments, times, rows = parser.parse_args(), {}, []
    for name, rig in RIGS.items():
        with tempfile.TemporaryDirectory() as folder:
            rig = rig if isinstance(rig, str) else rig_file(Path(folder), *rig)
            times[name], psnr = measure(rig, arguments.picture, arguments.depth, Path(folder))
        rows.append([name, *map(duration, times[name].values()), f"{psnr:.1f}"])
        print(*rows[-1], sep="; ", file=sys.stderr)
    print(markdown(["", *times[name], "dB"], rows))
    arguments.chart.write_bytes(chart(times))
