"""The devices of one table, as the runtime is handed them. `phaseloop.table` opens them."""

from dataclasses import dataclass

from phaseloop.drivers.by_hand import HandLasers
from phaseloop.drivers.devices import Camera, Controller, Lens
from phaseloop.drivers.display import Display
from phaseloop.rig import Rig
from phaseloop.runtime.pacing import Clock


@dataclass(frozen=True)
class Table:
    rig: Rig
    display: Display
    camera: Camera | None
    controller: Controller | None
    lasers: Controller | HandLasers
    lens: Lens
    clock: Clock
