from phaseloop.cli import options
from phaseloop.errors import DeviceError, InputError


def doctor(rig: options.RigName = "paper-vr") -> None:
    """Check the GPU, kernels, monitors, camera and Arduino. It lights no laser."""
    from phaseloop.cli.checks import CHECKS
    from phaseloop.rig import load_rig

    table, failed = load_rig(rig), []
    for name, check in CHECKS.items():
        try:
            print(f"ok    {name}: {check(table)}")
        except (DeviceError, InputError) as error:
            print(f"FAIL  {name}: {error}")
            failed.append(name)
    if failed:
        raise DeviceError(f"Mend what is marked FAIL: {', '.join(failed)}.")
