"""The work of `bench`: the rows, then the table, the chart and the report."""

from dataclasses import asdict
from itertools import chain
from pathlib import Path

from phaseloop.benchmark.presenting import quality_chart, table
from phaseloop.benchmark.rows import hologram_rows, live_rows, operation_rows
from phaseloop.benchmark.workload import Workload
from phaseloop.cli.console import gpu_notes, print_notes, status_line
from phaseloop.files.output import REPORT_NAME, OutputFolder, write_atomically
from phaseloop.files.report import write_report
from phaseloop.solvers import remarks
from phaseloop.solvers.pipeline import Pipeline


def report_speed(
    workload: Workload, counts: list[int], seconds: float, output: Path | None, overwrite: bool
) -> None:
    inputs = workload.clip.files if workload.clip else []
    out = OutputFolder(output, "bench", rf"table\.md|quality\.png|{REPORT_NAME}", inputs)
    out.require_empty(overwrite)
    notes, pipeline = gpu_notes(workload.settings.device), Pipeline(workload.rig, workload.settings)
    print_notes(limits := remarks.limits(pipeline, workload.scene))
    about, rows = remarks.provenance(pipeline), []
    del pipeline  # each row makes its own
    with status_line() as write:
        write("Compiling, and timing")
        for row in chain(
            operation_rows(workload, seconds),
            hologram_rows(workload, counts, seconds),
            live_rows(workload, counts, seconds),
        ):
            rows.append(row)
            write(f"Timed {len(rows)}: {row.name}")

    (height, width), kernels = workload.rig.shape, about["kernels"]
    fused = " and the fused kernels" * (kernels["transforms"] != "PyTorch")
    title = (
        f"{width}x{height}, {', '.join(workload.rig.colours)}, {workload.rig.plane_count} planes, "
        f"on {workload.machine}{fused}"
    )
    folder, text = out.create(), f"{title}. PSNR is simulated.\n\n{table(rows)}"
    write_atomically(folder / "table.md", text.encode())
    write_atomically(folder / "quality.png", quality_chart(rows))
    source = str(workload.source or "the built-in scene")
    report = {"source": source, "rows": list(map(asdict, rows)), "notes": notes + limits, **about}
    write_report(folder, f"Speed at {title}", report, {"quality.png": "Quality for time"}, text)
    print(f"{text}\nReport: {folder / 'report.html'}")
