"""X servers of the tests' own, and a second client that reads their pixels."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tests.support.needs import need

DESKTOP, SLM = (480, 640), (250, 322)  # rows, columns; the SLM is to the right of the desktop
XORG = Path("/usr/lib/xorg/Xorg")
_CONFIG = """
Section "ServerFlags"
  Option "AutoAddDevices" "false"
  Option "AutoAddGPU" "false"
EndSection
Section "Device"
  Identifier "card"
  Driver "dummy"
  VideoRam 64000
EndSection
Section "Screen"
  Identifier "screen"
  Device "card"
  DefaultDepth 24
  SubSection "Display"
    Depth 24
    Virtual 2048 1200
  EndSubSection
EndSection
"""


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Screen:
    def __init__(self, display):
        self.display, self.children = display, []
        self.env = os.environ | {"DISPLAY": display, "XDG_SESSION_TYPE": "x11"}
        self.env.pop("WAYLAND_DISPLAY", None)

    def run(self, *command):
        return subprocess.run(
            command, env=self.env, check=True, capture_output=True, text=True
        ).stdout

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.children.append(subprocess.Popen(list(map(str, command)), env=self.env, **pipes))
        return self.children[-1]

    def phaseloop(self, *arguments):
        return self.start(sys.executable, "-m", "phaseloop", *arguments)

    def start_window_manager(self):
        need(shutil.which("openbox"), "openbox")
        self.start("openbox")
        with self.client() as client:
            atom = client.intern_atom("_NET_SUPPORTING_WM_CHECK")
            wait_for(lambda: client.screen().root.get_full_property(atom, 0))

    def set_mode(self, output, shape, *more):
        (rows, columns), name = shape, f"{output}-{shape[1]}x{shape[0]}"
        timing = [columns + 8 * i for i in range(4)] + [rows + 2 * i for i in range(4)]
        clock = timing[3] * timing[7] * 60 / 1e6
        self.run("xrandr", "--newmode", name, str(clock), *map(str, timing))
        self.run("xrandr", "--addmode", output, name)
        self.run("xrandr", "--output", output, "--mode", name, *more)
        self.run("xrandr", "-q")  # until this query, GLFW does not see the output

    @contextmanager
    def client(self):
        from Xlib.display import Display

        client = Display(self.display)
        try:
            yield client
        finally:
            client.close()

    def pixels(self, shape=SLM, left=DESKTOP[1]):
        """(3, rows, columns) RGB."""
        with self.client() as client:
            image = client.screen().root.get_image(left, 0, shape[1], shape[0], 2, 0xFFFFFFFF)
        return np.frombuffer(image.data, np.uint8).reshape(*shape, 4).transpose(2, 0, 1)[2::-1]


@contextmanager
def _server(*command):
    read, write = os.pipe()
    options = ["-displayfd", str(write), "-nolisten", "tcp", "-noreset"]
    server = subprocess.Popen([*command, *options], pass_fds=[write], stderr=subprocess.DEVNULL)
    os.close(write)
    with os.fdopen(read) as pipe:
        number = pipe.readline().strip()
    screen = Screen(f":{number}")
    try:
        need(number, f"{command[0]} to start")
        yield screen
    finally:
        for child in screen.children:
            child.kill()
            child.communicate()
        server.terminate()
        server.wait()


@contextmanager
def two_monitors(folder):
    need(XORG.exists() and shutil.which("xrandr"), "Xorg with its dummy driver, and xrandr")
    (folder / "xorg.conf").write_text(_CONFIG)
    with _server(XORG, "-config", folder / "xorg.conf", "-logfile", folder / "xorg.log") as screen:
        screen.set_mode("DUMMY0", DESKTOP, "--primary")
        screen.set_mode("DUMMY1", SLM, "--pos", f"{DESKTOP[1]}x0")
        yield screen


@contextmanager
def one_monitor():
    """Xvfb: it has no refresh rate, and a gamma ramp of zeros."""
    need(shutil.which("Xvfb"), "Xvfb")
    with _server("Xvfb", "-screen", "0", f"{SLM[1]}x{SLM[0]}x24") as screen:
        yield screen
