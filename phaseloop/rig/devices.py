"""The rig file's optional tables: a device is on the table if its table is in the file."""

from typing import Annotated, Literal

from pydantic import (
    Field,
)

from phaseloop.rig.fields import Number, Pixels, Section, Several


class CameraSettings(Section):
    toml_name = "camera"
    serial: Annotated[str | None, Field(coerce_numbers_to_str=True)] = None
    exposure_ms: Annotated[Number, Field(ge=0.2, le=30000)] = 16.667
    gain_db: Number = 0
    average: Annotated[int, Field(strict=True, ge=1, le=256)] = 1
    trigger: Literal["hardware", "software"] | None = None  # by default hardware, with an Arduino
    trigger_line: Literal["Line0", "Line1", "Line2", "Line3"] = "Line0"


Milliseconds = Annotated[Number, Field(ge=0, le=1000)]


class ArduinoSettings(Section):
    toml_name = "arduino"
    port: str | None = None
    laser_lead_ms: Annotated[Milliseconds, Field(le=200)] = 1  # lit before and after an exposure
    sync_edge: Literal["rising", "falling"] = "rising"
    # For the display's red, green and blue channels; by default each has most of a third.
    strobe_delay_ms: tuple[Milliseconds, Milliseconds, Milliseconds] | None = None
    strobe_width_ms: tuple[Milliseconds, Milliseconds, Milliseconds] | None = None


class LensSettings(Section):
    toml_name = "lens"
    plane_steps: Several[Annotated[int, Field(strict=True, ge=0, le=32767)]]
    reply_lag: Literal[0, 1] = 0


Chance = Annotated[Number, Field(ge=0, le=1)]


class Simulation(Section):
    toml_name = "simulation"
    seed: Annotated[int, Field(strict=True, ge=0)] = 0
    flaws: Annotated[Number, Field(ge=0, le=3)] = 1  # scales every optical flaw; 0 is none
    camera_width: Annotated[Pixels, Field(le=8192)] = 960
    camera_height: Annotated[Pixels, Field(le=8192)] = 720
    camera_colour: bool = False
    camera_orientation: Annotated[int, Field(strict=True, ge=0, le=7)] | None = None
    display_delay_ms: Milliseconds = 30
    response_ms: Milliseconds = 6  # the liquid crystal's time constant
    missed_triggers: Chance = 0
    incomplete_frames: Chance = 0
    extra_frames: Chance = 0
    slow_flips: Chance = 0  # up to three settling times late
    unplug_camera_after: Annotated[int, Field(strict=True, ge=0)] | None = None  # photos
