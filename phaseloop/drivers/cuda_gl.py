"""An OpenGL pixel buffer that CUDA writes into, so that frames never touch the host."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from OpenGL import GL
from torch import Tensor

from phaseloop.errors import DeviceError


class SharedBuffer:
    def __init__(self, runtime: Any, buffer: int, resource: Any) -> None:
        self._runtime, self._buffer, self._resource = runtime, buffer, resource

    @staticmethod
    def open(like: Tensor) -> "SharedBuffer | None":
        """None if OpenGL runs on another GPU or in software, or cuda-bindings is missing."""
        try:
            from cuda.bindings import runtime
        except ImportError:
            return None
        buffer = int(GL.glGenBuffers(1))
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, buffer)
        GL.glBufferData(GL.GL_PIXEL_UNPACK_BUFFER, like.nbytes, None, GL.GL_STREAM_DRAW)
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)
        flags = runtime.cudaGraphicsRegisterFlags.cudaGraphicsRegisterFlagsWriteDiscard
        with torch.cuda.device(like.device):
            error, resource = runtime.cudaGraphicsGLRegisterBuffer(buffer, flags)
        if error:
            runtime.cudaGetLastError()  # clears it
            GL.glDeleteBuffers(1, [buffer])
            return None
        return SharedBuffer(runtime, buffer, resource)

    @contextmanager
    def holding(self, frame: Tensor) -> Iterator[None]:
        """Copies the frame in, and keeps the buffer bound as the source of texture uploads."""
        runtime, resource = self._runtime, self._resource
        stream = torch.cuda.current_stream(frame.device).cuda_stream
        kind = runtime.cudaMemcpyKind.cudaMemcpyDeviceToDevice
        with torch.cuda.device(frame.device):
            _checked(runtime.cudaGraphicsMapResources(1, resource, stream))
            try:
                pointer, _ = _checked(runtime.cudaGraphicsResourceGetMappedPointer(resource))
                _checked(
                    runtime.cudaMemcpyAsync(pointer, frame.data_ptr(), frame.nbytes, kind, stream)
                )
            finally:
                _checked(runtime.cudaGraphicsUnmapResources(1, resource, stream))
        GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, self._buffer)
        try:
            yield
        finally:
            GL.glBindBuffer(GL.GL_PIXEL_UNPACK_BUFFER, 0)

    def close(self) -> None:
        self._runtime.cudaGraphicsUnregisterResource(self._resource)
        GL.glDeleteBuffers(1, [self._buffer])


def _checked(result: tuple[Any, ...]) -> tuple[Any, ...]:
    if result[0]:
        raise DeviceError(
            f"A frame could not pass from CUDA to OpenGL ({result[0]!r}); check the GPU."
        )
    return result[1:]
