"""An ordinary window for the operator, kept off the SLM."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import glfw
import numpy as np
import torch

from phaseloop.drivers import monitors
from phaseloop.drivers.texture import Texture
from phaseloop.errors import DeviceError
from phaseloop.kernels.quantise import pack

_KEYS = {glfw.KEY_UP: "up", glfw.KEY_DOWN: "down", glfw.KEY_LEFT: "down", glfw.KEY_RIGHT: "up"}


class Viewer:
    """Use it from the main thread. `on_key` gets "up", "down", or a character in lower case."""

    def __init__(
        self, shape: tuple[int, int], on_key: Callable[[str], None], avoid: str | None
    ) -> None:
        self._on_key = on_key
        with ExitStack() as stack:
            stack.enter_context(monitors.window_system())
            others = [monitor for monitor in monitors.list_monitors() if monitor.name != avoid]
            if not others:
                raise DeviceError("The preview needs a monitor besides the SLM; drop --preview.")
            screen = others[0]
            zoom = min(2, 0.7 * screen.shape[0] / shape[0], 0.7 * screen.shape[1] / shape[1])
            size = max(1, round(shape[0] * zoom)), max(1, round(shape[1] * zoom))
            self._window = monitors.open_window(size, "phaseloop", screen, {})
            stack.callback(glfw.destroy_window, self._window)
            glfw.set_key_callback(self._window, self._key)
            glfw.make_context_current(self._window)
            glfw.swap_interval(0)  # only the SLM may wait for a refresh
            self._texture = Texture(shape)
            self._opened = stack.pop_all()

    def show(self, picture: np.ndarray | None, title: str) -> None:
        """(1 or 3, rows, columns) uint8; with None, black."""
        picture = np.zeros((1, 1, 1), np.uint8) if picture is None else picture
        frame = torch.empty(*picture.shape[1:], 4, dtype=torch.uint8)
        pack(torch.from_numpy(picture), (0, 1, 2) if len(picture) == 3 else (0, 0, 0), frame)
        glfw.make_context_current(self._window)
        self._texture.upload(frame)
        self._texture.draw(glfw.get_framebuffer_size(self._window)[::-1])
        glfw.swap_buffers(self._window)
        glfw.set_window_title(self._window, title)

    def poll(self) -> bool:
        glfw.poll_events()
        return not glfw.window_should_close(self._window)

    def close(self) -> None:
        self._opened.close()

    def _key(self, window: Any, key: int, _: int, action: int, __: int) -> None:
        monitors.close_on_escape(window, key)
        if action != glfw.RELEASE and (key in _KEYS or 0 < key < 128):
            self._on_key(_KEYS.get(key) or chr(key).lower())
