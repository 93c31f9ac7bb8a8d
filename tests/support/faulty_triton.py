"""A kernel whose strides can be set to overrun or to overlap."""

import triton
import triton.language as tl


@triton.jit
def fill(values, between, along):
    tl.store(values + tl.program_id(0) * between + tl.arange(0, 4) * along, 1.0)
