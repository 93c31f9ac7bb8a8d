"""The simulated camera: a `Camera` that looks at the simulated SLM, with faults on request."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from phaseloop.drivers.devices import Photo
from phaseloop.errors import DeviceError
from phaseloop.rig import Rig
from phaseloop.runtime.pacing import Clock
from phaseloop.sim.controller import Light
from phaseloop.sim.optics import Beam
from phaseloop.sim.panel import SimulatedSlm
from phaseloop.sim.sensor import Sensor

_READOUT_SECONDS = 0.012
_IGNORED_TRIGGERS = 2  # the first ones, as on a Grasshopper3


@dataclass(frozen=True)
class Exposure:
    id: int
    start: float
    end: float
    light: Light
    focus: float


class SimulatedCamera:
    name = "simulated camera"

    def __init__(
        self, rig: Rig, clock: Clock, slm: SimulatedSlm,
        light: Callable[[], Light], focus: Callable[[], float],
    ) -> None:  # fmt: skip
        assert rig.simulation and rig.camera
        self._rig, self._faults, self._clock, self._slm = rig, rig.simulation, clock, slm
        self._light, self._focus = light, focus
        self.sensor = Sensor(rig)
        self.mosaic, self.exposure = self.sensor.mosaic, rig.camera.exposure_ms * 1e-3
        self.beams = {colour: Beam(rig, index) for index, colour in enumerate(rig.colours)}
        self._rng = np.random.default_rng([self._faults.seed, 5])
        self._queue: deque[Exposure] = deque()
        self._triggers = self._exposures = 0

    def set_exposure(self, seconds: float) -> None:
        self.exposure = min(max(seconds, 1e-5), 30)

    def trigger(self) -> None:
        if not self._rig.hardware_trigger:
            self.pulse(self._clock.now(), self._light())

    def pulse(self, time: float, light: Light) -> None:
        """The trigger's wire."""
        self._triggers += 1
        if self._triggers <= _IGNORED_TRIGGERS or self._rng.random() < self._faults.missed_triggers:
            return
        self._begin(time, light)
        if self._rng.random() < self._faults.extra_frames:  # a glitch, once the laser is off again
            self._begin(time + self.exposure + self._rng.uniform(0.012, 0.2), self._light())

    def grab(self, timeout: float) -> Photo | None:
        limit = self._faults.unplug_camera_after
        if limit is not None and self._exposures > limit:
            raise DeviceError(
                f"The {self.name} was unplugged. Plug it in and run the command again."
            )
        first = min(self._queue, key=lambda exposure: exposure.end, default=None)
        wait = first.end + _READOUT_SECONDS - self._clock.now() if first else np.inf
        self._clock.sleep(max(0, min(wait, timeout)))
        if first is None or wait > timeout:
            return None
        self._queue.remove(first)
        whole = self._rng.random() >= self._faults.incomplete_frames
        return Photo(self.render(first) if whole else None, first.id, first.start)

    def close(self) -> None:
        self._queue.clear()

    def render(self, exposure: Exposure) -> np.ndarray:
        frames, doses = self._slm.blend(exposure.start, exposure.end), {}
        for colour, share in exposure.light.items():
            beam, channel = self.beams[colour], self._rig.slm.channel_order.index(colour[0])
            channel = 1 if self._rig.slm.panel == "mono" else channel
            phase = sum(weight * beam.phase(pixels[..., channel]) for weight, pixels in frames)
            seconds = share * (exposure.end - exposure.start) * self._rng.normal(1, 0.002)
            seconds *= beam.power
            doses[colour] = beam.intensity(np.asarray(phase), exposure.focus) * seconds
        return self.sensor.read(doses, exposure.focus)

    def _begin(self, time: float, light: Light) -> None:
        self._queue.append(
            Exposure(self._exposures, time, time + self.exposure, light, self._focus())
        )
        self._exposures += 1
