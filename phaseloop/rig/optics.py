"""The rig file's tables about light: the SLM, the optics and the grey-level encoding."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from phaseloop.rig.fields import File, Number, Pixels, Positive, Several, Table, nested

MOST_PLANES = 32


class Slm(Table):
    toml_name = "slm"
    width: Annotated[Pixels, Field(le=4160)]
    height: Annotated[Pixels, Field(le=2464)]
    pitch_um: Annotated[Number, Field(ge=0.1, le=1000)]
    refresh_hz: Annotated[Number, Field(ge=1, le=2000)] = 60
    settle_ms: Annotated[Number, Field(ge=0, le=5000)] = 100  # from a flip to a steady pattern
    monitor: str | None = None
    panel: Literal["sequential", "mono"] = "sequential"
    channel_order: Literal["rgb", "rbg", "grb", "gbr", "brg", "bgr"] = "rgb"


class Optics(Table):
    toml_name = "optics"
    wavelengths_nm: Several[Annotated[Number, Field(ge=200, le=12000)]]
    planes_mm: Annotated[
        tuple[Several[Annotated[Number, Field(ge=-1e4, le=1e4)]], ...], BeforeValidator(nested)
    ]
    planes_diopters: Several[Number] = (0.0,)
    aperture: Several[Annotated[Number, Field(ge=0.02)]] | None = None
    iris_mm: Positive | None = None  # diameter
    lens_mm: Positive | None = None  # focal length of the lens before the iris
    roi_width: Pixels | None = None
    roi_height: Pixels | None = None

    @model_validator(mode="after")
    def _consistent(self) -> "Optics":
        colours, planes = len(self.wavelengths_nm), len(self.planes_diopters)
        if colours not in (1, 3):
            raise ValueError(f"wavelengths_nm has {colours} values; give one, or three")
        if sorted(set(self.wavelengths_nm), reverse=True) != list(self.wavelengths_nm):
            raise ValueError("list wavelengths_nm as red, green, blue: the longest first")
        for distances in self.planes_mm:
            if len(distances) > MOST_PLANES:
                raise ValueError(
                    f"planes_mm has {len(distances)} planes; the limit is {MOST_PLANES}"
                )
            if len(distances) != planes:
                raise ValueError(
                    f"planes_diopters needs a value for each of {len(distances)} planes_mm"
                )
        if len(set(self.planes_diopters)) < planes:
            raise ValueError("two planes have the same planes_diopters")
        if (self.iris_mm is None) != (self.lens_mm is None):
            raise ValueError("iris_mm and lens_mm go together; give both or neither")
        if self.iris_mm and self.aperture:
            raise ValueError("describe the iris by aperture or by iris_mm and lens_mm, not both")
        return self


class Encoding(Table):
    toml_name = "encoding"
    sign: Literal[1, -1] = 1
    full_turn_level: Several[Annotated[Number, Field(ge=2, le=1024)]] | None = None
    lut: Several[File] | None = None
    flatness: Several[File] | None = None
    flip_horizontal: bool = False
    flip_vertical: bool = False

    @model_validator(mode="after")
    def _one_response(self) -> "Encoding":
        if self.lut and self.full_turn_level:
            raise ValueError("a lut already sets the level of a full turn; remove full_turn_level")
        return self
