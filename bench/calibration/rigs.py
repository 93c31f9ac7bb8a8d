from phaseloop import Rig, load_rig

SINGLE, HELD_OUT = 4, 2  # planes, as in the paper


def preset(seed):
    rig = load_rig("simulated")
    return rig.model_copy(update={"simulation": rig.simulation.model_copy(update={"seed": seed})})


def reduced(seed, shape=(128, 192)):
    """The preset's green laser and eight planes, on a panel that networks can learn on a CPU."""
    data = preset(seed).only("green").model_dump()
    data["slm"] |= {"height": shape[0], "width": shape[1]}
    data["optics"] |= {"roi_height": shape[0] - 16, "roi_width": shape[1] - 16}
    data["simulation"] |= {"camera_height": 2 * shape[1], "camera_width": 2 * shape[1]}
    return Rig.model_validate(data)
