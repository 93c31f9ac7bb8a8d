"""The whole table. Keys carry their units; properties give metres, seconds and (rows, columns)."""

from pydantic import (
    model_validator,
)

from phaseloop.errors import InputError
from phaseloop.rig.devices import ArduinoSettings, CameraSettings, LensSettings, Simulation
from phaseloop.rig.fields import Section, T
from phaseloop.rig.optics import Encoding, Optics, SlmSettings

COLOURS = ("red", "green", "blue")

# Keys with a value for each wavelength, and whether one value may stand for all.
_PER_WAVELENGTH = {
    ("optics", "wavelengths_nm"): False,
    ("optics", "planes_mm"): True,
    ("optics", "aperture"): True,
    ("encoding", "full_turn_level"): True,
    ("encoding", "lut"): False,
    ("encoding", "flatness"): False,
}


class Rig(Section):
    slm: SlmSettings
    optics: Optics
    encoding: Encoding = Encoding()
    camera: CameraSettings | None = None
    arduino: ArduinoSettings | None = None
    lens: LensSettings | None = None
    simulation: Simulation | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Rig":
        count = len(self.wavelengths)
        for (table, key), shared in _PER_WAVELENGTH.items():
            values = getattr(getattr(self, table), key)
            if values and len(values) != count and not (shared and len(values) == 1):
                raise ValueError(
                    f"{key} has {len(values)} entries; give one for each of {count} wavelengths"
                )
        if self.region[0] > self.shape[0] or self.region[1] > self.shape[1]:
            raise ValueError("roi_width and roi_height must not exceed the SLM's width and height")
        if min(aperture or 1 for aperture in self.apertures) < 0.02:
            raise ValueError("this iris passes almost nothing; iris_mm and lens_mm are both in mm")
        return self

    @model_validator(mode="after")
    def _devices_agree(self) -> "Rig":
        if not self.arduino and (self.lens or self.hardware_trigger):
            raise ValueError("[lens] and a hardware trigger need an [arduino]")
        if self.lens and len(self.lens.plane_steps) != self.plane_count:
            raise ValueError(f"plane_steps needs a value for each of {self.plane_count} planes")
        if self.arduino:
            spans = sorted((delay, delay + width) for delay, width in self.strobe_timing)
            starts = [start for start, _ in spans[1:]] + [1 / self.slm.refresh_hz]
            if any(end > start + 1e-7 for (_, end), start in zip(spans, starts, strict=True)):
                raise ValueError("the strobe's fields must not overlap, or outlast a refresh")
        return self

    @property
    def hardware_trigger(self) -> bool:
        default = "hardware" if self.arduino else "software"
        return bool(self.camera and (self.camera.trigger or default) == "hardware")

    @property
    def strobe_timing(self) -> list[tuple[float, float]]:
        """(delay, width) of the light in each of the display's three channels."""
        third, settings = 1e3 / self.slm.refresh_hz / 3, self.arduino or ArduinoSettings()
        delays = settings.strobe_delay_ms or [(channel + 0.3) * third for channel in range(3)]
        widths = settings.strobe_width_ms or [0.6 * third] * 3
        return [(d * 1e-3, w * 1e-3) for d, w in zip(delays, widths, strict=True)]

    @property
    def shape(self) -> tuple[int, int]:
        return self.slm.height, self.slm.width

    @property
    def screen(self) -> tuple[int, int]:
        """The monitor's size. A PLM takes 2x2 pixels for each mirror."""
        return (2 * self.slm.height, 2 * self.slm.width) if self.encoding.plm else self.shape

    @property
    def region(self) -> tuple[int, int]:
        return self.optics.roi_height or self.slm.height, self.optics.roi_width or self.slm.width

    @property
    def pitch(self) -> float:
        return self.slm.pitch_um * 1e-6

    @property
    def wavelengths(self) -> list[float]:
        return [nm * 1e-9 for nm in self.optics.wavelengths_nm]

    @property
    def colours(self) -> list[str]:
        """The picture channel that each wavelength shows."""
        if len(self.wavelengths) == 3:
            return list(COLOURS)
        nm = self.optics.wavelengths_nm[0]
        return ["red" if nm > 580 else "green" if nm >= 500 else "blue"]

    @property
    def plane_count(self) -> int:
        return len(self.optics.planes_diopters)

    @property
    def distances(self) -> list[list[float]]:
        """For each wavelength, each plane's distance from the SLM."""
        return [[mm * 1e-3 for mm in planes] for planes in self.each(self.optics.planes_mm)]

    @property
    def apertures(self) -> list[float | None]:
        """For each wavelength, the iris's radius over the Nyquist frequency."""
        iris, lens = self.optics.iris_mm, self.optics.lens_mm
        if iris and lens:
            return [iris / lens * self.pitch / wavelength for wavelength in self.wavelengths]
        return self.each(self.optics.aperture or (None,))

    def checked_plane(self, plane: int | None) -> int:
        """That plane, or with None the middle one."""
        if plane is not None and not 0 <= plane < self.plane_count:
            raise InputError(
                f"There is no plane {plane}; this rig has 0 to {self.plane_count - 1}."
            )
        return self.plane_count // 2 if plane is None else plane

    def channels(self) -> tuple[int, int, int]:
        """The wavelength that each of the display's red, green and blue channels carries."""
        if len(self.wavelengths) == 1:
            return 0, 0, 0
        if self.slm.panel == "mono":
            raise InputError("A mono panel shows one wavelength; pass --colour red, green or blue.")
        red, green, blue = ("rgb".index(letter) for letter in self.slm.channel_order)
        return red, green, blue

    def each(self, values: tuple[T, ...]) -> list[T]:
        """One value for each wavelength, from either that or a single value."""
        return list(values) * (len(self.wavelengths) // len(values))

    def only(self, colour: str | None) -> "Rig":
        """The same table with just that laser on. With None, the table as it is."""
        if colour is None:
            return self
        if colour not in self.colours:
            raise InputError(f"This rig has no {colour} laser; it has {', '.join(self.colours)}.")
        data = self.model_dump()
        for table, key in _PER_WAVELENGTH:
            if data[table][key]:
                data[table][key] = [self.each(data[table][key])[self.colours.index(colour)]]
        single = Rig.model_validate(data)
        if single.colours != [colour]:
            nm = single.optics.wavelengths_nm[0]
            raise InputError(f"This rig's {colour} laser is {nm:g} nm, which is not {colour}.")
        return single
