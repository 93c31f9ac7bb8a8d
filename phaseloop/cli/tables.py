"""What commands that photograph ask of a rig."""

from phaseloop.errors import InputError
from phaseloop.rig import Rig, load_rig


def rig_with_camera(name: str) -> Rig:
    if not (rig := load_rig(name)).camera:
        raise InputError(f"{name} has no [camera]; add one, or rehearse with --rig simulated.")
    return rig


def hands_free(rig: Rig) -> bool:
    """Whether nobody will be prompted. A prompt and a moving bar cannot share the terminal."""
    return bool(rig.arduino and (rig.lens or rig.plane_count == 1))
