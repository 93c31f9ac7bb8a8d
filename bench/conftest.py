"""The timer and the table. The GPU is used if there is one."""

from collections import defaultdict

import pytest

from phaseloop import Settings, load_rig
from phaseloop.benchmark.presenting import duration, markdown
from phaseloop.benchmark.workload import Workload
from phaseloop.kernels.streams import finish

CONTENDERS = "phaseloop", "plain PyTorch", "odak"
_seconds = defaultdict(dict)
_lines = []


def pytest_addoption(parser):
    parser.addoption("--rig", default="paper-vr", help="a rig file or a preset")
    parser.addoption("--small", dest="rig", action="store_const", const="small")


def _workload(config):
    return Workload(load_rig(config.option.rig), Settings())


@pytest.fixture(scope="session")
def workload(request):
    return _workload(request.config)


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


@pytest.hookimpl(wrapper=True)
def pytest_terminal_summary(terminalreporter, config):
    yield
    write = terminalreporter.write_line
    write(f"\n{config.option.rig} on {_workload(config).machine}\n")
    rows = [[row, *(duration(times.get(c)) for c in CONTENDERS)] for row, times in _seconds.items()]
    write(markdown(["", *CONTENDERS], rows))
    write("\n".join(_lines))
