"""Measures calibration on the simulated table, and prints the tables of docs/models.md.

It can be run again to resume.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from bench.calibration.study import study

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--seed", type=int, default=2027, help="of the table's flaws")
    parser.add_argument("--data", type=Path, help="the third-party test data, for more scenes")
    parser.add_argument("--long-epochs", type=int, default=9, help="of the CNNpropCNN that solves")
    parser.add_argument("--small", action="store_true", help="only to see that it runs")
    context, count = multiprocessing.get_context("spawn"), min(os.cpu_count(), 8)
    with ProcessPoolExecutor(count, context, torch.set_num_threads, (1,)) as workers:
        for part in study(parser.parse_args(), workers):
            print(part, flush=True)
