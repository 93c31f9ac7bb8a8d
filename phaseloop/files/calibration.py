"""What was measured of a table: a folder of data only. The format is in docs/calibration.md."""

import copy
import hashlib
import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors.numpy
from pydantic import BaseModel, ConfigDict, Field

from phaseloop.errors import InputError
from phaseloop.files.lut import read_flatness, read_lut
from phaseloop.files.output import REPORT_NAME, write_atomically, write_json, writing
from phaseloop.files.reading import reading
from phaseloop.rig import Rig

FORMAT = 1
MANIFEST = "calibration.json"
# The names of all the files that belong to one.
WRITTEN = (
    rf"calibration\.json|{REPORT_NAME}|(failed|timing|focus)\.png"
    r"|(red|green|blue)(_[a-z]+\.png|-[a-z]+-[0-9a-f]{16}\.safetensors)"
)

_Arrays = Annotated[str, Field(pattern=r"^[a-z]+-[a-z]+-[0-9a-f]{16}\.safetensors$")]
_Response = Annotated[list[float], Field(min_length=256, max_length=256)]  # radians, by level


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Exposure(_Record):
    seconds: float
    gain_db: float
    dark: _Arrays  # raw pixels with no laser on


class Timing(_Record):
    latency_ms: float  # from presenting a frame until it starts to show
    settle_ms: float  # until it is steady


class Iris(_Record):
    """Over the Nyquist frequency."""

    radius: Annotated[float, Field(gt=0)]
    down: float = 0.0
    across: float = 0.0


NO_IRIS = Iris(radius=2.0)


class Warp(_Record):
    """From the SLM's pixels to the camera's: see `optics.warp`."""

    camera: tuple[int, int]  # rows, columns
    terms: list[tuple[int, int, float, float]]  # powers of x and y; their weights in x and y


class NetworkSize(_Record):
    """By default the paper's."""

    width: int = 32
    levels: int = 8
    target_width: int = 8
    target_levels: int = 5


class Fitted(_Record):
    name: str
    size: NetworkSize
    planes: tuple[int, ...]  # that it was trained on
    iris: Iris | None  # that it was built with
    response: _Response
    weights: _Arrays
    run: str  # a digest of the data and the settings
    scores: dict[str, float]


class Laser(_Record):
    """Each is None until its step has run."""

    rig: dict[str, Any]
    exposure: Exposure | None = None
    response: _Response | None = None
    flatness: _Arrays | None = None  # in turns
    iris: Iris | None = None
    white: Annotated[float, Field(gt=0)] | None = None  # counts a second, at a gain of 0 dB
    registration: list[Warp] | None = None  # by plane
    model: Fitted | None = None


class _Stored(_Record):
    format: int = FORMAT
    rig: dict[str, Any]
    timing: Timing | None = None
    lens_steps: list[int] | None = None
    lasers: dict[str, Laser] = {}
    pictures: dict[Annotated[str, Field(pattern=r"^[a-z_]+\.png$")], str] = {}  # and captions


