"""What stands in for a GPU: each check catches a planted fault, and the GPU's own tests pass."""

import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.support.cuda_on_cpu import build
from tests.support.needs import need
from tests.support.triton_on_cpu import check_triton

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="there is a real GPU")

FAULTY = """
#define ANY_KERNEL extern "C" __global__ void
extern __shared__ float2 shared[];
ANY_KERNEL reverse(float* values, int fault) {
  int thread = threadIdx.x;
  float* own = values + (fault == 1 ? 0 : 4 * blockIdx.x);
  if (fault != 2 || thread) shared[thread].x = own[thread];
  if (fault != 3 && (fault != 4 || thread)) __syncthreads();
  if (fault == 5 && blockIdx.x) ++own;
  if (fault != 4) own[thread] = shared[fault == 6 ? 4 : 3 - thread].x;
}
"""


@pytest.mark.parametrize(
    ("fault", "complaint"),
    list(enumerate(
        ["race in global", "read before it is written", "read before it is written|race in shared",
         "only some threads", "out of bounds", "out of bounds"],
        1,
    )),
)  # fmt: skip
def test_faults_in_cuda(fault, complaint):
    need(shutil.which("g++"), "g++")
    launch, values = build(FAULTY), torch.arange(8.0)
    launch("reverse", (2, 1), 4, 32, (values, np.int32(0)))
    assert values.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    with pytest.raises(AssertionError, match=complaint):
        launch("reverse", (2, 1), 4, 32, (values, np.int32(fault)))


@pytest.mark.parametrize(
    ("between", "along", "complaint"), [(5, 1, "bounds"), (3, 1, "programs"), (4, 0, "lanes")]
)
def test_faults_in_triton(monkeypatch, between, along, complaint):
    need(find_spec("triton"), "Triton")
    from tests.support.faulty_triton import fill

    check_triton(monkeypatch)
    fill[(2,)](torch.zeros(8), 4, 1)
    with pytest.raises(Exception, match=complaint):
        fill[(2,)](torch.zeros(8), between, along)


@pytest.mark.skipif(torch.version.cuda is not None, reason="needs PyTorch's CPU build")
def test_the_gpus_tests_pass_on_the_pretend_gpu():
    need(shutil.which("g++") and find_spec("triton"), "g++ and Triton")
    files = "tests/support/pretend_gpu/rules.py", "tests/test_gpu.py"
    command = sys.executable, "-m", "pytest", "-p", "tests.support.pretend_gpu.plugin", *files
    result = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert result.returncode == 0 and " 1 skipped" in result.stdout, result.stdout + result.stderr
