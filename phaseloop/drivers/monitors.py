"""The window system (GLFW) and its monitors. Call these from the main thread only."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import glfw
import numpy as np

from phaseloop.errors import DeviceError, InputError
from phaseloop.kernels.backend import load_triton_first

_users = 0


@contextmanager
def window_system() -> Iterator[None]:
    """Keeps GLFW running while anyone needs it."""
    global _users
    glfw.ERROR_REPORTING = "raise"
    if not _users:
        load_triton_first()
        try:
            glfw.init()
        except glfw.GLFWError as error:
            raise DeviceError(
                f"There is no screen to open ({error}). Run on a desktop, or pass --headless."
            ) from error
    _users += 1
    try:
        yield
    finally:
        _users -= 1
        if not _users:
            glfw.terminate()


@dataclass(frozen=True)
class Monitor:
    name: str
    shape: tuple[int, int]
    position: tuple[int, int]  # x, y on the desktop
    refresh_hz: int  # 0 if unknown
    handle: Any

    def __str__(self) -> str:
        return f"{self.name} ({self.shape[1]}x{self.shape[0]})"


def list_monitors() -> list[Monitor]:
    """From left to right. Monitors that share a name get #1, #2 and so on after it."""
    handles = sorted(glfw.get_monitors(), key=glfw.get_monitor_pos)
    names = [os.fsdecode(glfw.get_monitor_name(handle)) for handle in handles]
    monitors = []
    for index, (handle, name) in enumerate(zip(handles, names, strict=True)):
        mode = glfw.get_video_mode(handle)
        suffix = f" #{names[: index + 1].count(name)}" if names.count(name) > 1 else ""
        shape, position = (mode.size.height, mode.size.width), glfw.get_monitor_pos(handle)
        monitors.append(Monitor(name + suffix, shape, position, mode.refresh_rate, handle))
    return monitors


def choose_monitor(monitors: list[Monitor], name: str | None, shape: tuple[int, int]) -> Monitor:
    """The named monitor, or else the only one of the SLM's size. Never a different size."""
    size, listing = f"{shape[1]}x{shape[0]}", ", ".join(map(str, monitors)) or "none"
    found = [m for m in monitors if (m.name == name if name else m.shape == shape)]
    if not found:
        wanted = f"is named {name!r}" if name else f"has the SLM's size, {size}"
        raise InputError(f"No monitor {wanted}; there are: {listing}. Check --monitor and --rig.")
    if len(found) > 1:
        raise InputError(f"Several monitors are {size}; choose with --monitor from: {listing}.")
    if found[0].shape != shape:
        raise InputError(
            f"Monitor {found[0]} is not the SLM's size, {size}. Set it to that resolution with no "
            "scaling, or correct the rig file."
        )
    return found[0]


def check_gamma(monitor: Monitor) -> None:
    """A gamma ramp changes levels after the framebuffer, where no read-back can see it."""
    try:
        ramp = np.array(glfw.get_gamma_ramp(monitor.handle))
    except glfw.GLFWError:  # Wayland gives no access
        return
    if ramp.ndim == 2 and ramp.any() and not is_identity(ramp):  # Xvfb's is all zeros
        raise DeviceError(
            f"Monitor {monitor.name} has a gamma ramp that would change the grey levels. Turn off "
            "night light and colour profiles, and set its gamma and brightness to 1."
        )


def is_identity(ramp: np.ndarray) -> bool:
    """Of (channels, entries) from 0 to 1. Servers round differently, so only eight bits count."""
    levels = np.arange(256)
    entries = np.round(levels * (ramp.shape[1] - 1) / 255).astype(int)
    return bool((np.round(ramp[:, entries] * 65535) // 256 == levels).all())


def open_window(shape: tuple[int, int], title: str, monitor: Monitor, hints: dict[int, int]) -> Any:
    """In the middle of that monitor, with an OpenGL 3.3 context."""
    glfw.default_window_hints()
    common = {
        glfw.POSITION_X: monitor.position[0] + (monitor.shape[1] - shape[1]) // 2,
        glfw.POSITION_Y: monitor.position[1] + (monitor.shape[0] - shape[0]) // 2,
        glfw.CONTEXT_VERSION_MAJOR: 3,
        glfw.CONTEXT_VERSION_MINOR: 3,
        glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE,
        glfw.OPENGL_FORWARD_COMPAT: True,
    }
    for hint, value in (common | hints).items():
        glfw.window_hint(hint, value)
    try:
        return glfw.create_window(shape[1], shape[0], title, None, None)
    except glfw.GLFWError as error:
        raise DeviceError(f"No OpenGL 3.3 window ({error}); install the GPU's driver.") from error


def close_on_escape(window: Any, key: int, *_: int) -> None:
    """A key callback."""
    if key in (glfw.KEY_ESCAPE, glfw.KEY_Q):
        glfw.set_window_should_close(window, True)
