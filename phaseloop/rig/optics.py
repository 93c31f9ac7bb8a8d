"""The rig file's tables about light: the SLM, the optics and the grey-level encoding."""

from typing import Annotated, Literal

from pydantic import (
    BeforeValidator,
    Field,
    model_validator,
)

from phaseloop.rig.fields import File, Number, Pixels, Positive, Section, Several, nested

MOST_PLANES = 32
# The mirror heights of TI's 0.67 inch phase light modulator, as shares of its stroke.
_PLM_HEIGHTS = (
    0, 0.0126, 0.0259, 0.0495, 0.071, 0.0878, 0.1382, 0.2153,
    0.3274, 0.361, 0.4204, 0.5046, 0.5916, 0.673, 0.8254, 1,
)  # fmt: skip


class SlmSettings(Section):
    toml_name = "slm"
    width: Annotated[Pixels, Field(le=4160)]
    height: Annotated[Pixels, Field(le=2464)]
    pitch_um: Annotated[Number, Field(ge=0.1, le=1000)]
    refresh_hz: Annotated[Number, Field(ge=1, le=2000)] = 60
    settle_ms: Annotated[Number, Field(ge=0, le=5000)] = 100  # from a flip to a steady pattern
    monitor: str | None = None
    panel: Literal["sequential", "mono"] = "sequential"
    channel_order: Literal["rgb", "rbg", "grb", "gbr", "brg", "bgr"] = "rgb"


class Optics(Section):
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


class Encoding(Section):
    toml_name = "encoding"
    sign: Literal[1, -1] = 1
    full_turn_level: Several[Annotated[Number, Field(ge=2, le=1024)]] | None = None
    lut: Several[File] | None = None
    state_turns: Annotated[tuple[Number, ...], Field(min_length=2, max_length=256)] | None = None
    plm: bool = False
    flatness: Several[File] | None = None
    flip_horizontal: bool = False
    flip_vertical: bool = False

    @model_validator(mode="after")
    def _one_response(self) -> "Encoding":
        if self.lut and self.full_turn_level:
            raise ValueError("a lut already sets the level of a full turn; remove full_turn_level")
        if self.states and (self.lut or self.full_turn_level):
            raise ValueError("state_turns and plm give every phase; remove lut and full_turn_level")
        if self.plm and len(self.states) != len(_PLM_HEIGHTS):
            raise ValueError(f"a PLM has {len(_PLM_HEIGHTS)} states, not {len(self.states)}")
        if self.states and not 0 < max(self.states) - min(self.states) <= 4:
            raise ValueError("state_turns are in turns, so they span about 1")
        return self

    @property
    def states(self) -> tuple[float, ...]:
        """The phase of each of a panel's few states, in turns. They share the levels evenly."""
        return self.state_turns or tuple(15 / 16 * h for h in _PLM_HEIGHTS if self.plm)
