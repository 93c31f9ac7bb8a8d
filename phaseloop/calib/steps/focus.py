"""The lens's position for each plane: where a hologram of fine dots there is sharpest."""

import numpy as np

from phaseloop.analysis.autofocus import sharpest, sharpness
from phaseloop.calib.bench import Bench, Finding
from phaseloop.calib.dots import star_field
from phaseloop.drivers.devices import MotorLens
from phaseloop.errors import DeviceError
from phaseloop.files import plots

_LONE_GAP = 60  # motor steps, where the rig has no two planes to go by
_FINEST = 2


def measure_focus(bench: Bench) -> Finding:
    rig, lens = bench.rig, bench.table.lens
    assert rig.lens and isinstance(lens, MotorLens)
    stated, stars = rig.lens.plane_steps, star_field(rig.region, rig.apertures[0])
    gap = np.ptp(stated) / max(len(stated) - 1, 1) or _LONE_GAP

    def measure(position: float) -> float:
        lens.move_to(round(position))
        return sharpness(bench.photographer.again())

    figure, (axes,) = plots.panels(1)
    found, error = list(stated), 0
    for plane in np.argsort(stated, kind="stable").tolist():
        bench.aim(plane)
        bench.see(bench.hologram(stars, plane))
        peak, seen = sharpest(measure, stated[plane] + error, max(gap / 2, _FINEST), _FINEST, 0)
        if peak is None:
            raise DeviceError(
                f"No position of the lens brings plane {plane} into focus. Set the lens's switch "
                "to AF, and check the rig's planes_mm and plane_steps with `phaseloop align`."
            )
        found[plane], error = round(peak), round(peak) - stated[plane]
        (line,) = axes.plot(*zip(*sorted(seen.items()), strict=True), ".-")
        axes.axvline(peak, color=line.get_color(), linestyle=":")
    axes.set(xlabel="motor steps", ylabel="sharpness of each plane's dots")
    caption = f"The planes are at steps {', '.join(map(str, found))}."
    if min(found) == 0:
        caption += " Step 0 is the lens's stop, so that plane may lie beyond its reach."
    return Finding({"lens_steps": found}, plots.png(figure), caption)
