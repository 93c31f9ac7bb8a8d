"""Times a command, start-up and files included."""

import json
import subprocess
import sys
import time


def run(folder, *arguments):
    """Its seconds and its report."""
    command = sys.executable, "-m", "phaseloop", *arguments, "-o", folder / "out", "--overwrite"
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    return time.perf_counter() - began, json.loads((folder / "out" / "report.json").read_text())
