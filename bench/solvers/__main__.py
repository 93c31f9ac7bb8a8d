"""Compares the solvers in simulation, and prints the tables of their docs pages."""

import argparse
from pathlib import Path

from bench.solvers import captured, ideal, video

PARTS = {
    "ideal": ideal.side_by_side,
    "speckle": ideal.multiplexing,
    "levels": ideal.few_levels,
    "standard": ideal.standard_cases,
    "video": video.warm_start,
    "network": captured.network,
    "paper": captured.paper,
    "live": captured.live,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the third-party test data")
    parser.add_argument("-o", "--output", type=Path, required=True, help="of bench.calibration")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for name in arguments.only:
        print(PARTS[name](arguments.data, arguments.output), flush=True)
