"""The workload, the timer and the table. The GPU is used if there is one."""

import os
import platform
from collections import defaultdict
from dataclasses import dataclass

import pytest
import torch

from phaseloop import Rig, Scene, load_rig
from phaseloop.kernels.backend import choose_device
from phaseloop.optics.targets import Target, TargetMaker
from phaseloop.runtime.demo_scene import demo_scenes
from phaseloop.runtime.engine import finish

CONTENDERS = "phaseloop", "plain PyTorch", "odak"
_seconds = defaultdict(dict)
_lines = []


def pytest_addoption(parser):
    parser.addoption("--rig", default="paper-vr", help="a rig file or a preset")
    parser.addoption("--small", dest="rig", action="store_const", const="small")


@dataclass(frozen=True)
class Workload:
    rig: Rig
    green: Rig
    device: torch.device
    scene: Scene  # 8-bit and of the SLM's size, so that it must be resized
    target: Target  # green; every plane crosses every row, so that none can be skipped


def video_frames(rig, device):
    for scene in demo_scenes(rig.shape, 60, device):
        yield Scene.of((255 * scene.picture.clamp(0, 1).sqrt()).byte(), scene.depth, "diopter")


@pytest.fixture(scope="session")
def workload(request):
    rig, device = load_rig(request.config.option.rig), choose_device()
    green, scene = rig.only(rig.colours[len(rig.colours) // 2]), next(video_frames(rig, device))
    stripes = torch.arange(rig.region[1], device=device) * rig.plane_count // rig.region[1]
    plane = stripes.byte().expand(rig.region).contiguous()
    return Workload(
        rig, green, device, scene, Target(TargetMaker(green, device)(scene).amplitude, plane)
    )


@pytest.fixture
def timed(benchmark, workload):
    """Times `work` and enters the median in the table. A GPU runs batches, to hide its wait.
    `long` work runs alone: three times on a GPU, and once on a CPU."""
    gpu = workload.device.type == "cuda"

    def run(row, contender, work, long=False):
        batch = 20 if gpu and not long else 1
        count = (3 if gpu else 1) if long else 3 if contender == "odak" else 15

        def rounds():
            for _ in range(batch):
                work()
            finish(workload.device)

        benchmark.group, benchmark.name = row, contender
        benchmark.pedantic(rounds, rounds=count, warmup_rounds=int(gpu or not long))
        if benchmark.stats:
            _seconds[row][contender] = benchmark.stats.stats.median / batch

    return run


@pytest.fixture
def say():
    """Adds a line under the table."""
    return _lines.append


def _time(seconds):
    return f"{seconds * 1e6:.0f} us" if seconds < 1e-3 else f"{seconds * 1e3:,.1f} ms"


@pytest.hookimpl(wrapper=True)
def pytest_terminal_summary(terminalreporter, config):
    yield
    gpu = torch.cuda.is_available()
    machine = (
        torch.cuda.get_device_name() if gpu else f"{os.cpu_count()} {platform.machine()} cores"
    )
    write = terminalreporter.write_line
    write(f"\n{config.option.rig} on {machine}, PyTorch {torch.__version__}\n")
    write(f"| | {' | '.join(CONTENDERS)} |\n|---{'|--:' * len(CONTENDERS)}|")
    for row, times in _seconds.items():
        write(
            f"| {row} | {' | '.join(_time(times[c]) if c in times else '' for c in CONTENDERS)} |"
        )
    write("\n" + "\n".join(_lines))
