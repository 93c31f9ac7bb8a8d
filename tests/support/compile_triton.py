"""Compiles every Triton kernel for a GPU that is not there, with the arguments of a real frame.

Run as a process of its own, without TRITON_INTERPRET. It prints each kernel's name.
"""

import sys
from types import SimpleNamespace

import pytest
import torch
import triton
from triton.backends.compiler import GPUTarget

from phaseloop import Encoder, Scene, load_rig
from phaseloop.kernels.carry import carry
from phaseloop.kernels.extremes import Extremes
from phaseloop.kernels.layers import soft_layers
from phaseloop.kernels.measures import MEASURES, focus_measure
from phaseloop.kernels.quantise import quantise
from phaseloop.kernels.roughness import roughness
from phaseloop.kernels.schedule import Schedule
from phaseloop.kernels.semi_global import cheapest_planes
from phaseloop.kernels.trust import block_trust
from phaseloop.kernels.votes import vote
from phaseloop.optics.targets import TargetMaker
from tests.support.emulation import SMALLEST_SHARED_BYTES, use_triton

triton.runtime.driver.set_active(
    SimpleNamespace(
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        get_current_target=lambda: GPUTarget("cuda", int(sys.argv[1]), 32),
    )
)


def compile_only(kernel, grid):
    def call(*arguments, **options):
        compiled = kernel.run(*arguments, grid=grid, warmup=True, **options)
        assert compiled.asm["cubin"] and compiled.metadata.shared <= SMALLEST_SHARED_BYTES
        print(kernel.__name__)

    return call


triton.JITFunction.__getitem__ = compile_only
use_triton(pytest.MonkeyPatch(), True)
cpu = torch.device("cpu")
for name, dtype in ("paper-vr", torch.uint8), ("4k", torch.float32):
    rig = load_rig(name)
    scene = Scene.of(torch.zeros(1080, 1920, 3, dtype=dtype), torch.ones(1080, 1920), "m")
    soft_layers(TargetMaker(rig, cpu)(scene).plane, 8, rig.shape)
encoder, phase = Encoder(rig), torch.zeros(3, *rig.shape)
encoder.encode(phase)
tables = torch.zeros(3, 4096, dtype=torch.uint8)
quantise(phase, tables, phase, (True, True), (0, 0, 0), encoder.empty_frame())
Schedule(1, 0, cpu).advance()
carry(torch.stack([phase, phase]), phase, phase[:2].permute(1, 2, 0), phase[0])
block_trust(phase[:2], phase[:2], phase[:2].permute(1, 2, 0))
slab, planes = torch.zeros(16, 1024, 1024), torch.zeros(1024, 1024, dtype=torch.int16)
for name in MEASURES:
    focus_measure(slab, name, 17)
Extremes((1024, 1024), cpu).add(slab)
for colours, median in (1, True), (3, False):
    roughness(torch.zeros(colours, 2, 1024, 1024, dtype=torch.cfloat), 0.3)
    vote(planes, 256, 21, median)
cheapest_planes(torch.zeros(64, 64, 256, dtype=torch.int16), 16, 512)
