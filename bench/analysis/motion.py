import numpy as np

from phaseloop import FlowMethod, motion, motion_errors, recover
from phaseloop.benchmark.presenting import markdown
from tests.support import real_scenes
from tests.support.real_scenes import PLANES, RANGE, SPACING, STILLS, hologram

_PLAIN = {"polish": False, "denoise": False}
_WAYS = {
    "glvn": {"blocks": FlowMethod("blocks", **_PLAIN), "DIS": FlowMethod(**_PLAIN)},
    "hseg": {"blocks": FlowMethod("blocks", **_PLAIN), "DIS": FlowMethod(**_PLAIN)},
    "semi-global": {
        "blocks": FlowMethod("blocks", **_PLAIN),
        "blocks, denoised": FlowMethod("blocks", polish=False),
        "blocks, denoised, polished": FlowMethod("blocks"),
        "DIS": FlowMethod(**_PLAIN),
        "DIS, denoised": FlowMethod(polish=False, denoise=True),
        "DIS, polished (the default)": FlowMethod(),
    },
}


def motions(data):
    """The paper's Table 3, but against true motion."""
    columns = {name: [real_scenes.shifting_layers(data, name)] for name in STILLS}
    columns["livingroom"] = [real_scenes.livingroom(data, index) for index in range(4)]
    cells = {}
    for pairs in columns.values():
        errors = {}
        for frames in pairs:
            holograms = [hologram(frame, seed=seed) for seed, frame in enumerate(frames)]
            for name, ways in _WAYS.items():
                recoveries = [recover(one, RANGE, PLANES, name) for one in holograms]
                for way, method in ways.items():
                    found = motion_errors(motion(*recoveries, method), frames[0].motion, SPACING)
                    row = errors.setdefault(f"`{name}`, {way}", [])
                    row.append((found["aee_px"], found["axial_planes"]))
        for label, row in errors.items():
            cells.setdefault(label, []).append("{:.2f} / {:.2f}".format(*np.mean(row, 0)))
    return markdown(["", *columns], [[label, *row] for label, row in cells.items()])
