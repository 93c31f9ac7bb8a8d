"""Every kernel compiles for real GPUs. Emulation alone would accept code that they refuse."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from phaseloop import load_rig
from phaseloop.kernels.blocks import blocks_source
from phaseloop.kernels.cuda.program import OPTIONS
from phaseloop.kernels.fused import FusedPropagation
from phaseloop.kernels.fused_descent import FlawedDescent, FusedDescent, FusedFocus
from phaseloop.optics.padding import accurate_hop, solver_hop
from phaseloop.optics.reconstruct import paths
from tests.support.cuda_on_cpu import kernel_names
from tests.support.emulation import emulate_cuda
from tests.support.needs import need
from tests.support.samples import CPU, flawed_model

ROOT = Path(__file__).parents[1]


def compile_cuda(source, architecture):
    """Returns the assembler's report."""
    from cuda.bindings import nvrtc

    _, program = nvrtc.nvrtcCreateProgram(source.encode(), b"kernels.cu", 0, [], [])
    options = [o.encode() for o in (*OPTIONS, f"-arch=sm_{architecture}", "--ptxas-options=-v")]
    (failed,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = b" " * nvrtc.nvrtcGetProgramLogSize(program)[1]
    nvrtc.nvrtcGetProgramLog(program, log)
    assert not failed, log.decode()
    assert nvrtc.nvrtcGetCUBINSize(program)[1] > 0
    return log.decode()


@pytest.mark.parametrize("architecture", [86, 90])
@pytest.mark.parametrize("preset", ["paper-vr", "neural-holography", "4k"])
def test_cuda(monkeypatch, tmp_path, preset, architecture):
    need(find_spec("cuda"), "cuda-bindings")
    sources, path = [], paths(load_rig(preset))[1]
    emulate_cuda(monkeypatch, lambda source, device: sources.append(source))
    FusedDescent(solver_hop(path), *torch.zeros(2, *path.shape))
    if preset == "paper-vr":
        FusedFocus(solver_hop(path), CPU)
        flaws = flawed_model(load_rig(preset).only("green"), tmp_path).flaws()
        FlawedDescent(flaws, *torch.zeros(2, *path.shape))
    FusedPropagation(accurate_hop(path), CPU)
    for source in sources:
        log = compile_cuda(source, architecture)
        assert set(re.findall(r"entry function '(\w+)'", log)) == set(kernel_names(source))
        if preset == "paper-vr":
            assert max(map(int, re.findall(r"(\d+) bytes spill stores", log))) <= 64, log


@pytest.mark.parametrize("architecture", [86, 90])
def test_block_matching(architecture):
    need(find_spec("cuda"), "cuda-bindings")
    assert " 0 bytes spill stores" in compile_cuda(blocks_source(16), architecture)


@pytest.mark.parametrize("architecture", [86, 90])
def test_triton(architecture, tmp_path):
    need(find_spec("triton"), "Triton")
    env = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "tests.support.compile_triton", str(architecture)]
    result = subprocess.run(command, env=env, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0 and "Warning" not in result.stderr, result.stderr
    launched = {"advance", "_blur_masks", "_resize", "_along_rows", "_down_columns", "_quantise"}
    launched |= {"_running_sums", "_detail", "_extremes", "_roughness", "_votes", "_follow"}
    launched |= {"_split", "_move", "_block_means"}
    assert set(result.stdout.split()) == launched
