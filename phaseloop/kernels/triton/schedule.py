"""The Triton version of `kernels/schedule.py`."""

import triton
import triton.language as tl


@triton.jit
def advance(
    state: tl.tensor, slots: tl.tensor, shrink: tl.tensor, most: tl.tensor, SLOTS: tl.constexpr
) -> None:
    each = slots + tl.arange(0, SLOTS)
    loss = tl.sum(tl.load(each)).to(tl.float32)
    step, boost = tl.load(state), tl.load(state + 2)
    count, last = tl.load(state + 3), tl.load(state + 4)
    count = tl.where(loss > last, 0.0, count + 1)
    tl.debug_barrier()  # every warp has read the old values
    tl.store(state, tl.where(loss > last, step * shrink, step))
    tl.store(state + 1, tl.minimum(count / (count + 3), most))
    tl.store(state + 2, tl.where(loss > last, 0.0, boost))
    tl.store(state + 3, count)
    tl.store(state + 4, loss)
    tl.store(each, tl.zeros((SLOTS,), tl.float64))
