"""Opens a rig's devices, real or simulated, as one unit."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from phaseloop.drivers.arduino import Arduino
from phaseloop.drivers.by_hand import HandLasers, HandLens, Prompt, ask_on_terminal
from phaseloop.drivers.devices import Camera
from phaseloop.drivers.display import Display, Headless
from phaseloop.drivers.lens import CanonLens
from phaseloop.drivers.spinnaker import SpinnakerCamera
from phaseloop.errors import InputError
from phaseloop.rig import Rig
from phaseloop.runtime.devices import Table
from phaseloop.runtime.pacing import Clock


@contextmanager
def open_table(
    rig: Rig,
    monitor: str | None = None,
    *,
    camera: bool = True,
    slm: bool = True,
    live: bool = False,
    prompt: Prompt = ask_on_terminal,
) -> Iterator[Table]:
    """However the block ends, the lasers go off first.

    Args:
        camera: False leaves the camera closed.
        slm: False leaves a real SLM closed.
        live: a simulated table runs in real time; otherwise its waits take no time.
        prompt: asks a person to do what the rig has no device for.
    """
    if monitor and (rig.simulation or not slm):
        raise InputError("A headless or simulated run opens no monitor; drop --monitor.")
    with ExitStack() as stack:
        if rig.simulation:
            from phaseloop.sim.table import simulated_table

            arduino = _arduino(rig, stack) if rig.arduino and rig.arduino.port else None
            table = simulated_table(rig, arduino, camera, live, prompt)
            if table.controller:
                stack.callback(table.controller.close)
            yield table
            return
        display: Display = Headless()
        if slm:
            from phaseloop.drivers.slm import Slm

            display = stack.enter_context(Slm(rig, monitor))
        eye: Camera | None = None
        if camera and rig.camera:
            eye = stack.enter_context(closing(SpinnakerCamera(rig.camera, rig.hardware_trigger)))
        arduino = _arduino(rig, stack) if rig.arduino else None
        lens = (
            CanonLens(rig.lens, arduino.exchange) if arduino and rig.lens else HandLens(rig, prompt)
        )
        yield Table(rig, display, eye, arduino, arduino or HandLasers(prompt), lens, Clock())


def _arduino(rig: Rig, stack: ExitStack) -> Arduino:
    assert rig.arduino
    return stack.enter_context(closing(Arduino(rig.arduino)))
