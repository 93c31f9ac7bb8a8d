"""The files that `depth` and `flow` leave. Each function returns its pictures' captions."""

from pathlib import Path

import numpy as np
from matplotlib.colors import hsv_to_rgb
from torch import Tensor

from phaseloop.analysis.depth import Recovery
from phaseloop.files import plots
from phaseloop.files.arrays import write_array
from phaseloop.files.output import REPORT_NAME, write_atomically
from phaseloop.files.png import write_png
from phaseloop.optics.views import highlight, to_srgb

WRITTEN = rf"(depth|confidence|flow(_\d+)?)\.(npy|png)|image\.png|{REPORT_NAME}"


def write_recovery(folder: Path, recovery: Recovery, z_mm: list[float]) -> dict[str, str]:
    depth, confidence = recovery.depth.cpu().numpy(), recovery.confidence.cpu().numpy()
    write_array(folder / "depth.npy", depth)
    write_array(folder / "confidence.npy", confidence)
    top = highlight(recovery.image)
    white = 1 if 0.25 < top < 1.5 else top  # most computed holograms have their white at 1
    write_png(folder / "image.png", to_srgb(recovery.image / white).cpu().numpy())
    step = plots.shrinkage(depth)
    faded = (0.3 + 5 * confidence[::step, ::step]).clip(0, 1)
    for name, values, title, colours, (low, high), alpha in (
        ("depth", 1e3 * depth, "Depth, mm", "turbo", z_mm, faded),
        ("confidence", confidence, "Confidence", "magma", (0, 1), None),
    ):
        figure, (axes,) = plots.panels(1, height=6)
        plots.picture(axes, values, title, colours, vmin=low, vmax=high, alpha=alpha)
        write_atomically(folder / f"{name}.png", plots.png(figure))
    return {
        "image.png": "Each pixel at its own plane",
        "depth.png": "The distance at which each pixel is in focus; pale where in doubt",
        "confidence.png": "Where the depth can be trusted",
    }


def write_motion(folder: Path, stem: str, motion: Tensor, spacing: float) -> dict[str, str]:
    flow = motion.cpu().numpy()
    write_array(folder / f"{stem}.npy", flow)
    step = plots.shrinkage(flow)
    moves = flow[::step, ::step, 0] + 1j * flow[::step, ::step, 1]
    fastest = max(0.5, float(np.percentile(abs(moves), 99)))
    figure, (across, along) = plots.panels(2, height=5)
    across.imshow(_wheel_colours(moves / fastest))
    across.set_title("Across the picture", fontsize=10)
    across.set_axis_off()
    span = np.linspace(-1, 1, 101)
    disc, wheel = span + 1j * span[:, None], across.inset_axes((1.04, 0.35, 0.22, 0.3))
    wheel.imshow(np.dstack([_wheel_colours(disc), abs(disc) <= 1]))
    wheel.set_title(f"rim: {fastest:.1f} px", fontsize=9)
    wheel.set_axis_off()
    limit = 1e3 * max(spacing, float(np.percentile(abs(flow[..., 2]), 98)))
    plots.picture(along, 1e3 * flow[..., 2], "Change of depth, mm", "RdBu", vmin=-limit, vmax=limit)
    write_atomically(folder / f"{stem}.png", plots.png(figure))
    return {f"{stem}.png": "Each colour is the direction that it has on the wheel"}


def _wheel_colours(moves: np.ndarray) -> np.ndarray:
    hue, strength = np.angle(moves) / (2 * np.pi) % 1, abs(moves).clip(0, 1)
    return hsv_to_rgb(np.dstack([hue, strength, np.ones_like(hue)]))
