"""The typed, frozen description of an optical table, and its TOML file.

Keys carry their units. The properties give metres, and sizes as (rows, columns).
"""

import difflib
import sys
from importlib import resources
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from phaseloop.errors import InputError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

COLOURS = ("red", "green", "blue")
MOST_PLANES = 32
_PRESETS = resources.files("phaseloop") / "presets"


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _nested(value: Any) -> Any:
    value = _listed(value)
    return value if value and isinstance(value[0], list | tuple) else [value]


def _beside_rig(path: Path, info: ValidationInfo) -> Path:
    return Path(info.context or "", path.expanduser())


T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(min_length=1)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Pixels = Annotated[int, Field(strict=True, ge=2)]
File = Annotated[Path, AfterValidator(_beside_rig)]


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                homes = [n for n, f in Rig.model_fields.items() if key in _keys(f.annotation)]
                nearest = difflib.get_close_matches(key, cls.model_fields, 1, 0)[0]
                hint = f"it belongs in [{homes[0]}]" if homes else f"did you mean {nearest!r}?"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return data


def _keys(table: Any) -> list[str]:
    return list(getattr(table, "model_fields", ()))


class Slm(_Table):
    width: Annotated[Pixels, Field(le=4160)]
    height: Annotated[Pixels, Field(le=2464)]
    pitch_um: Annotated[Number, Field(ge=0.1, le=1000)]
    refresh_hz: Annotated[Number, Field(ge=1, le=2000)] = 60
    monitor: str | None = None
    panel: Literal["sequential", "mono"] = "sequential"
    channel_order: Literal["rgb", "rbg", "grb", "gbr", "brg", "bgr"] = "rgb"


class Optics(_Table):
    wavelengths_nm: Several[Annotated[Number, Field(ge=200, le=12000)]]
    planes_mm: Annotated[
        tuple[Several[Annotated[Number, Field(ge=-1e4, le=1e4)]], ...], BeforeValidator(_nested)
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


class Encoding(_Table):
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


# Keys with a value for each wavelength, and whether one value may stand for all.
_PER_WAVELENGTH = {
    ("optics", "wavelengths_nm"): False,
    ("optics", "planes_mm"): True,
    ("optics", "aperture"): True,
    ("encoding", "full_turn_level"): True,
    ("encoding", "lut"): False,
    ("encoding", "flatness"): False,
}


class Rig(_Table):
    slm: Slm
    optics: Optics
    encoding: Encoding = Encoding()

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

    @property
    def shape(self) -> tuple[int, int]:
        return self.slm.height, self.slm.width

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


def preset_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in _PRESETS.iterdir())


def preset_text(name: str) -> str:
    if name not in preset_names():
        raise InputError(f"There is no preset {name!r}; choose from {', '.join(preset_names())}.")
    return (_PRESETS / f"{name}.toml").read_text("utf-8")


def load_rig(source: str | Path = "paper-vr") -> Rig:
    """From a preset's name or a TOML file."""
    path = Path(source)
    if str(source) not in preset_names() and not path.is_file():
        raise InputError(
            f"{source} is neither a rig file nor a preset ({', '.join(preset_names())})."
        )
    try:
        text = path.read_text("utf-8-sig") if path.is_file() else preset_text(str(source))
        return Rig.model_validate(tomllib.loads(text), context=path.resolve().parent)
    except UnicodeDecodeError:
        raise InputError(f"{source} is not UTF-8 text; save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{source} is not valid TOML: {error}. Write decimals with a point, and put text in "
            "straight quotes (single ones round a Windows path)."
        ) from None
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(part for part in first["loc"] if isinstance(part, str))
        problem = first["msg"].removeprefix("Value error, ")
        if not isinstance(first["input"], dict):
            problem += f", not {first['input']!r}"
        raise InputError(
            f"{source}: {where}{': ' * bool(where)}{problem}".rstrip(".")
            + "." * (problem[-1] != "?")
        ) from None
