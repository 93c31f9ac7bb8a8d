"""Wires the simulated devices together."""

from phaseloop.drivers.by_hand import HandLasers, HandLens, Prompt
from phaseloop.drivers.devices import Controller
from phaseloop.rig import Rig
from phaseloop.runtime.devices import Table
from phaseloop.runtime.pacing import Clock
from phaseloop.sim.camera import SimulatedCamera
from phaseloop.sim.controller import Light, SimulatedController, SimulatedLens
from phaseloop.sim.panel import SimulatedSlm


def instant_clock() -> Clock:
    """Time passes only when something waits, and the wait is over at once."""
    seconds = 0.0

    def sleep(duration: float) -> None:
        nonlocal seconds
        seconds += duration

    return Clock(lambda: seconds, sleep)


def simulated_table(
    rig: Rig, arduino: Controller | None, use_camera: bool, live: bool, prompt: Prompt
) -> Table:
    """It has the devices that the rig lists, and a person who does as prompted for the rest."""
    clock = Clock() if live or arduino else instant_clock()
    slm, hands = SimulatedSlm(rig, clock), HandLasers(prompt)
    controller = SimulatedController(rig, clock, arduino) if rig.arduino else None
    lens = SimulatedLens(rig.lens.plane_steps, clock) if rig.lens else HandLens(rig, prompt)

    def light() -> Light:
        if controller:
            return controller.light
        lit = [colour for colour in rig.colours if colour in (hands.lit or "")]
        return {colour: 1 / len(lit) for colour in lit}

    camera = None
    if use_camera and rig.camera:
        camera = SimulatedCamera(rig, clock, slm, light, lambda: lens.plane or 0)
        if controller and rig.hardware_trigger:
            controller.on_pulse = camera.pulse
    return Table(rig, slm, camera, controller, controller or hands, lens, clock)
