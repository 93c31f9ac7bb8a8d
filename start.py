"""Sets phaseloop up in .venv, for this machine's GPU if it has one, and runs it.

python start.py demo        or any other phaseloop command
python start.py test        the tests; further arguments go to pytest
python start.py bench       the benchmarks; likewise
python start.py lint        ruff, mypy and the import rules
"""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
TORCH = "2.13.0"  # the release that is tested; its default Linux build is for CUDA 13
TORCH_BUILDS = "https://download.pytorch.org/whl/"
IN_PARALLEL = "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"

# Each task's extra dependencies and commands. Arguments go to its last command.
TASKS = {
    "test": ("test", [["python", "-m", "pytest", *IN_PARALLEL]]),
    "bench": ("test", [["python", "-m", "pytest", "bench", "-q", "-rN", "--benchmark-quiet"]]),
    "lint": (
        "test,lint",
        [["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"]],
    ),
}


def driver_cuda() -> int:
    """The newest major CUDA version that the NVIDIA driver runs, up to 13; 0 without one."""
    if not shutil.which("nvidia-smi"):
        return 0
    report = subprocess.run(["nvidia-smi"], capture_output=True, text=True).stdout
    match = re.search(r"CUDA (?:\w+ )?Version: *(\d+)", report)
    return min(int(match[1]), 13) if match and int(match[1]) >= 12 else 0


def requirements(cuda: int, windows: bool, extras: str) -> list[list[str]]:
    """The arguments of each `pip install`."""
    torch = [f"torch=={TORCH}"]
    if cuda == 13 and not windows:
        torch = [f"torch==={TORCH}"]  # and no +cpu variant
    elif cuda:
        torch = ["torch>=2.11", "--index-url", TORCH_BUILDS + {12: "cu126", 13: "cu130"}[cuda]]
    extras = ",".join(filter(None, [extras, f"cuda{cuda}" if cuda else ""]))
    # On Windows, PyTorch does not bring the CUDA compiler and headers that CuPy looks for.
    toolkit = [f"cupy-cuda{cuda}x[ctk]"] if cuda and windows else []
    return [torch, ["-e", f"{ROOT}[{extras}]" if extras else str(ROOT), *toolkit]]


def set_up(extras: str) -> None:
    cuda = driver_cuda()
    installs = requirements(cuda, os.name == "nt", extras)
    wanted = repr(installs).encode() + (ROOT / "pyproject.toml").read_bytes()
    done = VENV / f"installed-{hashlib.sha256(wanted).hexdigest()[:12]}"
    if done.exists():
        return
    print(f"Installing into {VENV}, for {f'CUDA {cuda}' if cuda else 'the CPU'}.", flush=True)
    made_for = VENV / f"made-for-cuda-{cuda}"
    if not made_for.exists():  # new, half made, or made before the GPU or its driver changed
        ours = any(VENV.glob("made-for-cuda-*"))
        venv.create(VENV, with_pip=True, clear=ours, symlinks=os.name != "nt")
        made_for.touch()
    for arguments in installs:
        if subprocess.call([BIN / "python", "-m", "pip", "install", "--quiet", *arguments]):
            sys.exit("The installation failed; pip says why above.")
    done.touch()


def main(arguments: list[str]) -> int:
    task = TASKS.get(arguments[0]) if arguments else None
    extras, commands = task or ("", [["python", "-m", "phaseloop"]])
    set_up(extras)
    if task:
        os.chdir(ROOT)
    *earlier, last = ([str(BIN / program), *rest] for program, *rest in commands)
    for command in earlier:
        if status := subprocess.call(command):
            return status
    last += arguments[1:] if task else arguments
    if os.name != "nt":
        os.execv(last[0], last)
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the command's to handle
    return subprocess.call(last)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
