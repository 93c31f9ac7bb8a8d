"""Measures depth and motion on third-party scenes, and prints the tables of their docs pages."""

import argparse
from pathlib import Path

from bench.analysis import depth, motion

PARTS = {
    "measures": depth.measures,
    "refinements": depth.refinements,
    "methods": depth.methods,
    "kinds": depth.kinds,
    "recorded": depth.recorded,
    "motion": motion.motions,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the third-party test data")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = parser.parse_args()
    for name in arguments.only:
        print(PARTS[name](arguments.data), flush=True)
