"""The kinds of value in a rig file, and what all its tables share."""

import difflib
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def nested(value: Any) -> Any:
    value = _listed(value)
    return value if value and isinstance(value[0], list | tuple) else [value]


def _beside_rig(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):  # such as the \t of "C:\tables"
        raise ValueError("put a path with backslashes in single quotes")
    return Path(info.context or "", path.expanduser())


T = TypeVar("T")
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(min_length=1)]
Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
Pixels = Annotated[int, Field(strict=True, ge=2)]
File = Annotated[Path, AfterValidator(_beside_rig)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    toml_name: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        tables = [table for table in Section.__subclasses__() if table.toml_name]
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                homes = [t.toml_name for t in tables if key in t.model_fields]
                nearest = difflib.get_close_matches(key, cls.model_fields, 1, 0)[0]
                hint = f"it belongs in [{homes[0]}]" if homes else f"did you mean {nearest!r}?"
                raise ValueError(f"unknown key {key!r}; {hint}")
        return data
