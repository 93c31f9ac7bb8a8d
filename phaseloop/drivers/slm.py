"""The SLM as a fullscreen OpenGL window that shows frames bit for bit."""

import statistics
import time
from contextlib import ExitStack, suppress
from itertools import pairwise

import glfw
import torch
from OpenGL import GL
from torch import Tensor

from phaseloop.drivers import monitors
from phaseloop.drivers.plm import electrodes
from phaseloop.drivers.texture import Texture
from phaseloop.errors import DeviceError, InputError
from phaseloop.rig import Rig

# A window manager is still moving the window at first; a context made then can draw 25 rows off.
_SETTLING_SECONDS = 0.3
_CHECK_SECONDS = 1.0  # between looks at the mode, the place and the gamma ramp
_HINTS = {glfw.DECORATED: False, glfw.AUTO_ICONIFY: False, glfw.SAMPLES: 0, glfw.DEPTH_BITS: 0}


class Slm:
    """A `Display`. Use it from the main thread, in a `with` block."""

    def __init__(self, rig: Rig, monitor: str | None = None) -> None:
        self._shape, self._frame = rig.screen, (*rig.shape, 4)
        self._is_plm = rig.encoding.plm
        with ExitStack() as stack:
            stack.enter_context(monitors.window_system())
            name = monitor or rig.slm.monitor
            self.monitor = monitors.choose_monitor(monitors.list_monitors(), name, rig.screen)
            self.name = self.monitor.name
            monitors.check_gamma(self.monitor)
            self._window = monitors.open_window(rig.screen, "phaseloop SLM", self.monitor, _HINTS)
            stack.callback(glfw.destroy_window, self._window)
            glfw.set_input_mode(self._window, glfw.CURSOR, glfw.CURSOR_HIDDEN)
            glfw.set_key_callback(self._window, monitors.close_on_escape)
            self._go_fullscreen()
            glfw.make_context_current(self._window)
            glfw.swap_interval(1)
            self._check_colour_depth()
            self._texture = Texture(rig.screen)
            stack.callback(self._close_texture)
            self._next_check = 0.0
            self.poll()
            self.vsync_period = self._measure_refresh(self.monitor.refresh_hz or rig.slm.refresh_hz)
            self._opened = stack.pop_all()

    @property
    def transport(self) -> str:
        return self._texture.transport

    def present(self, frame: Tensor) -> None:
        if frame.shape != self._frame or frame.dtype != torch.uint8:
            raise InputError(
                f"A frame is uint8 {self._frame}, not {frame.dtype} {tuple(frame.shape)}."
            )
        self.poll()
        glfw.make_context_current(self._window)
        self._texture.upload(electrodes(frame) if self._is_plm else frame)
        self._texture.draw(self._shape)
        self._swap()

    def poll(self) -> bool:
        glfw.poll_events()
        # GLFW takes a window out of fullscreen when its monitor goes.
        if not glfw.get_window_monitor(self._window):
            raise DeviceError(f"Monitor {self.name} was disconnected; check its cable and power.")
        self._check_size(glfw.get_framebuffer_size(self._window))
        if time.monotonic() > self._next_check:
            self._next_check = time.monotonic() + _CHECK_SECONDS
            self._check_size(glfw.get_video_mode(self.monitor.handle).size)
            self._check_place()
            monitors.check_gamma(self.monitor)
        return not glfw.window_should_close(self._window)

    def close(self) -> None:
        self._opened.close()

    def __enter__(self) -> "Slm":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _go_fullscreen(self) -> None:
        """Some window managers fill whichever monitor a window is on, so it gets there first."""
        _settle()
        refresh = self.monitor.refresh_hz or glfw.DONT_CARE
        glfw.set_window_monitor(
            self._window, self.monitor.handle, 0, 0, *self._shape[::-1], refresh
        )
        _settle()

    def _check_size(self, size: tuple[int, int]) -> None:
        if size[::-1] != self._shape:
            raise DeviceError(
                f"Monitor {self.name} now shows {size[0]}x{size[1]}, not the SLM's size. Set its "
                f"resolution to {self._shape[1]}x{self._shape[0]} and its scaling to 100%."
            )

    def _check_place(self) -> None:
        with suppress(glfw.GLFWError):  # Wayland tells no positions
            if glfw.get_window_pos(self._window) != glfw.get_monitor_pos(self.monitor.handle):
                raise DeviceError(
                    f"The window manager has moved the pattern off {self.name}; remove any rule "
                    "that places windows, and start again."
                )

    def _close_texture(self) -> None:
        glfw.make_context_current(self._window)
        self._texture.close()

    def _check_colour_depth(self) -> None:
        bits = min(glfw.get_video_mode(self.monitor.handle).bits)
        if bits < 8:
            raise DeviceError(f"Monitor {self.name} has {bits} bits a channel; set it to 8.")

    def _swap(self) -> None:
        glfw.swap_buffers(self._window)
        GL.glFinish()  # drivers queue swaps; this waits for the flip

    def _measure_refresh(self, nominal_hz: float) -> float | None:
        """Asking for vsync does not prove it, so time some swaps."""
        flips = []
        for _ in range(16):
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)
            self._swap()
            flips.append(time.perf_counter())
        period = statistics.median(after - before for before, after in pairwise(flips[4:]))
        return period if abs(period * nominal_hz - 1) < 0.05 else None


def _settle() -> None:
    settled = time.monotonic() + _SETTLING_SECONDS
    while time.monotonic() < settled:
        glfw.wait_events_timeout(0.02)
