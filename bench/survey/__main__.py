"""Times each feature at many sizes and through each interface, for docs/performance.md."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.survey import analysing, solving
from phaseloop.benchmark.presenting import duration, markdown

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("picture", type=Path)
parser.add_argument("depth", type=Path, help="larger is nearer")
parser.add_argument("--chart", type=Path, required=True)
arguments = parser.parse_args()
iterations, interfaces, others, depths = {}, {}, {}, {}
with tempfile.TemporaryDirectory() as folder:
    for name in solving.RIGS:
        print("Solving at", name, file=sys.stderr)
        rows = solving.measure(name, arguments.picture, arguments.depth, Path(folder))
        iterations[name], interfaces[name], others[name] = rows
    for name in analysing.SHAPES:
        print("Analysing at", name, file=sys.stderr)
        depths[name] = analysing.measure(name, Path(folder))
for table in iterations, interfaces, others, depths:
    rows = (
        [name, *(cell if isinstance(cell, str) else duration(cell) for cell in row.values())]
        for name, row in table.items()
    )
    print(markdown(["", *next(iter(table.values()))], rows))
arguments.chart.write_bytes(solving.chart(iterations))
