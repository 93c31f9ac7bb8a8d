"""Importing this turns the pretend GPU on, for the whole process."""

import ctypes
import os
import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

os.environ["TRITON_INTERPRET"] = "1"
_torch = Path(find_spec("torch").origin).parent
with tempfile.TemporaryDirectory() as _folder:
    subprocess.run(
        ["g++", "-std=c++20", "-shared", "-fPIC", Path(__file__).with_name("accelerator.cpp"),
         f"-I{_torch}/include", f"-L{_torch}/lib", f"-Wl,-rpath,{_torch}/lib", "-lc10",
         "-ltorch_cpu", "-o", f"{_folder}/accelerator.so"],
        check=True,
    )  # fmt: skip
    ctypes.CDLL(f"{_folder}/accelerator.so")

from tests.support.pretend_gpu import patches, streams  # noqa: E402

patches.install()


@pytest.fixture(autouse=True)
def no_races():
    yield
    races, streams.races[:] = sorted(set(streams.races)), []
    assert not races, "\n".join(races)
