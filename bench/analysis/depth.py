import time
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from scipy import stats

from phaseloop import DepthMethod, depth_errors, read_hologram, recover
from phaseloop.analysis.networks import NETWORKS
from phaseloop.analysis.refinement import REFINEMENTS, refined
from phaseloop.benchmark.presenting import markdown
from phaseloop.kernels.measures import MEASURES
from tests.support.real_scenes import PLANES, RANGE, SPACING, STILLS, hologram, still

WINDOWS = 5, 9, 13, 17, 21
_SIZES = [f"{window}x{window}" for window in WINDOWS]


def _through_iris(whole, radius):
    f = torch.fft.fftfreq(whole.region[0])
    spectrum = torch.fft.fft2(whole.field) * (torch.hypot(f, f[:, None]) < radius)
    return replace(whole, field=torch.fft.ifft2(spectrum))


KINDS = {
    "Random phase": hologram,
    "Random phase, green alone": lambda truth: hologram(truth, slice(1, 2)),
    "Smooth phase": lambda truth: hologram(truth, phase="smooth"),
    "Smooth phase, green alone": lambda truth: hologram(truth, slice(1, 2), phase="smooth"),
    "Random phase, iris at half Nyquist": lambda truth: _through_iris(hologram(truth), 0.25),
}


@cache
def _runs(data, method, kind="Random phase"):
    """For each scene: the recovery, the true depth, and the seconds that it took."""
    runs = []
    for truth in (still(data, name) for name in STILLS):
        made, start = KINDS[kind](truth), time.perf_counter()
        recovery = recover(made, RANGE, PLANES, method)
        recovery.depth.cpu()
        runs.append((recovery, truth.depth, time.perf_counter() - start))
    return runs


def _errors(runs, key="mae_planes"):
    return np.array([depth_errors(found.depth, true, SPACING)[key] for found, true, _ in runs])


def _seconds(runs):
    return f"{np.median([seconds for *_, seconds in runs]):.2f}"


def measures(data):
    """The paper's Table 1."""
    rows = []
    for name in MEASURES:
        runs = [_runs(data, DepthMethod(name, window, "none")) for window in WINDOWS]
        errors = [f"{_errors(run).mean():.2f}" for run in runs]
        rows.append([f"`{name}`", *errors, f"{_seconds(runs[0])} to {_seconds(runs[-1])}"])
    for name in NETWORKS:
        runs = _runs(data, DepthMethod(name, refine="none"))
        rows.append([f"`{name}`", "", "", f"{_errors(runs).mean():.2f}", "", "", _seconds(runs)])
    return markdown(["", *_SIZES, "Seconds"], rows)


def refinements(data):
    """The paper's Table 2."""

    def error(found, true, refinement, window):
        plane = refined((found.share * (PLANES - 1)).round().short(), PLANES, refinement, window)
        return depth_errors(RANGE[0] + SPACING * plane, true, SPACING)["mae_planes"]

    rows = []
    for refinement in REFINEMENTS[:-1]:
        for name in "glvn", *NETWORKS:
            runs = _runs(data, DepthMethod(name, refine="none"))
            errors = [[error(*run[:2], refinement, size) for run in runs] for size in WINDOWS]
            rows.append([f"{refinement}, `{name}`", *(f"{np.mean(e):.2f}" for e in errors)])
    return markdown(["", *_SIZES], rows)


def methods(data):
    rows = []
    for name in "glvn", *NETWORKS, "semi-global":
        runs = _runs(data, DepthMethod(name))
        errors, within = _errors(runs), _errors(runs, "within_one_plane")
        mean = errors.mean()
        rows.append(
            [f"`{name}`", *(f"{e:.2f}" for e in (*errors, mean)), f"{mean * SPACING * 1e3:.2f}",
             f"{mean / (PLANES - 1):.1%}", f"{within.mean():.0%}", _seconds(runs)]
        )  # fmt: skip
    return markdown(["", *STILLS, "Mean", "mm", "Of the range", "Within one", "Seconds"], rows)


def kinds(data):
    rows = []
    for kind in KINDS:
        paper, runs = (_runs(data, DepthMethod(name), kind) for name in ("glvn", "semi-global"))
        right = np.array([abs(f.depth.cpu().numpy() - t) < 1.5 * SPACING for f, t, _ in runs])
        trust = np.array([found.confidence.cpu().numpy() for found, *_ in runs])
        ranked = stats.mannwhitneyu(trust[right], trust[~right]).statistic
        rows.append(
            [kind, f"{_errors(paper).mean():.2f}", f"{_errors(runs).mean():.2f}",
             f"{right.mean():.0%}", f"{trust[right].mean():.2f} / {trust[~right].mean():.2f}",
             f"{ranked / right.sum() / (~right).sum():.2f}"]
        )  # fmt: skip
    header = "`glvn`", "`semi-global`", "Within one", "Confidence, right / wrong", "AUC"
    return markdown(["", *header], rows)


def recorded(data):
    """The median depth of the brightest twentieth of the pixels."""

    def focus(found, rows=slice(None)):
        depth, light = found.depth[rows], found.image[0, rows]
        return f"{1e3 * float(depth[light > light.quantile(0.95)].median()):.0f}"

    letters = read_hologram(data / "holograms/osh/sh.mat", 20e-6, 632.8e-9)
    chart = read_hologram(data / "holograms/pydhm/offaxis_3cm.tif", 6.9e-6, 633e-9, off_axis=True)
    rows = []
    for name in "semi-global", "glvn", "autofocus":
        found = recover(letters, (-1.1, -0.47), PLANES, name)
        both = focus(found, slice(280, None)), focus(found, slice(280))
        rows.append([f"`{name}`", *both, focus(recover(chart, (0, 0.063), PLANES, name))])
    return markdown(["mm", "H (-650)", "S (-890)", "Chart (28)"], rows)