class Calibration:
    """A change is written at once, and the folder is whole at every moment: arrays go into new
    files, and count only when `calibration.json` has been replaced."""

    def __init__(self, folder: str | Path, rig: Rig, *, extend: bool = False) -> None:
        """It must be this rig's. With `extend` it may lack some of the colours, or not exist."""
        self.folder, self.rig = Path(folder), rig
        ours = {colour: Laser(rig=_laser_keys(rig.only(colour))) for colour in rig.colours}
        self.stored, self._unmeasured = _Stored(rig=_panel_keys(rig)), ours
        if extend and not (self.folder / MANIFEST).exists():
            return
        stored = _read(self.folder)
        pairs = [(stored.rig, self.stored.rig)]
        pairs += [(stored.lasers[c].rig, ours[c].rig) for c in ours if c in stored.lasers]
        for theirs, mine in pairs:
            if key := next((key for key in mine if theirs.get(key) != mine[key]), None):
                raise InputError(
                    f"{folder} is the calibration of another rig: its {key} is {theirs.get(key)}, "
                    f"not {mine[key]}. Pass the --rig that it was made for, or calibrate this one."
                )
        if not extend and (missing := [c for c in ours if c not in stored.lasers]):
            raise InputError(
                f"{folder} has nothing for the {missing[0]} laser; calibrate that too, or choose "
                f"from {', '.join(stored.lasers) or 'none'} with --colour."
            )
        self.stored = stored

    def laser(self, colour: str) -> Laser:
        return self.stored.lasers.get(colour) or self._unmeasured[colour]

    def response(self, colour: str) -> np.ndarray | None:
        """The phase of each grey level: a model's, or else the one that was measured."""
        laser = self.laser(colour)
        response = laser.model.response if laser.model else laser.response
        return None if response is None else np.array(response)

    def flatness(self, colour: str) -> np.ndarray | None:
        name = self.laser(colour).flatness
        return self.read_arrays(name)["turns"] if name else None

    def registration(self, colour: str) -> list[Warp]:
        """For work that cannot do without."""
        if warps := self.laser(colour).registration:
            return warps
        raise InputError(
            f"The camera's pixels are not registered to the SLM's in {colour}; run `phaseloop "
            f"calibrate registration -o {self.folder}`."
        )

    def white_balance(self) -> list[float]:
        """For each of the rig's colours, the amplitude that matches the weakest one's white."""
        whites = [self.laser(colour).white or 0 for colour in self.rig.colours]
        return [(min(whites) / white) ** 0.5 if all(whites) else 1.0 for white in whites]

    def measured_rig(self, colour: str | None = None) -> Rig:
        """The rig, or one laser of it, with the iris that was found."""
        rig = self.rig.only(colour)
        found = [(laser.model or laser).iris for laser in map(self.laser, rig.colours)]
        pairs = zip(found, rig.apertures, strict=True)
        radii = tuple(iris.radius if iris else stated or NO_IRIS.radius for iris, stated in pairs)
        aperture = radii if min(radii) < NO_IRIS.radius else None
        optics = {"aperture": aperture, "iris_mm": None, "lens_mm": None}
        return rig.model_copy(update={"optics": rig.optics.model_copy(update=optics)})

    def digest(self, colour: str) -> str:
        """It changes with that laser's measurements and model. Networks' weights store it."""
        laser = self.laser(colour)
        iris, model = laser.iris and laser.iris.radius, laser.model and laser.model.weights
        return _digest(json.dumps([laser.response, iris, laser.flatness, model]).encode())

    def supposing(self, **values: Any) -> "Calibration":
        """A copy to read from, in which every laser has these values."""
        lasers = {c: self.laser(c).model_copy(update=values) for c in self.rig.colours}
        other = copy.copy(self)
        other.stored = self.stored.model_copy(update={"lasers": lasers})
        return other

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with reading(self.folder / name, "a calibration's arrays"):
            content = (self.folder / name).read_bytes()
            assert _digest(content) in name, "its contents do not match its name"
            return safetensors.numpy.load(content)

    def write_arrays(self, colour: str, kind: str, arrays: dict[str, np.ndarray]) -> str:
        """Their name, for `store`."""
        content = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in arrays.items()})
        name = f"{colour}-{kind}-{_digest(content)}.safetensors"
        self.write_file(name, content)
        return name

    def store(
        self, colour: str | None, values: dict[str, Any], pictures: dict[str, tuple[bytes, str]]
    ) -> None:
        """Values of that laser, or with None of the table; and PNG files, with their captions."""
        if colour:
            laser = Laser(**dict(self.laser(colour)) | values)
            values = {"lasers": self.stored.lasers | {colour: laser}}
        self.create()
        for name, (png, _) in pictures.items():
            self.write_file(name, png)
        captions = self.stored.pictures | {name: text for name, (_, text) in pictures.items()}
        before = self.stored
        after = _Stored.model_validate(dict(before) | values | {"pictures": captions})
        write_json(self.folder / MANIFEST, after.model_dump(mode="json"))
        self.stored = after
        for name in _array_names(before) - _array_names(after):
            (self.folder / name).unlink(missing_ok=True)

    def forget(self, colour: str) -> None:
        lasers = {name: laser for name, laser in self.stored.lasers.items() if name != colour}
        self.store(None, {"lasers": lasers}, {})

    def write_file(self, name: str, content: bytes) -> None:
        self.create()
        write_atomically(self.folder / name, content)

    def create(self) -> None:
        if not (self.folder / MANIFEST).exists():  # first, so that the folder can be resumed
            with writing(self.folder):
                self.folder.mkdir(parents=True, exist_ok=True)
            write_json(self.folder / MANIFEST, self.stored.model_dump(mode="json"))


def _read(folder: Path) -> _Stored:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a calibration: it has no {MANIFEST}.")
    with reading(folder / MANIFEST, "a calibration"):
        content = json.loads((folder / MANIFEST).read_bytes())
        if content["format"] != FORMAT:
            raise InputError(f"{folder} has format {content['format']}; upgrade phaseloop.")
        try:
            return _Stored.model_validate(content)
        except ValueError as error:  # pydantic's own text has many lines
            raise ValueError(str(error).splitlines()[1]) from error


def _array_names(stored: _Stored) -> set[str]:
    return {
        name
        for laser in stored.lasers.values()
        for name in (
            laser.exposure and laser.exposure.dark,
            laser.flatness,
            laser.model and laser.model.weights,
        )
        if name
    }


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def optical_keys(rig: Rig) -> dict[str, Any]:
    """All that a calibration of this one-laser rig depends on."""
    return _panel_keys(rig) | _laser_keys(rig)


def _panel_keys(rig: Rig) -> dict[str, Any]:
    return {
        **rig.slm.model_dump(include={"width", "height", "pitch_um"}),
        **rig.encoding.model_dump(include={"sign", "flip_horizontal", "flip_vertical"}),
        "roi_width": rig.region[1],
        "roi_height": rig.region[0],
        "number of planes": rig.plane_count,
    }


def _laser_keys(rig: Rig) -> dict[str, Any]:
    """A file counts by its values, wherever it lies."""
    encoding, aperture = rig.encoding, rig.apertures[0]
    lut = encoding.lut and read_lut(encoding.lut[0])
    flatness = encoding.flatness and read_flatness(encoding.flatness[0], rig.shape)
    return {
        "wavelengths_nm": rig.optics.wavelengths_nm[0],
        "planes_mm": list(rig.optics.planes_mm[0]),
        "aperture": aperture and round(aperture, 4),
        "full_turn_level": (encoding.full_turn_level or (256,))[0],
        "lut": _digest(lut.tobytes()) if isinstance(lut, np.ndarray) else None,
        "flatness": _digest(flatness.tobytes()) if isinstance(flatness, np.ndarray) else None,
        **({"state_turns": list(encoding.states)} if encoding.states else {}),
    }
