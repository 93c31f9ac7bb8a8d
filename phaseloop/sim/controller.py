"""The simulated Arduino and lens."""

import math
import threading
from collections.abc import Callable, Sequence

from phaseloop.drivers.devices import CLOCK_SECONDS, WATCHDOG_SECONDS, Controller, Field, Status
from phaseloop.errors import DeviceError
from phaseloop.rig import Rig
from phaseloop.runtime.pacing import Clock
from phaseloop.sim.optics import through

Light = dict[str, float]  # the share of the time that each laser is on


class SimulatedController:
    """A `Controller`. If `real` is given, every call goes to that as well."""

    name = "simulated Arduino"

    def __init__(self, rig: Rig, clock: Clock, real: Controller | None) -> None:
        self._period, self._clock, self._real = 1 / rig.slm.refresh_hz, clock, real
        self._lead = rig.arduino.laser_lead_ms * 1e-3 if rig.arduino else 0.0
        self.on_pulse: Callable[[float, Light], None] = lambda time, light: None
        self._light: Light = {}
        self._strobing = self._starved = False
        self._heard, self._pulses, self._pulse_time = clock.now(), 0, 0.0
        self._lock = threading.Lock()

    @property
    def light(self) -> Light:
        return self._light if self._clock.now() < self._heard + WATCHDOG_SECONDS else {}

    def hold(self, colour: str | None) -> None:
        self._hear(lambda real: real.hold(colour))
        self._light, self._strobing = {colour: 1.0} if colour else {}, False

    def strobe(self, fields: Sequence[Field]) -> None:
        self._hear(lambda real: real.strobe(fields))
        self._light, self._strobing = {f.colour: f.width / self._period for f in fields}, True

    def flash(self, colour: str | None, exposure: float) -> None:
        self._hear(lambda real: real.flash(colour, exposure))
        self._light, self._strobing = {}, False
        self._pulse(self._clock.now() + self._lead, {colour: 1.0} if colour else {})

    def trigger(self) -> None:
        self._hear(lambda real: real.trigger())
        now = self._clock.now()
        self._pulse(
            math.ceil(now / self._period) * self._period if self._strobing else now, self._light
        )

    def status(self) -> Status:
        real = self._real.status() if self._real else None
        self._hear(lambda real: None)
        lit = None if self._strobing else next(iter(self._light), None)
        syncs = real.syncs if real else int(self._clock.now() / self._period) % 65536
        return Status(lit, self._pulses, self._pulse_time % CLOCK_SECONDS, syncs)

    def close(self) -> None:
        self._light = {}

    def _hear(self, forward: Callable[[Controller], object]) -> None:
        if self._real:
            forward(self._real)
        with self._lock:
            self._starved |= self.light != self._light
            if self._starved:
                raise DeviceError(
                    f"The lasers are off, because the {self.name} heard nothing for 0.4 s."
                )
            self._heard = self._clock.now()

    def _pulse(self, time: float, light: Light) -> None:
        self._pulses, self._pulse_time = self._pulses + 1, time
        self.on_pulse(time, light)


class SimulatedLens:
    """A `MotorLens` whose planes are near the steps that the rig lists."""

    def __init__(self, plane_steps: Sequence[int], clock: Clock) -> None:
        self._plane_steps, self._clock, self._steps = plane_steps, clock, 0

    @property
    def plane(self) -> float:
        return through(self._steps, self._plane_steps, range(len(self._plane_steps)), 1 / 60)

    def focus(self, plane: int) -> None:
        self.move_to(self._plane_steps[plane])

    def move_to(self, steps: int) -> None:
        self._clock.sleep(abs(steps - self._steps) * 0.5e-3)
        self._steps = steps

    def position(self) -> int:
        return self._steps
