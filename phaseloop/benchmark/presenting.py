"""Rows as a Markdown table, and as a chart."""

from collections.abc import Iterable, Sequence

from phaseloop.benchmark.rows import Row
from phaseloop.files import plots


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 1e-3:
        return f"{seconds * 1e6:.0f} us"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """With figures to the right, and lined up to be read as it is."""
    lines = [[str(cell) for cell in row] for row in (header, *rows)]
    first, *others = (max(3, *map(len, column)) for column in zip(*lines, strict=True))
    lines.insert(1, ["-" * first, *("-" * (width - 1) + ":" for width in others)])
    cells = ([name.ljust(first), *map(str.rjust, figures, others)] for name, *figures in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def table(rows: Iterable[Row]) -> str:
    def figure(value: float | None, style: str) -> str:
        return "" if value is None else format(value, style)

    return markdown(
        ["", "Iterations", "Time", "Plain PyTorch", "Frames/s", "PSNR, dB"],
        (
            [row.name, figure(row.iterations, "g"), duration(row.seconds),
             duration(row.plain_seconds), figure(row.fps, ".1f"), figure(row.psnr_db, ".1f")]
            for row in rows
        ),
    )  # fmt: skip


def quality_chart(rows: Sequence[Row]) -> bytes:
    figure, (axes,) = plots.panels(1)
    for label, live, style in ("cold start", False, "o-"), ("live loop", True, "s"):
        scored = [row for row in rows if row.psnr_db is not None and bool(row.fps) == live]
        points = sorted((1e3 * row.seconds, row.psnr_db or 0, row.iterations) for row in scored)
        axes.semilogx([x for x, _, _ in points], [y for _, y, _ in points], style, label=label)
        for x, y, iterations in points:
            axes.annotate(f"{iterations:g}", (x, y), (4, -12), textcoords="offset points")
    axes.set(xlabel="ms for a hologram; points show iterations", ylabel="simulated PSNR, dB")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.1)
    axes.legend()
    return plots.png(figure)
