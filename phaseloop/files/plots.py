"""Charts and labelled sheets for reports, as PNG bytes."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageFont

from phaseloop.files.png import png_bytes

_SHEET_WIDTH = 1680


def timing_plot(rows: np.ndarray, period: float) -> bytes:
    """From the loop's telemetry."""
    figure = Figure(figsize=(11, 6), layout="constrained")
    times, latency, iterations = figure.subplots(3, sharex=True, height_ratios=[3, 2, 1])
    ids, between = rows["id"], 1e3 * np.diff(rows["flip"], prepend=np.nan)
    marker = "." if len(rows) < 200 else ""
    times.plot(ids, between, marker=marker, label="between flips")
    times.plot(ids, 1e3 * rows["work"], marker=marker, label="work")
    times.plot(ids[rows["late"]], between[rows["late"]], "rx", label="late")
    times.axhline(1e3 * period, color="grey", linestyle=":", label="period")
    figure.legend(ncols=4, loc="outside upper right", frameon=False)
    latency.plot(ids, 1e3 * rows["latency"], marker=marker)
    iterations.plot(ids, rows["iterations"], drawstyle="steps-mid")
    for axes, label in (
        (times, "frame time, ms"),
        (latency, "latency, ms"),
        (iterations, "iterations"),
    ):
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.set_ylabel(label)
    iterations.set_xlabel("frame")
    return png(figure)


def plane_map(plane: np.ndarray, diopters: Sequence[float]) -> bytes:
    figure = Figure(figsize=(11, 5.8), layout="constrained")
    axes, count = figure.subplots(), len(diopters)
    step = 1 + max(plane.shape) // 1100
    colours = colormaps["viridis"].resampled(count)
    image = axes.imshow(
        plane[::step, ::step], colours, vmin=-0.5, vmax=count - 0.5, interpolation="nearest"
    )
    axes.set_axis_off()
    bar = figure.colorbar(image, ticks=range(count), shrink=0.9)
    bar.set_ticklabels([f"{index}: {value:g} D" for index, value in enumerate(diopters)])
    return png(figure)


def contact_sheet(pictures: Sequence[np.ndarray], labels: Sequence[str]) -> bytes:
    """(channels, rows, columns) uint8 pictures of one size, in a grid."""
    across = min(len(pictures), 2 if len(pictures) <= 8 else 4)
    rows, columns = pictures[0].shape[1:]
    width = min(columns, _SHEET_WIDTH // across)
    height, bar = max(1, round(rows * width / columns)), 24
    sheet = Image.new("RGB", (across * width, math.ceil(len(pictures) / across) * (height + bar)))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, (picture, label) in enumerate(zip(pictures, labels, strict=True)):
        left, top = index % across * width, index // across * (height + bar)
        tile = Image.merge("RGB", [Image.fromarray(picture[i % len(picture)]) for i in range(3)])
        sheet.paste(tile.resize((width, height), Image.Resampling.BOX), (left, top + bar))
        pen.text((left + 4, top + 3), label, "white", font)
    return png_bytes(np.array(sheet).transpose(2, 0, 1))


def panels(count: int, across: int = 3, height: float | None = None) -> tuple[Figure, list[Axes]]:
    """A figure for `png`, with that many axes to draw on."""
    columns, rows = min(count, across), math.ceil(count / across)
    height = height or rows * (3 if count > 2 else 4)
    figure = Figure(figsize=(11 if count > 1 else 7, height), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def losses(axes: Axes, training: list[float], validation: list[float], name: str) -> None:
    """Validation starts before the first epoch."""
    axes.semilogy(range(1, len(training) + 1), training, ".-", label="training")
    axes.semilogy(validation, ".-", label="validation")
    axes.set(xlabel="epoch", ylabel=name)
    axes.legend()


def shrinkage(values: np.ndarray) -> int:
    """`picture` shows every this many pixels."""
    return 1 + max(values.shape) // 1400


def picture(
    axes: Axes, values: np.ndarray, title: str, colours: str = "gray", **limits: Any
) -> None:
    step = shrinkage(values)
    axes.figure.colorbar(axes.imshow(values[::step, ::step], colours, **limits), shrink=0.7)
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()
