"""The typed, frozen description of an optical table, and its TOML file."""

from phaseloop.rig.devices import ArduinoSettings, CameraSettings, LensSettings, Simulation
from phaseloop.rig.loading import load_rig, preset_names, preset_text
from phaseloop.rig.rig import COLOURS, Rig

__all__ = [
    "COLOURS", "ArduinoSettings", "CameraSettings", "LensSettings", "Rig", "Simulation",
    "load_rig", "preset_names", "preset_text",
]  # fmt: skip
