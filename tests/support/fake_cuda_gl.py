"""Shows a frame through the CUDA-to-OpenGL path with CUDA played by host memory.

Run as a process of its own with a rig file and a pattern. The fake enforces the order of calls.
"""

import ctypes
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import torch
from cuda.bindings import runtime
from OpenGL import GL

from phaseloop import Encoder, Slm, load_rig
from phaseloop.files.patterns import read_pattern

OK, TARGET = runtime.cudaError_t.cudaSuccess, GL.GL_COPY_WRITE_BUFFER
can_share = sys.argv[3] == "shared"
state = SimpleNamespace(registered=False, pointer=None)


def register(buffer, flags):
    state.registered = can_share
    return (OK, buffer) if can_share else (runtime.cudaError_t.cudaErrorUnknown, None)


def map_buffer(count, resource, stream):
    assert state.registered and not state.pointer
    GL.glBindBuffer(TARGET, resource)
    state.pointer = GL.glMapBuffer(TARGET, GL.GL_WRITE_ONLY)
    return (OK,)


def copy(to, source, size, kind, stream):
    assert to == state.pointer and size == GL.glGetBufferParameteriv(TARGET, GL.GL_BUFFER_SIZE)
    ctypes.memmove(to, source, size)
    return (OK,)


def unmap(count, resource, stream):
    assert GL.glUnmapBuffer(TARGET)
    state.pointer = None
    return (OK,)


def unregister(resource):
    assert GL.glIsBuffer(resource) and not state.pointer
    state.registered = False


runtime.cudaGraphicsGLRegisterBuffer, runtime.cudaGraphicsUnregisterResource = register, unregister
runtime.cudaGraphicsMapResources, runtime.cudaGraphicsUnmapResources = map_buffer, unmap
runtime.cudaGraphicsResourceGetMappedPointer = lambda resource: (OK, state.pointer, 0)
runtime.cudaMemcpyAsync, runtime.cudaGetLastError = copy, lambda: (OK,)
torch.cuda.device = lambda device: nullcontext()
torch.cuda.current_stream = lambda device: SimpleNamespace(cuda_stream=0)


class OnGpu(torch.Tensor):
    is_cuda = True


rig = load_rig(sys.argv[1])
encoder = Encoder(rig)
encoder.pack_frame(
    torch.from_numpy(read_pattern(Path(sys.argv[2]), rig)), frame := encoder.empty_frame()
)
with Slm(rig) as slm:
    for pixels in 255 - frame, frame:
        slm.present(pixels.as_subclass(OnGpu))
    print(slm.transport, flush=True)
    while slm.poll() and Path(sys.argv[2]).exists():
        slm.present(frame.as_subclass(OnGpu))
assert not state.registered
