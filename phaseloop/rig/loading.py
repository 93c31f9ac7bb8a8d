"""Reads rig files and presets."""

import sys
from importlib import resources
from pathlib import Path

from pydantic import (
    ValidationError,
)

from phaseloop.errors import InputError
from phaseloop.rig.rig import Rig

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


_PRESETS = resources.files("phaseloop.rig") / "presets"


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
        sentence = ": ".join(filter(None, [str(source), where, problem]))
        raise InputError(sentence if sentence.endswith("?") else f"{sentence}.") from None
