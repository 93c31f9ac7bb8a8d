import os
import shutil
import sys
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from tests.support import emulation, screens
from tests.support.board import Board, build
from tests.support.fake_pyspin import FakePySpin
from tests.support.needs import need

GPU = torch.cuda.is_available()
if not GPU:
    os.environ["TRITON_INTERPRET"] = "1"

if "PYTEST_XDIST_WORKER" in os.environ:  # the workers share the cores
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def fast_kernels():
    """A context in which the CUDA and Triton kernels run: on the GPU, or else emulated.

    It gives their device. Outside it, CPU tensors go to the twins.
    """
    if not GPU:
        need(shutil.which("g++"), "g++")
        need(find_spec("triton"), "Triton")
    return emulation.on_gpu if GPU else emulation.on_cpu


@pytest.fixture
def data():
    """Third-party test data, which is not part of the project."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("PHASELOOP_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("PHASELOOP_TEST_DATA names no folder")
    return folder


@pytest.fixture
def two_monitors(tmp_path):
    with screens.two_monitors(tmp_path) as screen:
        yield screen


@pytest.fixture
def one_monitor():
    with screens.one_monitor() as screen:
        yield screen


@pytest.fixture(scope="session")
def firmware(tmp_path_factory):
    return build(tmp_path_factory.mktemp("firmware"))


@pytest.fixture
def board(firmware):
    with closing(Board(firmware)) as running:
        yield running
        assert not running.times("lens_error")


@pytest.fixture
def pyspin(monkeypatch):
    """Installs a fake SDK with these devices. Everything must be released by the test's end."""
    installed = []

    def install(*devices):
        installed.append(FakePySpin(*devices))
        monkeypatch.setitem(sys.modules, "PySpin", installed[-1])

    yield install
    assert not any(sdk.in_use() for sdk in installed)


def pytest_addoption(parser):
    parser.addoption(
        "--real-rig", help="run the contract tests on this rig's devices; lasers will light"
    )
    parser.addoption("--long-run", type=int, default=500, help="frames in test_long_run.py")
