import json
import subprocess
import sys


def trained(rig, folder, *options):
    """Runs `phaseloop train network` for that rig, unless it has been."""
    if not (folder / "weights.safetensors").exists():
        lines = []
        for name, keys in rig.model_dump(mode="json", exclude_none=True).items():
            lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
        (file := folder.with_suffix(".toml")).write_text("\n".join(lines))
        command = "train", "network", "--rig", file, "-o", folder, *options
        subprocess.run([sys.executable, "-m", "phaseloop", *map(str, command)], check=True)
    return folder
