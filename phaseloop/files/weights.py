"""A trained network as one safetensors file, whose header says what it is."""

import json
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import safe_open
from torch import Tensor

from phaseloop.errors import InputError
from phaseloop.files.output import write_atomically
from phaseloop.files.reading import reading

FORMAT = 1
WEIGHTS_NAME = "weights.safetensors"


def write_weights(
    path: Path, network: str, about: dict[str, Any], state: dict[str, Tensor]
) -> None:
    header = json.dumps({"format": FORMAT, "network": network, **about})
    tensors = {name: values.cpu().contiguous() for name, values in state.items()}
    write_atomically(path, safetensors.torch.save(tensors, {"phaseloop": header}))


def weights_file(path: Path) -> Path:
    """From the file, or the folder that `phaseloop train` left it in."""
    return path / WEIGHTS_NAME if path.is_dir() else path


def read_weights(path: Path, network: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    path = weights_file(path)
    with reading(path, "weights"), safe_open(path, "pt") as file:
        about = json.loads((file.metadata() or {}).get("phaseloop", "{}"))
        if about.get("format", 0) > FORMAT:
            raise InputError(f"{path} is from a newer phaseloop; upgrade to read it.")
        if about.get("network") != network:
            raise InputError(
                f"{path} holds {about.get('network', 'other')} weights; "
                f"`phaseloop train {network}` makes the ones that are needed."
            )
        return about, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
