"""A frame as an OpenGL texture. Every call needs its context to be current."""

from OpenGL import GL
from torch import Tensor

from phaseloop.drivers.cuda_gl import SharedBuffer


class Texture:
    def __init__(self, shape: tuple[int, int]) -> None:
        self.transport = "host memory"
        self._tried_sharing = False
        self._shared: SharedBuffer | None = None
        for hazard in GL.GL_FRAMEBUFFER_SRGB, GL.GL_DITHER, GL.GL_MULTISAMPLE, GL.GL_BLEND:
            GL.glDisable(hazard)
        texture = GL.glGenTextures(1)
        GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
        self._allocate(shape)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, GL.glGenFramebuffers(1))
        GL.glFramebufferTexture(GL.GL_READ_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, texture, 0)

    def upload(self, frame: Tensor) -> None:
        """(rows, columns, 4) uint8. A GPU's frame stays on the GPU if OpenGL runs there too."""
        frame = frame.contiguous()
        if frame.shape[:2] != self.shape:
            self.close()
            self._allocate((frame.shape[0], frame.shape[1]))
        if frame.is_cuda and not self._tried_sharing:
            self._tried_sharing = True
            self._shared = SharedBuffer.open(frame)
            self.transport = "CUDA to OpenGL" if self._shared else self.transport
        if frame.is_cuda and self._shared:
            with self._shared.holding(frame):
                self._write(None)
        else:
            self._write(frame.cpu().numpy())

    def _allocate(self, shape: tuple[int, int]) -> None:
        self.shape, self._tried_sharing = shape, False
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, *shape[::-1], 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, None
        )

    def _write(self, pixels: object) -> None:
        GL.glTexSubImage2D(
            GL.GL_TEXTURE_2D, 0, 0, 0, *self.shape[::-1], GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, pixels
        )

    def draw(self, window: tuple[int, int]) -> None:
        """As large as fits a (rows, columns) window; pixel for pixel if that is its own size."""
        rows, columns = self.shape
        zoom = min(window[0] / rows, window[1] / columns)
        height, width = round(rows * zoom), round(columns * zoom)
        bottom, left = (window[0] - height) // 2, (window[1] - width) // 2
        if window != self.shape:
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        GL.glBlitFramebuffer(
            0, 0, columns, rows, left, bottom + height, left + width, bottom,  # row 0 at the top
            GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST if zoom == 1 else GL.GL_LINEAR,
        )  # fmt: skip

    def close(self) -> None:
        """The rest goes with the context."""
        if self._shared:
            self._shared.close()
            self._shared = None
